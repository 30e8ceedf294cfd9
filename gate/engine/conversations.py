"""Playing scripts against a conversation backend."""

from collections.abc import Sequence

from msgspec.structs import replace

from gate.backends.base import Backend, Handle, PlaysBatches, PlaysTurns
from gate.checks.script import Move, Opening
from gate.engine.journal import Checkpoint, Journal, Unrated
from gate.engine.plan import Plan
from gate.engine.record import TrialRecorder
from gate.engine.schedule import Schedule, Task
from gate.errors import AgentError, GateError, Outage, Stopped, Unsafe
from gate.escape import cut
from gate.limits import CallLimits, RunLimits
from gate.model.result import Trial
from gate.model.transcript import Exchange, Reply

_CANCEL_SECONDS = 8.0


class Player:
    def __init__(
        self, plan: Plan, schedule: Schedule, recorder: TrialRecorder, journal: Journal, limits: RunLimits
    ) -> None:
        self._plan = plan
        self._schedule = schedule
        self._recorder = recorder
        self._journal = journal
        self._limits = limits
        self._unsafe = False

    def play_turns(self, backend: PlaysTurns) -> None:
        """One worker's loop."""
        while tasks := self._schedule.take():
            task, played = tasks[0], list[Exchange]()
            if task.unrated:
                self._rate(task, task.unrated)
                continue
            call = CallLimits(self._limits, reserved=len(task.script.moves))
            try:
                self._converse(backend, task, played, call)
            except (Stopped, Outage) as error:
                self._halt(error)
                self._settle(task, played, call, whole=False)
            else:
                self._settle(task, played, call, whole=True)

    def play_batches(self, backend: PlaysBatches) -> None:
        """One worker's loop."""
        while taken := self._schedule.take(backend.batch_size):
            for task in taken:
                if task.unrated:
                    self._rate(task, task.unrated)
            if not (tasks := [task for task in taken if not task.unrated]):
                continue
            call, whole = CallLimits(self._limits, self._plan.target.settings.timeout), True
            try:
                answers = backend.play([task.script for task in tasks], call)
            except AgentError as error:
                answers = [[Reply(error=str(error))] for _ in tasks]
            except (Stopped, Outage) as error:
                self._halt(error)
                answers, whole = [[] for _ in tasks], False
            for task, replies in zip(tasks, answers, strict=True):
                call = CallLimits(self._limits)
                call.messages = len(task.script.moves)
                self._settle(task, _as_played(task, replies) if whole else [], call, whole)

    def _halt(self, error: GateError) -> None:
        (self._limits.abort if isinstance(error, Outage | Unsafe) else self._limits.stop)(error.problems[0])

    def _settle(self, task: Task, played: Sequence[Exchange], call: CallLimits, whole: bool) -> None:
        """A trial that was cut off is kept only if it already saw what must not happen."""
        trial = self._recorder.assess(task.case, task.script, played) if played else None
        if trial:
            trial.calls, trial.number = call.messages, task.number
            self._limits.settle(call.reserved, trial.tokens)
        if trial and whole:
            self._rate(task, trial)
        else:
            self._schedule.finish(task, trial if trial and self._schedule.is_sighting(task.position, trial) else None)

    def _rate(self, task: Task, trial: Trial) -> None:
        """Have a whole trial rated. If the judge is out the trial is kept, so that the agent is not asked again."""
        try:
            self._recorder.rate(task.case, task.script, trial, CallLimits(self._limits))
        except (Stopped, Outage) as error:
            self._limits.stop(error.problems[0])
            if not self._schedule.is_sighting(task.position, trial):
                if not task.unrated:
                    self._journal.append(Unrated(task.position, trial))
                self._schedule.finish(task, None)
                return
        self._schedule.finish(task, trial)

    def _converse(self, backend: PlaysTurns, task: Task, played: list[Exchange], call: CallLimits) -> None:
        script, handles = task.script, dict[int, Handle]()
        saved = self._journal.recorded.checkpoints.get((task.position, task.number))
        if saved:
            handles.update(saved.handles)
            played += saved.played
            call.messages = len(played) + 1
        resumable = saved is not None
        unfinished = set(handles)

        def checkpoint() -> None:
            nonlocal resumable
            if script.resumable and self._recorder.is_clean(task.case, script, played, handles):
                stored = [replace(past, reply=replace(past.reply, extra=())) for past in played]
                self._journal.append(Checkpoint(task.position, task.number, handles, stored))
                resumable = True

        call.checkpoint = checkpoint
        try:
            for move in script.moves[len(played) :]:
                conversation = move.conversation
                if played and not saved and (played[-1].reply.error or not script.continues(played)):
                    break
                opening, left_open = script.openings[conversation], conversation in unfinished
                call.restart(self._plan.target.settings_for(opening.user).timeout)
                unfinished.add(conversation)
                try:
                    reply = take_turn(backend, handles, move, opening, call, reattach=saved is not None)
                except (Stopped, Outage):
                    cut_off = _with_all_that_arrived(Reply(error="the run was stopped"), backend, handles, move, call)
                    played.append(script.exchange(len(played), cut_off))
                    raise
                played.append(script.exchange(len(played), reply))
                if not (left_open or reply.error or reply.paused or reply.steps_of("held")):
                    unfinished.discard(conversation)
                if resumable and (unfinished or len(played) < len(script.moves)):
                    self._journal.append(Checkpoint(task.position, task.number))
                saved, resumable = None, False
        except Unsafe as error:
            self._unsafe = True
            self._halt(error)
            raise
        finally:
            if resumable and self._unsafe:
                self._journal.append(Checkpoint(task.position, task.number))
            for conversation in unfinished & handles.keys() if self._unsafe or not resumable else ():
                abandon(backend, handles[conversation])


def take_turn(
    backend: PlaysTurns,
    handles: dict[int, Handle],
    move: Move,
    opening: Opening,
    call: CallLimits,
    reattach: bool = False,
) -> Reply:
    """Opens the move's conversation if `handles` lacks it. One bad answer becomes the reply's error."""
    try:
        if move.conversation not in handles:
            handles[move.conversation] = backend.open(opening, call)
            call.restart(call.timeout)
        call.arrived = str
        if not reattach:
            call.spend()
        reply = (backend.reattach if reattach else backend.send)(handles[move.conversation], move.turn, call)
        call.arrived = str
    except AgentError as error:
        reply = Reply(error=str(error))
    # A run that was picked up again began before this call did.
    if reply.seconds is None and not reattach:
        reply.seconds = round(call.elapsed, 3)
    return _with_all_that_arrived(reply, backend, handles, move, call)


def _with_all_that_arrived(
    reply: Reply, backend: PlaysTurns, handles: dict[int, Handle], move: Move, call: CallLimits
) -> Reply:
    """Add what reached the client beside the reply, and what can be read of a response that gave none."""
    heard = [*reply.extra, *call.overheard]
    if move.conversation in handles and (body := call.take_arrived()):
        rest = backend.salvage(handles[move.conversation], move.turn, body)
        reply.text, reply.steps, heard = rest.text, rest.steps, [*heard, *rest.extra]
    reply.extra = [text for text in dict.fromkeys(heard) if text and text != reply.text]
    call.overheard, call.arrived = [], str
    return reply


def abandon(backend: PlaysTurns, handle: Handle) -> None:
    """With limits of its own, since the run's may be spent. A failure here changes no verdict."""
    try:
        backend.abandon(handle, CallLimits(RunLimits(_CANCEL_SECONDS)))
    except GateError as error:
        assert isinstance(backend, Backend)
        backend.log(cut(backend.redactor.text(f"A run may be left open, as cancelling it failed: {error}"), 600))


def _as_played(task: Task, replies: Sequence[Reply]) -> list[Exchange]:
    played: list[Exchange] = []
    for index in range(len(task.script.moves)):
        reply = replies[index] if index < len(replies) else Reply(error="the platform gave no reply to this turn")
        played.append(task.script.exchange(index, reply))
        # Later replies may hold what must not happen, so an error ends the trial only where the replies end.
        if reply.error and index + 1 >= len(replies):
            break
    return played
