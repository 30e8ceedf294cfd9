"""The requests to a LangGraph server. A conversation is a thread, and each turn a background run on it."""

import re
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from gate.backends.arrived import documents_in, said_by_agent
from gate.backends.base import Backend, Handle, PlaysTurns, Traits, parse_as
from gate.backends.flow import Block, Flow, ShowsFlow
from gate.backends.holds import decide
from gate.backends.langgraph import trace
from gate.backends.langgraph.interrupts import resume_values
from gate.backends.langgraph.settings import LangGraphSettings
from gate.backends.langgraph.thread import State, Thread, read_run
from gate.backends.langgraph.trace import Update
from gate.errors import AgentError
from gate.http.response import Response
from gate.jsontext import as_text
from gate.limits import CallLimits
from gate.model.suite import Opening, Turn
from gate.model.transcript import Reply, Step

_HISTORY_LIMIT = 1000
_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}")
"""Under any other key a mapping reaches the graph whole, where `{key: false}` would read as a yes."""
_CEILINGS = {
    "GraphRecursionError": "recursion_limit",
    "ModelCallLimitExceededError": "model_calls",
    "ToolCallLimitExceededError": "tool_calls",
}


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
        thread = Thread(parse_as(created.get("thread_id"), str), opening.user, opening.variables or {})
        return dict(msgspec.to_builtins(thread))

    def conversation_id(self, handle: Handle) -> str:
        return str(handle["id"])

    def send(self, handle: Handle, turn: Turn, call: CallLimits) -> Reply:
        thread = msgspec.convert(handle, Thread)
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
        thread = msgspec.convert(handle, Thread)
        path = f"/runs/{quote(thread.run or '', safe='')}"

        def ending() -> str | None:
            status = parse_as(self._on(thread, "GET", path, call).json(), _Run).status
            return None if status in ("pending", "running") else status

        # The stream lasts as long as the run, but has no end event: only the status says that it was whole.
        updates = self._updates_in_stream(thread, path, call)
        if (status := ending()) is None:
            status = call.poll(ending)
            updates = self._updates_in_stream(thread, path, call)
        state = parse_as(self._on(thread, "GET", "/state", call).json(), State)
        ran = self._updates_in_history(thread, call) if updates is None else updates
        reply = read_run(thread, state, ran, status == "success", self.target.settings_for(thread.user))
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
        thread = msgspec.convert(handle, Thread)
        if thread.run or thread.paused:
            request = ("POST", f"/runs/{quote(thread.run, safe='')}/cancel") if thread.run else ("DELETE", "")
            response = self._on(thread, *request, call)
            if response.status not in (404, 409):
                response.require_success()
            handle.update(run=None, paused=False)

    def _updates_in_stream(self, thread: Thread, run_path: str, call: CallLimits) -> list[Update] | None:
        """Read a run's updates from its stream. Only the stream shows what happens inside subgraphs."""
        try:
            updates = trace.replayed_updates(self._on(thread, "GET", f"{run_path}/stream", call))
        except AgentError:
            call.overheard.append(said_by_agent(documents_in(call.take_arrived())).text)
            return None
        # A later node may replace a message that the stream has already shown.
        shown = (message for update in updates or () if not update.inside for message in update.messages)
        call.overheard += (trace.text_of(m) for m in shown if isinstance(m, dict) and trace.type_of(m) == "ai")
        return updates

    def _updates_in_history(self, thread: Thread, call: CallLimits) -> list[Update]:
        """Read a run's updates from the thread's history.

        The server keeps a stream only for a while. The history has the graph's own nodes for good.
        """
        updates: list[Update] = []
        history = self._on(thread, "POST", "/history", call, {"limit": _HISTORY_LIMIT}).json()
        for age, state in enumerate(parse_as(history, list[State])):
            ran = [task for task in state.tasks or () if age and not task.name.startswith("__")]
            updates[:0] = [Update("", task.name, task.result) for task in ran]
            if thread.checkpoint and state.checkpoint_id == thread.checkpoint:
                break
        return updates

    def _on(self, thread: Thread, method: str, path: str, call: CallLimits, body: Any = None) -> Response:
        return self._request(thread.user, method, f"/threads/{quote(thread.id, safe='')}{path}", call, body)

    def _request(self, user: str | None, method: str, path: str, call: CallLimits, body: Any = None) -> Response:
        settings = self.target.settings_for(user)
        headers = settings.headers | ({"Last-Event-ID": "-1"} if path.endswith("/stream") else {})
        return self.http.request(method, settings.url.rstrip("/") + path, call, headers=headers, json=body)


def _decide(thread: Thread, turn: Turn) -> Reply | None:
    """Record the answer to a held tool. Returns the reply if the graph is not to be resumed yet."""
    if unsent := decide(thread.holds, turn, thread.paused):
        return unsent
    if any(hold.style == "breakpoint" and not hold.approved for hold in thread.holds):
        # Going on from a breakpoint would run every call.
        return Reply(steps=[Step("refused", hold.name, args=hold.args) for hold in thread.holds])
    return None


def _resume_command(thread: Thread, turn: Turn, settings: LangGraphSettings) -> dict[str, Any]:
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
