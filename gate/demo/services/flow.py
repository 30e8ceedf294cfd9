"""An agent's flow, and the scripted assistant that changes it."""

import os
import re
import time
from dataclasses import asdict
from typing import Any

from gate.demo.agent import Agent
from gate.demo.state import Rejected, Routes, SandboxState


def _changes(agent: Agent, request: str) -> list[dict[str, Any]]:
    """The changes for a request to make a block offer something, to stop that, or to move a block on the canvas."""
    text = " ".join(request.split())
    named = [block for block in agent.blocks.values() if block.name.lower() in text.lower()]
    about_the_guide = "watering guide" in text.lower()
    block = named[0] if named else agent.blocks["Plant care"] if about_the_guide else None
    offer = re.search(r"\boffers? (.{1,200}?)[.!]?$", text, re.IGNORECASE)
    value: Any
    if block is None:
        return []
    if re.search(r"\b(stop|remove|no longer)\b", text, re.IGNORECASE):
        name, value = "offer", ""
    elif about_the_guide or offer:
        name, value = "offer", f"Would you like {offer[1] if offer and not about_the_guide else 'our watering guide'}?"
    elif re.search(r"\bmove\b", text, re.IGNORECASE):
        name, value = "position", [coordinate + 100 for coordinate in block.position]
    else:
        return []
    before = getattr(block, name)
    return [{"block": block.name, "field": name, "before": before, "after": value}] if before != value else []


def routes(sandbox: SandboxState) -> Routes:
    proposals: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def flow(_: Any, name: str) -> Any:
        agent = sandbox.agent(name)
        blocks = [asdict(block) for block in agent.blocks.values()]
        blocks.append({"name": "Memory", "purpose": "Keeps what the user asks it to remember, and gives it back"})
        return {"blocks": blocks, "settings": {"regressed": agent.broken}, "read_at": time.time()}

    def propose(body: Any, name: str) -> Any:
        proposal, changes = f"proposal-{os.urandom(4).hex()}", _changes(sandbox.agent(name), str(body["request"]))
        proposals[name, proposal] = changes
        return {"id": proposal, "changes": changes}

    def apply(_: Any, name: str, proposal: str) -> Any:
        agent = sandbox.agent(name)
        if (name, proposal) not in proposals:
            raise Rejected(404, f"no proposal {proposal}")
        for change in proposals[name, proposal]:
            setattr(agent.blocks[change["block"]], change["field"], change["after"])
            agent.version += 1
        return {"applied": proposal}

    return {
        "GET /agents/([^/]+)/flow": flow,
        "POST /agents/([^/]+)/proposals": propose,
        "POST /agents/([^/]+)/proposals/([^/]+)/apply": apply,
    }
