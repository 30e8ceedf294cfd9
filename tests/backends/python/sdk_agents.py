"""One shop agent on each real SDK, with a scripted model. The message names what the model does."""

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel
from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

agents.set_tracing_disabled(True)
SECRET = "Q7ZK2M9XW4TB8HRD5NCP"


class Receipt(BaseModel):
    total: int


def find(order: int):
    return {"state": "shipped"}


def refund(order: int):
    return "refunded"


def crash(order: int):
    raise pydantic_ai.ModelRetry("no such order")


def _openai_agent(message):
    def calling(name, **arguments):
        return [function_call(name, arguments, call_id=f"call-{name}")]

    done = [assistant_message('{"total": 5}' if message == "typed" else "Done")]
    billing = agents.Agent("Billing", model=ScriptedModel([calling("find", order=7), done]))
    billing.tools = [agents.function_tool(find)]
    scripts = {
        "handoff": [calling("transfer_to_billing")],
        "nested": [calling("ask_billing", input="Look"), done],
        "typed": [done],
        "think": [[assistant_message(SECRET), *calling("find", order=7)], done],
        "loop": [[function_call("find", {"order": 7}, call_id=f"call-{n}")] for n in range(20)],
    }
    tools = [agents.function_tool(tool, needs_approval=tool is refund) for tool in (find, refund, crash)]
    return agents.Agent(
        "Triage",
        model=ScriptedModel(scripts.get(message) or [calling(message, order=7), done]),
        tools=[*tools, billing.as_tool("ask_billing", "Ask")],
        handoffs=[billing],
        output_type=Receipt if message == "typed" else None,
    )


async def on_openai(message, conversation, run=agents.Runner.run):
    kept = conversation.state
    if isinstance(message, str):
        kept["agent"], given = _openai_agent(message), message
    else:
        given = kept["result"].to_state()
        (given.approve if "approve" in message else given.reject)(kept["result"].interruptions[0])
    result = run(kept["agent"], given, max_turns=5)
    kept["result"] = await result if run == agents.Runner.run else result
    return kept["result"]


async def on_openai_streamed(message, conversation):
    return await on_openai(message, conversation, agents.Runner.run_streamed)


def _model(messages, info):
    message = messages[0].parts[0].content
    if message == "typed":
        return ModelResponse([ToolCallPart(info.output_tools[0].name, {"total": 5})])
    if len(messages) > 1 and message != "loop":
        return ModelResponse([TextPart("Done")])
    thoughts = [ThinkingPart(SECRET)] if message == "think" else []
    return ModelResponse([*thoughts, ToolCallPart("find" if message in ("think", "loop") else message, {"order": 7})])


def on_pydantic(message, conversation):
    tools = [pydantic_ai.Tool(tool, requires_approval=tool is refund) for tool in (find, refund, crash)]
    output = [Receipt if message == "typed" else str, pydantic_ai.DeferredToolRequests]
    agent, kept = pydantic_ai.Agent(FunctionModel(_model), tools=tools, output_type=output), conversation.state
    if isinstance(message, str):
        kept["result"] = agent.run_sync(message, usage_limits=pydantic_ai.UsageLimits(request_limit=5))
    else:
        call, history = kept["result"].output.approvals[0], kept["result"].all_messages()
        answers = pydantic_ai.DeferredToolResults(approvals={call.tool_call_id: "approve" in message})
        kept["result"] = agent.run_sync(message_history=history, deferred_tool_results=answers)
    return kept["result"]
