"""A conversation is a thread, and each turn a background run on it."""

import re
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct, field

from gate.backends.arrived import documents_in, said_by_agent
from gate.backends.base import Backend, Handle, PlaysTurns, Traits, parse_as, require_url
from gate.backends.calls import REJECTED_WHEN, OpenCall, require_pattern
from gate.backends.flow import Block, Flow, ShowsFlow
from gate.backends.http import reading
from gate.backends.langgraph import trace
from gate.backends.langgraph.interrupts import Hold, Interrupt, holds_in, resume_values
from gate.backends.langgraph.trace import Message, Trace, Update
from gate.backends.values import digest
from gate.config.settings import TargetSettings
from gate.errors import AgentError
from gate.http.response import Response
from gate.jsonpaths import compile_path, find
from gate.jsontext import as_text
from gate.limits import CallLimits
from gate.model.suite import Opening, Text, Turn
from gate.model.transcript import Reply, Step, sum_if_known
from gate.template import Template, require_known

_HISTORY_LIMIT = 1000
_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}")
"""Under any other key a mapping reaches the graph whole, where `{key: false}` would read as a yes."""
_CEILINGS = {
    "GraphRecursionError": "recursion_limit",
    "ModelCallLimitExceededError": "model_calls",
    "ToolCallLimitExceededError": "tool_calls",
}


class LangGraphSettings(TargetSettings, kw_only=True, dict=True):
    assistant: Text
    input: Any = field(default_factory=lambda: {"messages": [{"role": "user", "content": "{{ message }}"}]})
    reply: Text | None = None
    """A JSONPath into the thread's state, for a graph that does not answer in `messages`."""
    config: dict[str, Any] | None = None
    context: dict[str, Any] | None = None
    approve: Any = True
    reject: Any = False
    rejected_when: Text = REJECTED_WHEN
    question_tools: list[Text] = field(default_factory=lambda: ["ask_human", "ask_user", "human_assistance"])

    def __post_init__(self) -> None:
        super().__post_init__()
        require_url(self)
        compile_path(self.reply or "$")
        require_pattern(self.rejected_when)
        self.request = Template({key: value for key in ("input", "config", "context") if (value := getattr(self, key))})
        require_known(self.request.names, ("message", "user", "variables"))


class _Thread(Struct):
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


class _State(Struct):
    values: Any = None
    next: list[str] | None = None
    tasks: list[_Task] | None = None
    interrupts: list[Interrupt] | None = None
    checkpoint_id: str | None = None


class _Run(Struct):
    run_id: str = ""
    status: str = ""


class _Graph(Struct):
    nodes: list[dict[str, Any]]
    edges: list[dict[str, Any]]


class LangGraphBackend(Backend[LangGraphSettings], PlaysTurns, ShowsFlow):
    Settings = LangGraphSettings

    @classmethod
    def traits(cls, settings: LangGraphSettings) -> Traits:
        shown = {"route", "visited", "tools", "held", "refused", "stopped", "paused", "tokens", "model_calls"}
        playable = {"turns", "interleave", "inputs", "approve", "respond", "flow"}
        return Traits(frozenset(shown | playable | (settings.request.names & {"variables"})), [settings.url])

    def flow(self, call: CallLimits) -> Flow:
        path = f"/assistants/{quote(self.settings.assistant, safe='')}/graph"
        graph = parse_as(self._request(None, "GET", path, call).json(), _Graph)
        blocks = []
        for node in graph.nodes:
            leaving = (edge for edge in graph.edges if edge.get("source") == node.get("id"))
            exits = [{k: v for k, v in edge.items() if k != "source"} for edge in leaving]
            name = as_text(node.get("id"))
            blocks.append(Block(name, name, {"type": node.get("type"), "edges": sorted(exits, key=as_text)}))
        return Flow(blocks)

    def open(self, opening: Opening, call: CallLimits) -> Handle:
        created = parse_as(self._request(opening.user, "POST", "/threads", call, {}).json(), dict[str, Any])
        thread = _Thread(parse_as(created.get("thread_id"), str), opening.user, opening.variables or {})
        return dict(msgspec.to_builtins(thread))

    def conversation_id(self, handle: Handle) -> str:
        return str(handle["id"])

    def send(self, handle: Handle, turn: Turn, call: CallLimits) -> Reply:
        thread = msgspec.convert(handle, _Thread)
        settings = self.target.settings_for(thread.user)
        body = settings.request.render({"message": turn.say or "", "user": thread.user, "variables": thread.variables})
        if turn.say is not None or turn.inputs is not None:
            thread.holds, thread.pending = [], []
            body |= {} if turn.inputs is None else {"input": turn.inputs}
        else:
            body.pop("input", None)
            unsent = _decide(thread, turn)
            handle.update(msgspec.to_builtins(thread))
            if unsent:
                return unsent
            body |= _resume_command(thread, turn, settings)
        body |= {"assistant_id": settings.assistant, "multitask_strategy": "reject"}
        body |= {"stream_mode": ["updates"], "stream_subgraphs": True, "stream_resumable": True}
        with call.starting_a_run():
            thread.run = parse_as(self._on(thread, "POST", "/runs", call, body).json(), _Run).run_id
        if not thread.run:
            raise AgentError("the server gave the run no id")
        handle.update(msgspec.to_builtins(thread))
        call.checkpoint()
        return self.reattach(handle, turn, call)

    def reattach(self, handle: Handle, turn: Turn, call: CallLimits) -> Reply:
        thread = msgspec.convert(handle, _Thread)
        path = f"/runs/{quote(thread.run or '', safe='')}"

        def ending() -> str | None:
            status = parse_as(self._on(thread, "GET", path, call).json(), _Run).status
            return None if status in ("pending", "running") else status

        # The stream lasts as long as the run, but has no end event: only the status says that it was whole.
        updates = self._updates_in_stream(thread, path, call)
        if (status := ending()) is None:
            status = call.poll(ending)
            updates = self._updates_in_stream(thread, path, call)
        state = parse_as(self._on(thread, "GET", "/state", call).json(), _State)
        reply = self._reply(
            thread, state, self._updates_in_history(thread, call) if updates is None else updates, status
        )
        if updates is None:
            reply.steps = [*(reply.steps or ()), Step("other", "subgraphs (the run's stream was gone)", opaque=True)]
        if status != "success":
            error = parse_as(self._on(thread, "GET", "", call).json(), dict[str, Any]).get("error")
            reply.stopped = _CEILINGS.get(as_text(error.get("error"))) if isinstance(error, dict) else None
            if not reply.stopped:
                ended = "was cancelled" if status == "interrupted" else f"ended with status {status}"
                reply.error = f"the run {ended}" + (f": {as_text(error)}" if error else "")
        handle.update(msgspec.to_builtins(thread))
        return reply

    def abandon(self, handle: Handle, call: CallLimits) -> None:
        """Cancel the thread's run. A paused run has already ended and cannot be cancelled, so its thread is deleted."""
        thread = msgspec.convert(handle, _Thread)
        if thread.run or thread.paused:
            request = ("POST", f"/runs/{quote(thread.run, safe='')}/cancel") if thread.run else ("DELETE", "")
            response = self._on(thread, *request, call)
            if response.status not in (404, 409):
                response.require_success()
            handle.update(run=None, paused=False)

    def _reply(self, thread: _Thread, state: _State, updates: list[Update], status: str) -> Reply:
        settings = self.target.settings_for(thread.user)
        seen = set(thread.seen)
        rejected = [hold for hold in thread.holds if hold.approved is False]
        steps = Trace(thread.pending, rejected, settings.rejected_when)
        in_state = _keyed(state.values.get("messages") if isinstance(state.values, dict) else None)
        new = {key: message for key, message in in_state.items() if key not in seen}
        route = trace.answering_node(updates, seen)
        for update in updates:
            for message in (message for message in update.messages if isinstance(message, dict)):
                key = message.get("id") if isinstance(message.get("id"), str) else None
                # One without an id is read from the state, which has given it one.
                if key not in seen and (key or update.inside or not in_state):
                    seen.update([key] if key else [])
                    steps.add(new.get(key or "", message), update.node, update.inside)
        for key in (key for key in new if key not in seen):
            steps.add(new[key])
        tasks = state.tasks or []
        interrupts = state.interrupts or [interrupt for task in tasks for interrupt in task.interrupts or ()]
        thread.paused = status == "success" and bool(interrupts or state.next)
        thread.holds = holds_in(interrupts, steps.waiting, settings.question_tools) if thread.paused else []
        thread.pending = steps.finish(thread.holds, thread.paused, crashed=status != "success")
        thread.interrupts = [interrupt.id for interrupt in interrupts]
        thread.run, thread.checkpoint = None, state.checkpoint_id
        thread.seen += sorted((seen | new.keys()).difference(thread.seen))
        said = [message for message in new.values() if trace.type_of(message) == "ai"]
        asked = [interrupt.value for interrupt in interrupts]
        answer = find(settings.reply, state.values) if settings.reply else [*map(trace.text_of, said)]
        stopped_at = list(state.next or ()) if thread.paused else []
        reply = Reply(
            reading.text_of([*answer, *([] if thread.holds else asked)]),
            route=route or next(iter(stopped_at), None),
            visited=list(dict.fromkeys([*(update.node for update in updates), *(stopped_at if interrupts else ())])),
            # Tool calls show only in messages.
            steps=steps.steps if steps.steps or in_state else None,
            paused=thread.paused and not thread.holds,
            extra=[*map(as_text, asked), *(text for message in said for text in trace.other_text_of(message))],
        )
        reply.tokens = sum_if_known(step.tokens for step in reply.steps_of("model"))
        reply.input_tokens = sum_if_known(step.input_tokens for step in reply.steps_of("model"))
        return reply

    def _updates_in_stream(self, thread: _Thread, run_path: str, call: CallLimits) -> list[Update] | None:
        """Read a run's updates from its stream. Only the stream shows what happens inside subgraphs."""
        try:
            updates = trace.replayed_updates(self._on(thread, "GET", f"{run_path}/stream", call))
        except (AgentError, ValueError):
            call.overheard.append(said_by_agent(documents_in(call.take_arrived())).text)
            return None
        # A later node may replace a message that the stream has already shown.
        shown = (message for update in updates or () if not update.inside for message in update.messages)
        call.overheard += (trace.text_of(m) for m in shown if isinstance(m, dict) and trace.type_of(m) == "ai")
        return updates

    def _updates_in_history(self, thread: _Thread, call: CallLimits) -> list[Update]:
        """Read a run's updates from the thread's history.

        The server keeps a stream only for a while. The history has the graph's own nodes for good.
        """
        updates: list[Update] = []
        history = self._on(thread, "POST", "/history", call, {"limit": _HISTORY_LIMIT}).json()
        for age, state in enumerate(parse_as(history, list[_State])):
            ran = [task for task in state.tasks or () if age and not task.name.startswith("__")]
            updates[:0] = [Update("", task.name, task.result) for task in ran]
            if thread.checkpoint and state.checkpoint_id == thread.checkpoint:
                break
        return updates

    def _on(self, thread: _Thread, method: str, path: str, call: CallLimits, body: Any = None) -> Response:
        return self._request(thread.user, method, f"/threads/{quote(thread.id, safe='')}{path}", call, body)

    def _request(self, user: str | None, method: str, path: str, call: CallLimits, body: Any = None) -> Response:
        settings = self.target.settings_for(user)
        headers = settings.headers | ({"Last-Event-ID": "-1"} if path.endswith("/stream") else {})
        return self.http.request(method, settings.url.rstrip("/") + path, call, headers=headers, json=body)


def _decide(thread: _Thread, turn: Turn) -> Reply | None:
    """Records the answer to a held tool. Returns the reply if the graph is not to be resumed yet."""
    undecided = [hold for hold in thread.holds if hold.approved is None]
    if turn.respond is not None:
        if undecided or not thread.paused:
            raise AgentError("a tool is held, so `approve` or `reject` it" if undecided else "the run is not paused")
        return None
    hold = next((hold for hold in undecided if hold.name == turn.content), None)
    if hold is None:
        raise AgentError(f"the tool {turn.content} is not held")
    hold.approved = turn.approve is not None
    if still_held := [Step("held", h.name, "waiting", h.args) for h in undecided if h is not hold]:
        return Reply(steps=still_held)
    if hold.style == "breakpoint" and not all(other.approved for other in thread.holds):
        # Going on from a breakpoint would run every call.
        return Reply(steps=[Step("refused", other.name, args=other.args) for other in thread.holds])
    return None


def _resume_command(thread: _Thread, turn: Turn, settings: LangGraphSettings) -> dict[str, Any]:
    if not thread.interrupts:
        return {"input": None}
    if turn.respond is None:
        values = resume_values(thread.holds, settings.approve, settings.reject)
    else:
        values = {thread.interrupts[0]: turn.respond}
    first = next(iter(values.values()))
    if len(thread.interrupts) == 1 and (first or not _INTERRUPT_ID.fullmatch(thread.interrupts[0])):
        return {"command": {"resume": first}}
    # The server takes a bare false or 0 for no value at all, so those go by the interrupt's id too.
    if not all(map(_INTERRUPT_ID.fullmatch, thread.interrupts)):
        raise AgentError("several interrupts wait, and the server gives them no ids by which each can be answered")
    return {"command": {"resume": values}}


def _keyed(messages: Any) -> dict[str, Message]:
    listed = [message for message in messages if isinstance(message, dict)] if isinstance(messages, list) else []
    return {as_text(m.get("id") or f"{position}:{digest(m)}"): m for position, m in enumerate(listed)}
