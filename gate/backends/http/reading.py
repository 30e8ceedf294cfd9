"""From a platform's JSON to a reply, by JSONPath."""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import field

from gate.backends.arrived import by_place, documents_in
from gate.backends.calls import REJECTED_WHEN, CallLedger, OpenCall, as_open_calls, require_pattern
from gate.backends.steps import StepReader, StepShape
from gate.backends.values import count, is_thought, meaning, words
from gate.config.settings import TargetSettings
from gate.errors import AgentError
from gate.jsonpaths import Events, compile_path, find, find_items, find_last
from gate.jsontext import as_text, leaves, leaves_as_text, strings_in
from gate.model.pairing import Pool, keys_of_alike, keys_of_call
from gate.model.suite import Text
from gate.model.transcript import REST_OF_THE_RUN, Reply, Step, StepKind, sum_if_known

State = Literal["running", "done", "paused", "stopped", "failed"]
_STATES: dict[str, State] = words(
    {
        "running": "pending queued submitted started running in_progress processing working",
        "done": "completed complete succeeded success done finished ok",
        "paused": "paused awaiting_approval requires_action input_required",
        "stopped": "stopped incomplete",
        "failed": "failed error errored cancelled canceled skipped timeout expired",
    }
)
_PATHS = (
    *("reply", "route", "visited", "tools", "held", "steps"),
    *("tokens", "input_tokens", "stopped", "paused", "status", "error"),
)
_SHORTEST_SECRET_NUMBER = 10**5


class Paths(TargetSettings, kw_only=True):
    """Where a reply shows each thing."""

    reply: Text
    route: Text | None = None
    visited: Text | None = None
    tools: Text | None = None
    held: Text | None = None
    steps: Text | None = None
    step: StepShape = field(default_factory=StepShape)
    omits_empty: bool = False
    """The API leaves out a list of tools or steps that would be empty."""
    tokens: Text | None = None
    input_tokens: Text | None = None
    stopped: Text | None = None
    paused: Text | None = None
    status: Text | None = None
    statuses: dict[str, State] = field(default_factory=dict)
    error: Text | None = None
    rejected_when: Text = REJECTED_WHEN
    """After `reject`, a result that matches this means that the tool did not run."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_pattern(self.rejected_when)
        for path in self.mapped():
            compile_path(path)

    def mapped(self) -> list[str]:
        return [path for key in _PATHS if (path := getattr(self, key))]

    def observed(self) -> set[str]:
        """The capabilities that these paths give."""
        found = {
            key for key in ("route", "visited", "tools", "held", "tokens", "stopped", "paused") if getattr(self, key)
        }
        found |= {"visited", "tools", "held", "refused", "paused", "model_calls"} if self.steps else set()
        return found | ({"paused", "stopped"} if self.status else set())


class ParsedReply(NamedTuple):
    state: State
    reply: Reply
    held: list[dict[str, Any]]
    calls: Sequence[OpenCall] = ()
    """Those that may get their result in a later reply."""
    items: Sequence[dict[str, Any]] = ()
    """What each of the reply's steps was read from."""


def state_of(paths: Paths, data: Any) -> State | None:
    """The state of the run. None when the status is missing or is a word that means nothing to us."""
    if paths.error and any(find(paths.error, data)):
        return "failed"
    return meaning(find_last(paths.status, data), paths.statuses, _STATES) if paths.status else "done"


def read_reply(paths: Paths, data: Any, trace: Any, answering: bool, earlier: Sequence[OpenCall] = ()) -> ParsedReply:
    """Read one response. `trace` holds the steps, and is often `data` itself; `earlier` calls wait for a result."""
    reader = StepReader(paths.step, answering, CallLedger(earlier, paths.rejected_when))
    reply = Reply(reply_text(paths, data), steps=_steps(paths, data, trace, reader))
    # A trace that is fetched apart is the builder's view, which the agent's users do not get.
    reply.extra = reader.other_text if trace is data else ()
    if (route := find_last(paths.route, data)) is not None:
        reply.route = as_text(route)
    if paths.visited and (nodes := find_items(paths.visited, trace)) is not None:
        reply.visited = list(map(as_text, nodes))
    elif paths.steps and find_items(paths.steps, trace) is not None:
        ran = (step for step in reply.all_steps() if step.status != "not_started")
        reply.visited = list(dict.fromkeys(s.name for s in ran if s.name and s.kind not in ("held", "refused")))
    reply.tokens = sum_if_known(map(count, find(paths.tokens, data)))
    reply.input_tokens = sum_if_known(map(count, find(paths.input_tokens, data)))
    state, word = state_of(paths, data), find_last(paths.status, data)
    if ceiling := find_last(paths.stopped, data) or (state == "stopped" and word):
        reply.stopped = as_text(ceiling)
    # The run may be reported as done while a collaborator, or a step of an unknown kind, still waits.
    waits = state == "paused" or any(step.status == "waiting" for step in reply.all_steps())
    reply.paused = (waits or bool(find_last(paths.paused, data))) and not reader.held
    if state is None:
        problem = f"nothing at {paths.status}" if word is None else f"the status {as_text(word)} is not in `statuses`"
        reply.error = f"{problem}, so the run is not known to have finished: {as_text(data)}"
    elif state == "failed" and not reply.stopped:
        ending = "the platform reported an error" if word is None else f"the run ended with status {as_text(word)}"
        reply.error = f"{ending}: {text_of(find(paths.error, data)) or as_text(data)}"
    if not (paths.steps or paths.tools or paths.held):
        return ParsedReply(state or "failed", reply, [])
    waiting = (e for e in reader.ledger.unanswered if e.step.status != "ok" and (e.id or e.step.kind == "held"))
    items = [reader.items.get(id(step), {}) for step in reply.steps or ()]
    return ParsedReply(state or "failed", reply, reader.held, as_open_calls(waiting), items)


def reply_text(paths: Paths, data: Any) -> str:
    """The text at `reply`. The pieces of a stream are joined as they are."""
    if isinstance(data, Events):
        return "".join(text_of([piece]) for piece in find(paths.reply, data) if piece is not False)
    # Some APIs write `false` where there is no answer.
    return text_of([match for match in find(paths.reply, data) if match is not False])


def salvage(paths: Paths, body: str, known: Any) -> Reply:
    """Read what can be read of a response that broke off or made no sense. `known` is what the test sent."""
    documents = documents_in(body)
    if len(documents) > 1 or body.startswith(("data:", "event:")):
        documents = [each if isinstance(each, str) else Events([each]) for each in documents]
    pieces = [document if isinstance(document, str) else reply_text(paths, document) for document in documents]
    reply = Reply("".join(pieces), steps=[])
    if len(documents) > 1:
        reply.extra = by_place(documents, set(strings_in(known)))
    else:
        reply.extra = unmapped_text(paths, documents[0], known)
    for document in documents:
        with contextlib.suppress(AgentError):
            read = read_reply(paths, document, document, answering=False).reply
            reply.steps, reply.extra = [*(reply.steps or ()), *(read.steps or ())], [*reply.extra, *read.extra]
    return reply


def _steps(paths: Paths, data: Any, trace: Any, reader: StepReader) -> list[Step] | None:
    if not (paths.steps or paths.tools or paths.held):
        return None

    def listed(path: str | None, source: Any, kind: StepKind | None) -> list[Step] | None:
        items = find_items(path, source) if path else None
        if items is None:
            return [] if path and paths.omits_empty else None
        return reader.read(items, kind)

    steps, calls = listed(paths.steps, trace, None), listed(paths.tools, data, "tool")
    held = listed(paths.held, data, "held")
    reader.finish()
    if steps is None and calls is None:
        return None if held is None else [*held, Step("other", REST_OF_THE_RUN, opaque=True)]
    traced, untraced = Pool(keys_of_call, Reply(steps=steps).all_steps()), []
    for call in calls or ():
        if not steps or (twin := traced.take(keys_of_alike(call))) is None:
            untraced.append(call)
        else:
            # `tools` lists what ran, which is the evidence that a traced call may lack.
            twin.status = call.status if twin.status == "running" or call.status == "failed" else twin.status
    return [*(steps or ()), *untraced, *(held or ())]


def text_of(matches: list[Any]) -> str:
    """Text, lists of text and content parts are joined. Any other value is JSON, unless it holds nothing."""
    pieces = []
    for item in (item for match in matches for item in (match if isinstance(match, list) else [match])):
        if isinstance(item, dict) and is_thought(item):
            continue
        if isinstance(item, dict) and "text" in item and (len(item) == 1 or "text" in str(item.get("type", ""))):
            item = item["text"]
        if isinstance(item, str) or any(leaf is not None and as_text(leaf).strip() for leaf in leaves(item)):
            pieces.append(as_text(item))
    return "\n".join(filter(None, pieces))


def unmapped_text(paths: Paths, data: Any, known: Any) -> list[str]:
    """The text that reached the client outside the mapped places, less echoes of the data that it knew already."""
    if isinstance(data, dict) and len(data) == 1 and isinstance(data.get(paths.reply[2:]), str):
        return []
    mapped = {id(match) for key in ("tools", "held", "steps") for match in find(getattr(paths, key), data)}
    if isinstance(data, Events):
        # A secret may be spread over the pieces of any field, such as the reasoning.
        others = [event for event in data if id(event) not in mapped]
        return by_place(others, leaves_as_text(known), without=mapped)
    return beyond_echoes(leaves(data, mapped), [known, *(_said(paths, key, data) for key in _PATHS)])


def beyond_echoes(values: Iterable[Any], known: Any) -> list[str]:
    """The texts and long numbers among `values` that are not in `known`."""
    echoes = leaves_as_text(known)
    kept = (str(v) for v in values if isinstance(v, str) or (isinstance(v, int) and v >= _SHORTEST_SECRET_NUMBER))
    return [text for text in kept if text and text not in echoes]


def _said(paths: Paths, key: str, data: Any) -> list[Any]:
    """The plain values at a mapped place, which the reply shows already."""
    return [match for match in find(getattr(paths, key), data) if not isinstance(match, dict | list)]
