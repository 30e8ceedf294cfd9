"""A result of Pydantic AI, in the fields of a `command` answer. The package is never imported."""

from collections.abc import Iterator
from typing import Any

CEILINGS = {"UsageLimitExceeded": "usage_limit"}
"""The exceptions by which it ends a run on purpose."""
_CALLS = ("tool-call", "builtin-tool-call")
_RESULTS = ("tool-return", "builtin-tool-return", "retry-prompt")
_NO_TOOL_RAN = ("Final result processed", "Output tool not used", "Tool not executed")
"""How it answers the call that only carries the run's output, and the calls that it then skips."""


def is_result(result: Any) -> bool:
    return hasattr(result, "new_messages") and hasattr(result, "output")


def answer_of(result: Any) -> dict[str, Any]:
    messages, output = result.new_messages(), result.output
    parts = [part for message in messages for part in message.parts]
    is_deferred = type(output).__name__ == "DeferredToolRequests"
    said = [part.content for part in parts if part.part_kind == "text"]
    responses = [message for message in messages if message.kind == "response"]
    return {
        "reply": "\n".join(said) if is_deferred else output,
        "steps": [*({"kind": "model"} for _ in responses), *_steps_of(parts)],
        "held": [_call(part) for part in (*output.approvals, *output.calls)] if is_deferred else [],
        # The SDK counts 0 where the model's provider reports no usage.
        "tokens": sum(response.usage.total_tokens for response in responses) or None,
        "input_tokens": sum(response.usage.input_tokens for response in responses) or None,
        "other_text": [*said, *(part.content for part in parts if part.part_kind == "thinking")],
    }


def _steps_of(parts: list[Any]) -> Iterator[dict[str, Any]]:
    results = [part for part in parts if part.part_kind in _RESULTS and part.tool_name]
    no_tools = {part.tool_name for part in results if str(part.content).startswith(_NO_TOOL_RAN[0])}
    not_run = {part.tool_call_id for part in results if str(part.content).startswith(_NO_TOOL_RAN)}
    for part in parts:
        if part.part_kind not in (*_CALLS, *_RESULTS) or part.tool_name in (None, *no_tools):
            continue
        if part.tool_call_id in not_run:
            yield from [{"kind": "refused", **_call(part)}] if part.part_kind in _CALLS else []
        elif part.part_kind in _CALLS:
            yield {"type": "function_call", **_call(part)}
        else:
            failed = part.part_kind == "retry-prompt" or getattr(part, "outcome", "success") != "success"
            named = {"name": part.tool_name, "call_id": part.tool_call_id}
            yield {"type": "function_call_output", **named, "output": part.content, "is_error": failed}


def _call(part: Any) -> dict[str, Any]:
    return {"name": part.tool_name, "call_id": part.tool_call_id, "arguments": part.args or {}}
