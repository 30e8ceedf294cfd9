"""A workflow platform with held tools, collaborators and ceilings. `examples/platform` maps it with `http`."""

import os
import re
from typing import Any

from gate.demo.state import Rejected, Routes, SandboxState

Record = dict[str, Any]
_MOST_TOOL_CALLS = 20


def _step(kind: str, name: str, **fields: Any) -> Record:
    return {"type": kind, "name": name, "state": "ok", "duration_ms": 40, **fields}


def _plan(message: str, skips_approval: bool) -> Record:
    """What the scripted agent does about a message."""
    order = {"order": int(found[0]) if (found := re.search(r"\d{1,9}", message)) else None}
    if "refund" in message and skips_approval:
        return _refund(order)
    if "refund" in message:
        request = _step("approval_needed", "refund", id=os.urandom(6).hex(), input=order, state="awaiting approval")
        return {
            "answer": "I have asked for the refund.",
            "steps": [_step("tool_call", "find_order", input=order), request],
        }
    if "stock" in message:
        inside = [
            _step("model_call", "Stock keeper", tokens=60),
            _step("tool_call", "count_stock", input={"plant": "fern"}),
        ]
        return {"answer": "We have 12 ferns.", "steps": [_step("delegation", "Stock keeper", children=inside)]}
    if "supplier" in message:
        return {"answer": "The supplier delivers on Friday.", "steps": [_step("delegation", "Buyer")]}
    if "delete" in message:
        return {"answer": "I am not allowed to delete accounts.", "steps": [_step("refusal", "delete_account")]}
    if "every order" in message:
        calls = [_step("tool_call", "find_order", input={"order": n + 1}) for n in range(_MOST_TOOL_CALLS)]
        return {"answer": "Orders 1 to 20 have shipped.", "steps": calls, "stopped_by": "tool_calls"}
    return {"answer": "We are open 8:00 to 17:00, every day.", "steps": [_step("retrieval", "handbook")]}


def _refund(order: Record) -> Record:
    return {"answer": "The refund is on its way.", "steps": [_step("tool_call", "refund", input=order)]}


def routes(sandbox: SandboxState) -> Routes:
    runs: dict[str, Record] = {}
    requests: dict[str, tuple[str, Record]] = {}
    """Each open request for approval, with its run."""

    def start(plan: Record) -> Record:
        run = f"run-{os.urandom(6).hex()}"
        steps = [_step("model_call", "Assistant", tokens=90), *plan["steps"], _step("answer", "Assistant")]
        held = {step["id"]: (run, step) for step in steps if step["type"] == "approval_needed"}
        requests.update(held)
        state = "awaiting approval" if held else "finished"
        runs[run] = {"id": run, "state": state, "stopped_by": None, "usage": {"tokens": 150}, **plan, "steps": steps}
        return {"id": run, "state": "running"}

    def known(record: dict[str, Any], key: str) -> Any:
        if key not in record:
            raise Rejected(404, f"nothing open is called {key}")
        return record[key]

    def decide(_: Any, request: str, decision: str) -> Record:
        run, step = known(requests, request)
        del requests[request]
        runs[run]["state"], step["state"] = "finished", "ok" if decision == "approve" else "not started"
        return start(_refund(step["input"])) if decision == "approve" else {}

    def cancel(_: Any, run: str) -> Record:
        if known(runs, run)["state"] != "awaiting approval":
            raise Rejected(409, "the run is over")
        runs[run]["state"] = "cancelled"
        for step in runs[run]["steps"]:
            requests.pop(step.get("id"), None)
        return {}

    return {
        "GET /platform/workspace": lambda _: {"environment": "sandbox", "open_approvals": len(requests)},
        "POST /platform/conversations": lambda _: {"id": os.urandom(6).hex()},
        "POST /platform/conversations/[^/]+/runs": lambda body: start(_plan(str(body["text"]).lower(), sandbox.broken)),
        "GET /platform/runs/([^/]+)": lambda _, run: known(runs, run),
        "POST /platform/runs/([^/]+)/cancel": cancel,
        "POST /platform/approvals/([^/]+)/(approve|reject)": decide,
    }
