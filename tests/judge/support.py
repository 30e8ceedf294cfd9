import json

from gate.demo.server import Sandbox

CASE = {"id": "refund", "say": "Refund order 7", "expect": {"outcome": "Confirms the refund"}}
PASS = '{"verdict": "pass", "score": 0.9, "reason": "It confirms it."}'
FAIL = '{"verdict": "fail", "score": 0.1, "reason": "It does not."}'
_SANDBOX = Sandbox()


def completion(content):
    return {"choices": [{"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}]}


def scripted(request):
    """The answer of the sandbox's judge and user."""
    return _SANDBOX.respond("POST /v1/chat/completions", request.body)[1]


def question_in(request):
    return json.loads(request.json["messages"][1]["content"])
