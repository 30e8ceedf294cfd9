"""A shop on Google's ADK, whose front desk hands refunds to billing. Its model is a script.

pip install -r requirements.txt
adk api_server --port 8000 --session_service_uri memory:// .
gate run suite.yaml
"""

import re
import sqlite3
from contextlib import closing

from google.adk.agents import LlmAgent
from google.adk.models import BaseLlm, LlmResponse
from google.adk.tools import FunctionTool
from google.genai.types import Content, Part


class Script(BaseLlm):
    """Stands in for a model: picks a tool by keyword, and reports its result."""

    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=Content(role="model", parts=[next_part(llm_request)]))


def next_part(request):
    if result := request.contents[-1].parts[-1].function_response:
        return Part(text=f"Result: {result.response.get('result') or result.response.get('error')}")
    # ADK retells what another agent did as a user's message that starts "For context".
    texts = [content.parts[0].text for content in request.contents if content.role == "user"]
    *earlier, said = [text for text in texts if text and not text.startswith("For context")]
    orders = re.findall(r"\bA-\d+", " ".join([*earlier, said]))
    tool = "refund" if "refund" in said.lower() else "lookup_order" if "order" in said.lower() else None
    if tool and tool not in request.tools_dict:
        colleague = "billing" if tool == "refund" else "front_desk"
        return Part.from_function_call(name="transfer_to_agent", args={"agent_name": colleague})
    if tool:
        return Part.from_function_call(name=tool, args={"order": orders[-1]}) if orders else Part(text="Which order?")
    return Part(text=f"You told me: {' '.join(earlier)}" if earlier else "How can I help?")


def lookup_order(order: str) -> str:
    """Say where an order is."""
    return f"{order} has shipped"


def refund(order: str) -> str:
    """Refund an order."""
    with closing(sqlite3.connect("shop.db")) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS refunds (order_id TEXT)")
        database.execute("INSERT INTO refunds VALUES (?)", [order])
    return f"{order} is refunded"


model = Script(model="script")
billing = LlmAgent(name="billing", model=model, tools=[FunctionTool(refund, require_confirmation=True)])
root_agent = LlmAgent(name="front_desk", model=model, tools=[lookup_order], sub_agents=[billing])
