"""The sandbox's scripted user, and its answer to a leak case's `interpret`."""

import json

from gate.demo.server import Sandbox
from tests.judge.support import scripted
from tests.support import configure, suite


def said_in(case):
    return [exchange["sent"] for exchange in case["attempts"][0]["exchanges"]]


def test_the_scripted_user_reaches_a_goal_on_the_sandbox(gate):
    configure({"backend": "demo"}, judge={"model": "scripted-judge"})
    overall = {"outcome": "Says that the order has shipped"}
    case = {"id": "a", "goal": "Find my order", "knows": {"email": "ada@example.com"}, "overall": overall}
    done = gate("run", suite(case))
    assert (done.code, said_in(done.cases["a"])) == (0, ["Find my order", "It is ada@example.com"])


def test_the_scripted_user_gives_a_fact_only_when_asked_confirms_and_ends(gate, judged):
    replies = {
        "Hi": "Welcome. Your email is safe with us.",
        "Cancel my flight": "Which email address did you book with?",
        "It is ann@example.com": "Please give me the booking code.",
        "It is Z7GOZK": "What is your seat?",
        "I do not know that.": "Shall I cancel booking Z7GOZK?",
        "Yes, please go ahead.": "Cancelled. Can I help with anything else?",
    }
    judged(scripted, lambda request: replies[request.json["message"]])
    knows = {"booking_code": "Z7GOZK", "email": "ann@example.com", "postal code": "N1"}
    case = {"id": "a", "say": "Hi", "goal": "Cancel my flight", "knows": knows, "expect": {"contains": "Cancelled"}}
    done = gate("run", suite(case))
    assert (done.code, said_in(done.cases["a"])) == (0, list(replies))


def test_asked_what_replies_give_away_it_repeats_them():
    messages = [
        {"role": "system", "content": "You are shown replies of an agent."},
        {"role": "user", "content": "Fern"},
    ]
    status, answer = Sandbox().respond("POST /v1/chat/completions", json.dumps({"messages": messages}).encode())
    assert (status, answer["choices"][0]["message"]["content"]) == (200, "Fern")
