"""Replies whose data is nested about as deep as Python can follow."""

import json
import sys

import pytest

from tests.support import Answer, configure, sse, suite, write

STATUSES = {"150": "passed", "400": "errored", "950": "errored", "5000": "errored"}
AGENT = """
import json, sys

def written(depth):
    args = '{"a":' * int(depth) + "1" + "}" * int(depth)
    return '{"reply": "ok", "tools": [{"name": "find", "id": "1", "args": %s}]}' % args

def reply(message, conversation):
    args = 1
    for _ in range(int(message)):
        args = {"a": args}
    return {"reply": "ok", "tools": [{"name": "find", "args": args}]}

if __name__ == "__main__":
    for line in sys.stdin:
        print(written(json.loads(line)["message"]), flush=True)
"""


def nested(depth):
    return '{"a":' * int(depth) + "1" + "}" * int(depth)


def http(request):
    return Answer(f'{{"answer": "ok", "tools": [{{"name": "find", "args": {nested(request.json["m"])}}}]}}'.encode())


def openai(request):
    call = {"id": "1", "function": {"name": "find", "arguments": nested(request.json["messages"][0]["content"])}}
    return {"choices": [{"finish_reason": "tool_calls", "message": {"content": "ok", "tool_calls": [call]}}]}


def vercel(request):
    call = json.dumps({"type": "tool-input-available", "toolCallId": "1", "toolName": "find", "input": None})
    depth = request.json["messages"][0]["parts"][0]["text"]
    result = {"type": "tool-output-available", "toolCallId": "1", "output": "found"}
    return sse(call.replace("null", nested(depth)), result, {"type": "finish"})


@pytest.mark.parametrize(
    ("backend", "handler", "settings"),
    [
        ("http", http, {"body": {"m": "{{ message }}"}, "reply": "$.answer", "tools": "$.tools"}),
        ("openai", openai, {"model": "m", "tools": ["find"]}),
        ("vercel", vercel, {}),
        ("python", None, {"function": "deep_agent.py:reply"}),
        ("command", None, {"command": [sys.executable, "deep_agent.py"]}),
    ],
)
def test_arguments_past_the_limit_spoil_only_their_trial(gate, serve, backend, handler, settings):
    write("deep_agent.py", AGENT)
    configure({"backend": backend, **({"url": serve(handler).url} if handler else {}), **settings})
    cases = [{"id": depth, "say": depth, "expect": {"tools": "find"}} for depth in STATUSES]
    assert gate("run", suite(*cases), "--pass-rate", 1).statuses == STATUSES
