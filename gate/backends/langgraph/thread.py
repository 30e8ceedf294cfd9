"""A conversation's handle, and the reply that a run leaves in its thread."""

from typing import Any

from msgspec import Struct, field

from gate.backends.calls import OpenCall
from gate.backends.http import reading
from gate.backends.langgraph import trace
from gate.backends.langgraph.interrupts import Hold, Interrupt, holds_in
from gate.backends.langgraph.settings import LangGraphSettings
from gate.backends.langgraph.trace import Message, Trace, Update
from gate.backends.values import digest
from gate.jsonpaths import find
from gate.jsontext import as_text
from gate.model.transcript import Reply, sum_if_known


class Thread(Struct):
    """A conversation's handle."""

    id: str
    user: str | None
    variables: dict[str, Any]
    run: str | None = None
    """The run in progress."""
    checkpoint: str | None = None
    seen: list[str] = field(default_factory=list)
    pending: list[OpenCall] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    interrupts: list[str] = field(default_factory=list)
    paused: bool = False


class _Task(Struct):
    name: str
    result: Any = None
    interrupts: list[Interrupt] | None = None


class State(Struct):
    values: Any = None
    next: list[str] | None = None
    tasks: list[_Task] | None = None
    interrupts: list[Interrupt] | None = None
    checkpoint_id: str | None = None


def read_run(
    thread: Thread, state: State, updates: list[Update], succeeded: bool, settings: LangGraphSettings
) -> Reply:
    """Read the reply of a run that has ended, and bring the thread up to date."""
    earlier = set(thread.seen)
    in_state = _keyed(state.values.get("messages") if isinstance(state.values, dict) else None)
    new = {key: message for key, message in in_state.items() if key not in earlier}
    steps = Trace(thread.pending, [hold for hold in thread.holds if hold.approved is False], settings.rejected_when)
    seen = _add_messages(steps, updates, new, earlier, state_has_messages=bool(in_state))
    interrupts = state.interrupts or [interrupt for task in state.tasks or () for interrupt in task.interrupts or ()]
    thread.paused = succeeded and bool(interrupts or state.next)
    thread.holds = holds_in(interrupts, steps.waiting, settings.question_tools) if thread.paused else []
    thread.pending = steps.finish(thread.holds, thread.paused, crashed=not succeeded)
    thread.interrupts = [interrupt.id for interrupt in interrupts]
    thread.run, thread.checkpoint = None, state.checkpoint_id
    thread.seen += sorted(seen - earlier)
    said = [message for message in new.values() if trace.type_of(message) == "ai"]
    asked = [interrupt.value for interrupt in interrupts]
    answer = find(settings.reply, state.values) if settings.reply else [*map(trace.text_of, said)]
    stopped_at = list(state.next or ()) if thread.paused else []
    reply = Reply(
        reading.text_of([*answer, *([] if thread.holds else asked)]),
        route=trace.answering_node(updates, earlier) or next(iter(stopped_at), None),
        visited=list(dict.fromkeys([*(update.node for update in updates), *(stopped_at if interrupts else ())])),
        # Tool calls show only in messages.
        steps=steps.steps if steps.steps or in_state else None,
        paused=thread.paused and not thread.holds,
        extra=[*map(as_text, asked), *(text for message in said for text in trace.other_text_of(message))],
    )
    reply.tokens = sum_if_known(step.tokens for step in reply.steps_of("model"))
    reply.input_tokens = sum_if_known(step.input_tokens for step in reply.steps_of("model"))
    return reply


def _add_messages(
    steps: Trace, updates: list[Update], new: dict[str, Message], earlier: set[str], state_has_messages: bool
) -> set[str]:
    """Add each of the run's messages once, under its node if an update shows it. Returns all the keys seen."""
    seen = set(earlier)
    for update in updates:
        for message in (message for message in update.messages if isinstance(message, dict)):
            key = trace.id_of(message)
            # One without an id is read from the state, which has given it one.
            if key not in seen and (key or update.inside or not state_has_messages):
                seen.update([key] if key else [])
                steps.add(new.get(key or "", message), update.node, update.inside)
    for key in (key for key in new if key not in seen):
        steps.add(new[key])
    return seen | new.keys()


def _keyed(messages: Any) -> dict[str, Message]:
    listed = [message for message in messages if isinstance(message, dict)] if isinstance(messages, list) else []
    return {as_text(m.get("id") or f"{position}:{digest(m)}"): m for position, m in enumerate(listed)}
