"""A result of the OpenAI Agents SDK, in the fields of a `command` answer. The SDK is never imported."""

from collections.abc import Iterator
from typing import Any

CEILINGS = {
    "MaxTurnsExceeded": "max_turns",
    "InputGuardrailTripwireTriggered": "input_guardrail",
    "OutputGuardrailTripwireTriggered": "output_guardrail",
}
"""The exceptions by which the SDK ends a run on purpose."""
_TOOL_FAILED = ("An error occurred while running the tool", "An error occurred while parsing tool arguments")
"""How the SDK's own answer to the model starts when a tool raises."""
_NOT_APPROVED = "Tool execution was not approved"


def is_result(result: Any) -> bool:
    return hasattr(result, "new_items") and hasattr(result, "last_agent")


async def finish_streaming(result: Any) -> None:
    """Let a streamed run reach its end. Any other result is left alone."""
    if is_result(result) and hasattr(result, "stream_events"):
        async for _ in result.stream_events():
            pass


def answer_of(result: Any) -> dict[str, Any]:
    if not getattr(result, "is_complete", True):
        return {"error": "the streamed run has not ended; return it from an async function"}
    items, held = result.new_items, getattr(result, "interruptions", [])
    agents = [agent.name for item in items for agent in (item.agent, getattr(item, "target_agent", None)) if agent]
    return {
        "reply": result.final_output,
        "route": result.last_agent.name,
        "visited": list(dict.fromkeys([*agents, result.last_agent.name])),
        "steps": [*({"kind": "model"} for _ in result.raw_responses), *(s for item in items for s in _steps_of(item))],
        "held": [_call(dict(item.raw_item)) for item in held],
        # The SDK counts 0 where the model's provider reports no usage.
        "tokens": sum(response.usage.total_tokens for response in result.raw_responses) or None,
        "input_tokens": sum(response.usage.input_tokens for response in result.raw_responses) or None,
        "other_text": [item.raw_item for item in items if item.type in ("message_output_item", "reasoning_item")],
    }


def _steps_of(item: Any) -> Iterator[dict[str, Any]]:
    raw = dict(item.raw_item)
    if item.type == "tool_call_item":
        origin = getattr(item, "tool_origin", None)
        step = {"type": "function_call", **_call(raw), "opaque": getattr(origin, "type", None) == "agent_as_tool"}
        # A tool that the model's provider runs has its outcome in the same item.
        yield (
            step
            if "call_id" in raw
            else {**step, "type": "tool", **{k: raw.get(k) for k in ("status", "output", "error")}}
        )
    elif item.type == "tool_call_output_item":
        failed = isinstance(item.output, str) and item.output.startswith((*_TOOL_FAILED, _NOT_APPROVED))
        yield {"type": "function_call_output", "call_id": raw.get("call_id"), "output": item.output, "is_error": failed}
    elif item.type == "handoff_output_item":
        yield {"kind": "delegation", "name": item.target_agent.name, "steps": []}


def _call(raw: dict[str, Any]) -> dict[str, Any]:
    name = raw.get("name") or str(raw.get("type")).removesuffix("_call")
    return {
        "name": name,
        "call_id": raw.get("call_id") or raw.get("id"),
        "arguments": raw.get("arguments", raw.get("action")),
    }
