"""Describing an agent and talking to it."""

from typing import Any

from gate.demo.state import Routes, SandboxState
from gate.model.transcript import Reply


def routes(sandbox: SandboxState) -> Routes:
    def describe(_: Any, name: str) -> dict[str, Any]:
        agent = sandbox.agent(name)
        version = f"v{agent.version}{'-broken' if agent.broken else ''}"
        phone = {} if sandbox.omit_phone_field else {"phone_number": agent.phone_number}
        return {"name": name, "scripted": True, "version": version, **phone}

    def chat(body: Any, name: str) -> Reply:
        return sandbox.agent(name).answer(body["conversation"], body.get("user") or "guest", body["message"])

    return {
        "GET /": lambda _: {"about": "The Agent Gate sandbox. Its agents are scripted, not models."},
        "GET /agents/([^/]+)": describe,
        "POST /agents/([^/]+)/chat": chat,
    }
