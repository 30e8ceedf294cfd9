"""A shop agent on Pydantic AI, served over AG-UI and Vercel's protocol. Its model is a script.

pip install -r requirements.txt
uvicorn shop:app --port 8000
gate run suite.yaml --target ag-ui
"""

import json
import re
import sqlite3
import uuid
from contextlib import closing

from pydantic_ai import Agent, DeferredToolRequests
from pydantic_ai.messages import ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.ui.ag_ui import AGUIAdapter
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.routing import Route


async def script(messages, info):
    """Stands in for a model: picks a tool by keyword, and reports its result."""
    parts = [part for message in messages for part in message.parts]
    *earlier, said = [str(part.content) for part in parts if isinstance(part, UserPromptPart)]
    orders = re.findall(r"\bA-\d+", " ".join([*earlier, said]))
    tool = "refund" if "refund" in said.lower() else "lookup_order" if "order" in said.lower() else None
    if isinstance(parts[-1], ToolReturnPart):
        yield "Result: "
        yield str(parts[-1].content)
    elif tool and orders:
        yield {0: DeltaToolCall(tool, json.dumps({"order": orders[-1]}), tool_call_id=uuid.uuid4().hex)}
    elif tool:
        yield "Which order?"
    else:
        yield f"You told me: {' '.join(earlier)}" if earlier else "How can I help?"


agent = Agent(FunctionModel(stream_function=script), output_type=[str, DeferredToolRequests])


@agent.tool_plain
def lookup_order(order: str) -> str:
    return f"{order} has shipped"


@agent.tool_plain(requires_approval=True)
def refund(order: str) -> str:
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS refunds (order_id TEXT)")
        database.execute("INSERT INTO refunds VALUES (?)", [order])
    return f"{order} is refunded"


async def ag_ui(request):
    return await AGUIAdapter.dispatch_request(request, agent=agent)


async def vercel(request):
    # Approvals came with version 6 of Vercel's AI SDK.
    return await VercelAIAdapter.dispatch_request(request, agent=agent, sdk_version=6)


app = Starlette(routes=[Route("/ag-ui", ag_ui, methods=["POST"]), Route("/vercel", vercel, methods=["POST"])])
