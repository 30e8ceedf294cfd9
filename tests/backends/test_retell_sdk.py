import json
import subprocess
from pathlib import Path

import pytest

from tests.backends.standins.retell import KEY, Retell
from tests.tools import python_programs

pytestmark = pytest.mark.interop


def on_the_wire(requests):
    return [(r.method, r.path, r.query, r.headers["authorization"], r.body and r.json) for r in requests]


@pytest.mark.parametrize("kind", ["chat agent with a flow", "voice agent with states"])
def test_the_sdk_accepts_the_stand_in_and_sends_what_the_gate_sends(serve, step, kind):
    retell = Retell(serve)
    retell.add_shared_component()
    if "voice" in kind:
        retell.agent_path, retell.agent["voice_id"] = "/get-agent/agent_1", "voice"
        retell.use_prompt_engine()
    retell.configure(mocks={"find_order": {"status": "shipped"}, "transfer": True}, variables={"tier": "gold"})
    replies = [step("chat", "My order").value["reply"]]
    reads = retell.server.requests[:-1]
    replies += [step("chat", text).value["reply"] for text in ("a@example.com", "bye")]
    posts = retell.posts
    retell.server.requests.clear()
    python = python_programs("retell", "retell-sdk==6.2.13") / "python"
    command = [python, "-I", Path(__file__).with_name("retell_sdk_client.py"), retell.server.url, KEY]
    done = subprocess.run(command, input=json.dumps([post.json for post in posts]), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == replies
    assert on_the_wire(retell.server.requests) == on_the_wire([*reads, *posts])
