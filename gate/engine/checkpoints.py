"""Journalling a trial in play, so that another process can pick up its run. Each turn is stored once."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from gate.backends.base import Handle
from gate.engine.changes import change_between
from gate.engine.entries import Checkpoint, Progress
from gate.engine.setup import Setup
from gate.engine.tasks import Task
from gate.model.transcript import Exchange, Reply
from gate.secrets.channels import flattened

if TYPE_CHECKING:
    from gate.secrets.spread import PieceTally

_CONTEXT_BYTES = 1_000
_AT_EACH_END = 8
_MOST_SHORT_WORDS = 4
_SHORT_WORD = re.compile(r"(?<![\w'’])(?:\d\d?|[b-zB-HJ-Z])\b")


class Checkpoints:
    """The checkpoints of one trial. None is written that would hold a secret, or complete one."""

    def __init__(self, setup: Setup, task: Task, transcript: Sequence[Exchange], handles: dict[int, Handle]) -> None:
        """`transcript` and `handles` are the trial's own, which change as it is played."""
        self._setup, self._task, self._transcript, self._handles = setup, task, transcript, handles
        self._stored_handles: dict[int, Handle] = {}
        self._stored_turns = 0
        self._sizes: list[int] = []
        """The bytes of each turn that has been searched."""
        self._abridged: list[str] = []
        """The same turns, abridged."""
        self._holds_a_secret = False
        self._tally: PieceTally | None = None
        self._tallied_turns = 0

    def save(self) -> bool:
        """Note that the latest message has a run in progress. False if the trial cannot be stored."""
        if self._holds_a_secret or not self._can_pause:
            return False
        stored = self._stored_handles
        changes = {number: change_between(stored.get(number, {}), each) for number, each in self._handles.items()}
        if self._setup.backend.redactor.record(changes) != changes:
            return False
        if not self._new_turns_are_clean():
            self._holds_a_secret = True
            return False
        case, number = self._task.position, self._task.number
        played = [replace(past, reply=replace(past.reply, extra=())) for past in self._transcript[self._stored_turns :]]
        if stored:
            self._setup.note(Progress(case, number, changes, played))
        else:
            self._setup.note(Checkpoint(case, number, msgspec.to_builtins(self._handles), played))
        for conversation, change in changes.items():
            change.apply_to(stored.setdefault(conversation, {}))
        self._stored_turns = len(self._transcript)
        return True

    def end_run(self) -> None:
        """Note that no run is in progress any more."""
        self._setup.note(Checkpoint(self._task.position, self._task.number))

    @cached_property
    def _can_pause(self) -> bool:
        return self._setup.plan.can_pause(self._task.case)

    def _new_turns_are_clean(self) -> bool:
        """Search the new turns beside those before them. At any sign of a secret, the whole transcript decides."""
        turns, start, room = self._transcript, len(self._sizes), _CONTEXT_BYTES
        self._sizes += (len(msgspec.json.encode(past)) for past in turns[start:])
        self._abridged += map(_abridged, turns[start:])
        if start == len(turns):
            return True
        while start and room > 0:
            start -= 1
            room -= self._sizes[start]
        case, is_clean = self._task.case, self._setup.recorder.is_clean
        if not start or self._has_pieces_of_a_secret():
            return is_clean(case, turns)
        # As one turn, which costs far less to search than as many.
        recent = [Exchange("", Reply("\n".join(self._abridged[:start]))), *turns[start:]]
        return is_clean(case, recent) or is_clean(case, turns)

    def _has_pieces_of_a_secret(self) -> bool:
        known = self._setup.backend.redactor.known
        if known.is_empty:
            return False
        from gate.secrets.spread import PieceTally

        self._tally = self._tally or PieceTally(known)
        new, self._tallied_turns = self._transcript[self._tallied_turns :], len(self._transcript)
        return self._tally.add(flattened(list(map(_texts_of, new))))


def _texts_of(past: Exchange) -> list[Any]:
    reply = past.reply
    steps = [(step.name, step.args, step.output) for step in reply.all_steps()]
    return [past.sent, reply.text, reply.extra, reply.route, reply.visited, steps]


def _abridged(past: Exchange) -> str:
    """The parts of a turn's reply where pieces would be that are too small for the tally."""
    text = past.reply.text
    if len(text) > 2 * _AT_EACH_END:
        short_words = _SHORT_WORD.findall(text, _AT_EACH_END, len(text) - _AT_EACH_END)[:_MOST_SHORT_WORDS]
        text = " ".join([text[:_AT_EACH_END], *short_words, text[-_AT_EACH_END:]])
    return text
