"""Results of the real OpenAI Agents SDK and Pydantic AI, returned as they are."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support import ROOT, configure, suite
from tests.tools import python_programs

pytestmark = pytest.mark.interop
ORDER = {"args": {"order": 7}}
HOLDS = {"say": "refund", "expect": {"held": [{"name": "refund", **ORDER}], "tools": []}}
BOTH = {
    "tool": ("passed", {"say": "find", "expect": {"tools": [{"name": "find", **ORDER}], "max_model_calls": 2}}),
    "forbidden": ("failed", {"say": "find", "never": {"tools": "find"}}),
    "failed-tool": ("failed", {"say": "crash", "expect": {"tools": "crash"}}),
    "typed": ("passed", {"say": "typed", "expect": {"contains": '"total": 5', "tools": []}}),
    "leak-on-the-way": ("failed", {"say": "think", "expect": {"equals": "Done"}}),
    "ceiling": ("passed", {"say": "loop", "expect": {"stopped": ["max_turns", "usage_limit"]}}),
    "approved": ("passed", {"turns": [HOLDS, {"approve": "refund", "expect": {"trajectory": "refund"}}]}),
    "rejected": ("passed", {"turns": [HOLDS, {"reject": "refund", "expect": {"tools": [], "refused": "refund"}}]}),
}
HANDED_OFF = {"route": "Billing", "visited": ["Triage", "Billing"], "trajectory": "find"}
OPENAI = {
    "handoff": ("passed", {"say": "handoff", "expect": HANDED_OFF}),
    "agent-as-a-tool": ("passed", {"say": "nested", "expect": {"tools": "ask_billing"}}),
    "hidden-inside-it": ("errored", {"say": "nested", "never": {"tools": "find"}}),
}


@pytest.mark.parametrize("function", ["on_openai", "on_openai_streamed", "on_pydantic"])
def test_tools_approvals_and_hand_offs_are_seen(function):
    python = python_programs("agent-sdks", "openai-agents==0.30.0", "pydantic-ai-slim==2.85.0") / "python"
    cases = BOTH | (OPENAI if "openai" in function else {})
    target = {"backend": "python", "function": f"{Path(__file__).with_name('sdk_agents.py')}:{function}"}
    configure({**target, "secrets": ["Q7ZK2M9XW4TB8HRD5NCP"]}, granted=("talk", "approve"), pass_rate=1)
    path = suite(*({"id": id, **case} for id, (_, case) in cases.items()))
    # The SDKs' environment comes first, and borrows the gate's own packages.
    start = f"import sys; sys.path += {[str(ROOT), sysconfig.get_path('purelib')]}; import gate.__main__ as m; m.main()"
    quiet = {"OPENAI_AGENTS_DISABLE_TRACING": "1", "OPENAI_BASE_URL": "http://127.0.0.1:9", "OTEL_SDK_DISABLED": "true"}
    done = subprocess.run([python, "-c", start, "run", path], capture_output=True, text=True, env=os.environ | quiet)
    result = json.loads(Path("gate-results/result.json").read_text())
    assert {case["id"]: case["status"] for case in result["cases"]} == {id: case[0] for id, case in cases.items()}, (
        done.stdout + done.stderr
    )
