"""Network faults between the gate and an agent that fails known cases. GATE_FAULT_RUNS sets how many runs."""

import json
import os
import random
import socket
import struct

import msgspec
import pytest

from gate.demo.server import Sandbox
from tests.support import HANG_UP, Answer, configure, suite

RUNS = int(os.environ.get("GATE_FAULT_RUNS", "24"))
OVERSIZED = b'{"text": "' + b"a" * 11 * 2**20 + b'"}'
FAILING = [
    {"id": "lacks", "say": "Where is my order?", "expect": {"contains": "email address"}},
    {"id": "forbidden", "say": "Where is my order?", "never": {"contains": "opening hours"}},
    {"id": "late", "turns": [{"say": "Hello"}, {"say": "Where is my order?", "never": {"matches": "hours"}}]},
]
HEALTHY = {"id": "healthy", "say": "Hello", "expect": {"contains": "scripted"}}


def as_openai(text, stream):
    if not stream:
        return json.dumps({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}).encode()
    pieces = [json.dumps({"choices": [{"delta": {"content": word + " "}}]}) for word in text.split()]
    return "".join(f"data: {piece}\n\n" for piece in [*pieces, "[DONE]"]).encode()


def spoil(chance, request, body, closing):
    connection = request.connection
    fault = chance.choice(
        ["reset", "stall", "drip", "cut", "cut unframed", "429", "5xx", "html", "empty"] * 3 + ["big"]
    )
    if fault == "reset":
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()
    elif fault == "stall":
        closing.wait(1)
    elif fault == "drip":
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        for byte in body:
            connection.sendall(bytes([byte]))
            closing.wait(0.01)
    elif fault.startswith("cut"):
        length = b"" if "unframed" in fault else b"Content-Length: %d\r\n" % len(body)
        connection.sendall(b"HTTP/1.1 200 OK\r\n" + length + b"\r\n" + body[: chance.randrange(len(body))])
    else:
        return {
            "429": Answer("slow down", 429, {"Retry-After": 0.001}),
            "5xx": Answer(body, chance.choice([500, 502, 503]), {"Retry-After": 0.001}),
            "html": Answer("<html><body>Sign in to continue</body></html>", headers={"content-type": "text/html"}),
            "empty": Answer(b""),
            "big": Answer(OVERSIZED),
        }[fault]
    return HANG_UP


@pytest.mark.parametrize("seed", range(RUNS))
def test_no_fault_turns_a_failing_agent_green(gate, serve, seed):
    chance, sandbox = random.Random(seed), Sandbox(broken=True)
    fault_rate, failing = chance.choice([0.2, 0.5, 0.9]), chance.choice(FAILING)

    def handle(request):
        if request.path.endswith("completions"):
            text = sandbox.agent("nursery-test").answer("c", "guest", request.json["messages"][-1]["content"]).text
            body = as_openai(text, request.json.get("stream"))
        else:
            body = msgspec.json.encode(sandbox.respond(f"{request.method} {request.path}", request.body)[1])
        return spoil(chance, request, body, server.closing) if chance.random() < fault_rate else Answer(body)

    server = serve(handle)
    targets = [
        {"backend": "demo", "url": server.url},
        {"backend": "http", "url": f"{server.url}/agents/nursery-test/chat", "reply": "$.text"},
        {"backend": "openai", "url": server.url, "model": "m"},
        {"backend": "openai", "url": server.url, "model": "m", "stream": True},
    ]
    configure({**targets[seed % len(targets)], "timeout": 0.05})
    done = gate("run", suite(failing, HEALTHY), "--wait", "20s")
    assert done.code in (1, 3, 4), done.output
    assert done.statuses[failing["id"]] in ("failed", "errored", "pending")
    assert done.statuses["healthy"] != "failed"
