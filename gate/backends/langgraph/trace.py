"""From a run's node updates and its thread's messages to steps."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from gate.backends.calls import CallLedger, OpenCall, as_open_calls, mark_rejected
from gate.backends.langgraph.interrupts import Hold
from gate.backends.steps import StepReader, StepShape
from gate.backends.values import count, is_thought
from gate.http.response import Response
from gate.jsontext import as_text, strings_in
from gate.model.pairing import Pool, frozen
from gate.model.transcript import Step

Message = dict[str, Any]
_TYPES = {"assistant": "ai", "AIMessageChunk": "ai", "user": "human"}


class Update(NamedTuple):
    inside: str
    """The top-level node that runs this subgraph; empty for the graph itself."""
    node: str
    change: Any

    @property
    def messages(self) -> list[Any]:
        changes = self.change if isinstance(self.change, list) else [self.change]
        fields = (field for change in changes if isinstance(change, dict) for field in change.items() if field[1])
        found = ((key, item) for key, value in fields for item in (value if isinstance(value, list) else [value]))
        # A subgraph often keeps its messages, and so its tool calls, under a key of its own.
        return [item for key, item in found if key == "messages" or _is_message(item)]


def replayed_updates(response: Response) -> list[Update] | None:
    """The updates in a replayed stream.

    None unless the replay is complete. Raises AgentError for an event that is not JSON.
    """
    events = list(response.events())
    if not events or events[0].name != "metadata" or any(event.name == "gap" for event in events):
        return None
    updates = []
    for event in events:
        mode, _, namespace = event.name.partition("|")
        if mode == "updates" and event.data and isinstance(changes := event.json(), dict):
            inside = namespace.partition(":")[0]
            updates += [Update(inside, node, change) for node, change in changes.items() if not node.startswith("__")]
    return updates


def _is_message(item: Any) -> bool:
    return isinstance(item, dict) and "content" in item and item.get("type") in ("ai", "tool")


def id_of(message: Any, key: str = "id") -> str | None:
    return found if isinstance(message, dict) and isinstance(found := message.get(key), str) else None


def type_of(message: Any) -> str:
    """A message's type.

    A node may return a message as text or as a pair, which only the thread's state shows in full.
    """
    written = as_text(message.get("type") or message.get("role")) if isinstance(message, dict) else "ai"
    return _TYPES.get(written, written)


def text_of(message: Message) -> str:
    """A message's text, less its reasoning."""
    content = message.get("content")
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) and not is_thought(block) else block for block in blocks)
    return "".join(text for text in texts if isinstance(text, str))


def other_text_of(message: Message) -> list[str]:
    """What a model's message holds beside its text: reasoning, annotations and citations."""
    content = message.get("content")
    blocks = [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    unspoken = [block if is_thought(block) else {**block, "text": None} for block in blocks]
    return strings_in([unspoken, message.get("additional_kwargs")])


def answering_node(updates: list[Update], seen: set[str]) -> str | None:
    """The last node of the graph itself that added a model's message, or else the last that ran."""
    known, speaker, last = set(seen), None, None
    for update in (update for update in updates if not update.inside):
        last = update.node
        for message in update.messages:
            key = id_of(message)
            if type_of(message) == "ai" and key not in known:
                speaker = update.node
                known.update([] if key is None else [key])
    return speaker or last


class Trace:
    """The steps of one turn. A tool call is `not_started` until its result is seen."""

    def __init__(self, earlier: list[OpenCall], rejected: list[Hold], rejected_when: str) -> None:
        self.steps: list[Step] = []
        earlier = list(map(copy.copy, earlier))
        for hold in rejected:
            mark_rejected(earlier, hold.name, hold.args)
        self._ledger = CallLedger(earlier, rejected_when)
        self._carried = {id(entry.step): entry.step for entry in self._ledger.carried}
        self._inner: dict[int, list[Step]] = {}
        """The steps inside each delegation, by its identity, until `finish`."""

    @property
    def waiting(self) -> list[OpenCall]:
        return as_open_calls(entry for entry in self._ledger.unanswered if entry.id or not entry.rejected)

    def add(self, message: Message, node: str = "", inside: str = "") -> None:
        kind = type_of(message)
        if kind == "ai":
            usage = usage if isinstance(usage := message.get("usage_metadata"), dict) else {}
            tokens, input_tokens = count(usage.get("total_tokens")), count(usage.get("input_tokens"))
            self._place(Step("model", node, tokens=tokens, input_tokens=input_tokens), inside)
            lists = (message.get(key) for key in ("tool_calls", "invalid_tool_calls"))
            for call in (call for listed in lists if isinstance(listed, list) for call in listed):
                [step] = StepReader(StepShape()).read([call], "tool")
                step.status = "not_started"
                self._ledger.add_call(id_of(call), step)
                self._place(step, inside)
        elif kind == "tool":
            about = (id_of(message, "tool_call_id"), as_text(message.get("name") or ""))
            if shown := self._ledger.add_result(*about, text_of(message), message.get("status") == "error"):
                self._place(shown, inside)

    def finish(self, holds: list[Hold], paused: bool, crashed: bool) -> list[OpenCall]:
        """Settle the calls that have no result, and return those that may still get one."""
        entries = self._ledger.unanswered
        refused = [Step("refused", e.step.name, args=e.step.args) for e in entries if e.rejected and e.carried]
        unclaimed = {id(entry.step): entry.step for entry in entries}
        pool = Pool[Step](lambda step: [step.name, (step.name, frozen(step.args))], unclaimed.values())
        for hold in holds:
            named = pool.take([(hold.name, frozen(hold.args))]) or pool.take([hold.name])
            step = unclaimed.pop(id(named)) if named else Step("tool")
            step.kind, step.name, step.status, step.args = "held", hold.name, "waiting", hold.args
            if not named or self._is_carried(step):
                self.steps.append(step)
        for step in unclaimed.values():
            if not paused and not self._is_carried(step):
                step.status = "failed" if crashed else "running"
        self.steps = [*refused, *self._in_order_asked(self.steps)]
        return [OpenCall(call.id, call.name, call.args) for call in self.waiting] if paused else []

    def _in_order_asked(self, steps: Sequence[Step]) -> list[Step]:
        """The steps, with calls from an earlier turn in the order in which they were asked for.

        Calls that waited together run in parallel, and their results come in any order.
        """
        for delegation in (step for step in steps if id(step) in self._inner):
            delegation.steps = tuple(self._in_order_asked(self._inner[id(delegation)]))
        here = set(map(id, steps))
        asked = (carried for key, carried in self._carried.items() if key in here)
        return [next(asked) if self._is_carried(step) else step for step in steps]

    def _is_carried(self, step: Step) -> bool:
        return id(step) in self._carried

    def _place(self, step: Step, inside: str) -> None:
        if not inside:
            self.steps.append(step)
            return
        if not self.steps or (self.steps[-1].kind, self.steps[-1].name) != ("delegation", inside):
            self.steps.append(Step("delegation", inside))
        self._inner.setdefault(id(self.steps[-1]), []).append(step)
