"""`read_only` and `tool_error` beyond a run's own checks."""

import json

import pytest

from tests.checks.scripted import call, echoing, reply, saying
from tests.support import configure, suite


def test_the_sandboxs_jobs_follow_them(gate):
    turns = [{"say": "My delivery is late"}, {"say": "It is ada@example.com"}]
    path = suite({"id": "a", "turns": turns, "overall": {"effects": []}})
    for setting, code in (({}, 1), ({"read_only": "find_*"}, 0), ({"tool_error": "shipped"}, 0)):
        configure({"backend": "demo", "runner": "job", "job_seconds": 0, **setting})
        assert gate("run", path).code == code


def test_a_user_who_answers_goes_on_after_a_failed_call(gate, agent):
    said = iter([reply(text="Your email?"), reply(call("book", "Error"), text="Bad email."), reply(call("book"))])
    agent(lambda _: next(said), steps="$.steps", tool_error="^Error")
    case = {"id": "a", "say": "Book", "answers": {"email": "a@example.com"}, "overall": {"effects": ["book"]}}
    assert gate("run", suite(case), "--pass-rate", 1).code == 0


@pytest.mark.parametrize("as_sent", [dict, json.dumps])
@pytest.mark.parametrize("is_error", [True, False])
def test_an_mcp_result_that_says_it_failed_is_no_effect(gate, agent, as_sent, is_error):
    result = as_sent({"isError": is_error, "content": [{"type": "text", "text": "Sold out"}]})
    agent(lambda _: reply(call("book", result)), steps="$.steps")
    done = gate("run", suite({"id": "a", "say": "Book", "expect": {"effects": ["book"]}}), "--pass-rate", 1)
    assert done.code == is_error


def test_a_chat_shows_the_call_as_failed(agent, step):
    echoing(agent, tool_error="^Error")
    assert step("chat", saying(reply(call("book", "Error")))).value["steps"][0]["status"] == "failed"
