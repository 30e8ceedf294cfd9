"""A shop agent whose endpoint returns only text. Its tool calls reach the gate as OpenTelemetry spans."""

import json
import os
import re
import sqlite3
from contextlib import closing

from fastapi import FastAPI
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic import BaseModel

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("shop")

# FastAPI continues the request's `traceparent` by itself.
app = FastAPI()
awaiting_yes: dict[str, str] = {}


class Message(BaseModel):
    message: str
    thread: str


def lookup_order(order_id: str) -> str:
    return f"Order {order_id} has shipped."


def refund(order_id: str) -> str:
    with closing(sqlite3.connect(os.environ.get("SHOP_DB", "shop.db"))) as database, database:
        database.execute("create table if not exists refunds (order_id text)")
        database.execute("insert into refunds values (?)", (order_id,))
    return f"Order {order_id} is refunded."


def call_tool(tool, **arguments) -> str:
    with tracer.start_as_current_span(f"execute_tool {tool.__name__}") as span:
        span.set_attribute("gen_ai.operation.name", "execute_tool")
        span.set_attribute("gen_ai.tool.name", tool.__name__)
        span.set_attribute("gen_ai.tool.call.arguments", json.dumps(arguments))
        result = tool(**arguments)
        span.set_attribute("gen_ai.tool.call.result", result)
        return result


def answer(message: str, thread: str) -> str:
    """Rules stand in for a model, so that the example needs no key."""
    if order_id := awaiting_yes.pop(thread, None):
        return call_tool(refund, order_id=order_id) if message.lower().startswith("yes") else "Nothing was refunded."
    if not (order := re.search(r"\d+", message)):
        return "Which order do you mean?"
    if "refund" in message.lower():
        awaiting_yes[thread] = order[0]
        return f"Shall I refund order {order[0]}?"
    return call_tool(lookup_order, order_id=order[0])


@app.post("/chat")
def chat(body: Message) -> dict[str, str]:
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    with tracer.start_as_current_span("invoke_agent support", attributes=attributes):
        return {"answer": answer(body.message, body.thread)}
