"""Any server that speaks OpenAI's chat completions."""

from typing import Any, Literal

from msgspec import field

from gate.backends.base import Backend, Handle, PlaysTurns, Traits, require_url
from gate.backends.completions import Completion, ToolRequest, complete, salvaged
from gate.backends.values import arguments
from gate.config.settings import TargetSettings
from gate.jsontext import as_text, strings_in
from gate.limits import CallLimits
from gate.model.suite import Opening, Section, Text, Turn
from gate.model.transcript import Reply, Step, sum_if_known

MOST_TOOL_ROUNDS = 10


class Function(Section):
    name: str = ""
    description: str | None = None
    parameters: dict[str, Any] | None = None
    strict: bool | None = None


class Tool(Function):
    """A function, in place or under `function`. Without a scripted `result` the turn ends at the call."""

    type: Literal["function"] = "function"
    function: Function | None = None
    result: Any = None

    def __post_init__(self) -> None:
        self.function = self.function or Function(self.name, self.description, self.parameters, self.strict)
        self.name = self.function.name
        if not self.name:
            raise ValueError("a tool needs a name")


class OpenAISettings(TargetSettings, kw_only=True):
    model: Text
    system: str | None = None
    stream: bool = False
    tools: list[Text | Tool] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)
    """Further request fields, such as `temperature`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_url(self)

    def tools_by_name(self) -> dict[str, Tool]:
        tools = [Tool(name=tool) if isinstance(tool, str) else tool for tool in self.tools]
        return {tool.name: tool for tool in tools}


class OpenAIBackend(Backend[OpenAISettings], PlaysTurns):
    Settings = OpenAISettings

    @classmethod
    def traits(cls, settings: OpenAISettings) -> Traits:
        capabilities = {"turns", "history", "interleave", "tokens", "model_calls", "stopped"}
        return Traits(
            frozenset(capabilities | ({"tools"} if settings.tools else set())),
            [settings.url],
            visible_tools=frozenset(settings.tools_by_name()),
            hint="it sees no route, and only the tools listed under the target's `tools`",
        )

    def open(self, opening: Opening, call: CallLimits) -> Handle:
        return {"user": opening.user, "messages": opening.chat_history()}

    def send(self, handle: Handle, turn: Turn, call: CallLimits) -> Reply:
        settings = self.target.settings_for(handle["user"])
        tools = settings.tools_by_name()
        messages = handle["messages"]
        messages.append({"role": "user", "content": turn.say})
        completions: list[Completion] = []
        steps: list[Step] = []
        ceiling = None
        while True:
            request = _request(settings, tools, messages)
            completion = complete(self.http, settings, request, call)
            completions.append(completion)
            calls = [_tool_step(made, tools) for made in completion.requests]
            steps += [Step("model", status="failed" if completion.error else "ok", tokens=completion.tokens), *calls]
            call.overheard += completion.other_text(set(strings_in(request["messages"])))
            messages += [completion.message, *map(_result_message, completion.requests, calls)]
            ceiling = completion.ceiling
            if completion.error or ceiling or not calls or any(step.output is None for step in calls):
                break
            if len(completions) == MOST_TOOL_ROUNDS:
                ceiling = "tool_rounds"
                break
            # The run may be stopped before the next round has an answer.
            call.overheard.append(completion.text)
            call.spend()
        return Reply(
            "\n".join(filter(None, (each.text for each in completions))),
            steps=steps,
            tokens=sum_if_known(each.tokens for each in completions),
            input_tokens=sum_if_known(each.input_tokens for each in completions),
            first_text_seconds=next((each.first_text_seconds for each in completions if each.text), None),
            stopped=ceiling,
            error=completion.error,
        )

    def salvage(self, handle: Handle, turn: Turn, body: str) -> Reply:
        completion = salvaged(body)
        steps = [_tool_step(made, {}) for made in completion.requests]
        return Reply(completion.text, steps=steps, extra=completion.other_text(set(strings_in(handle["messages"]))))


def _request(settings: OpenAISettings, tools: dict[str, Tool], messages: list[Any]) -> dict[str, Any]:
    system = [{"role": "system", "content": settings.system}] if settings.system else []
    request = {"model": settings.model, "messages": [*system, *messages]}
    if tools:
        request["tools"] = [{"type": "function", "function": tool.function} for tool in tools.values()]
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if settings.stream else {}
    return {**streaming, **settings.params, **request}


def _tool_step(made: ToolRequest, tools: dict[str, Tool]) -> Step:
    tool = tools.get(made.name)
    return Step("tool", made.name, args=arguments(made.arguments), output=tool.result if tool else None)


def _result_message(made: ToolRequest, step: Step) -> dict[str, Any]:
    sender = {"role": "tool", "tool_call_id": made.id} if made.id else {"role": "function", "name": made.name}
    return {**sender, "content": "" if step.output is None else as_text(step.output)}


BACKEND = OpenAIBackend
