"""Checks on a whole conversation."""

import json

from tests.checks.scripted import HIDDEN, call, case, echoing, messages, play, reply, saying, unanswered
from tests.support import Answer, configure, sse, suite, write

BOOK = {"name": "book", "args": {"order": 7}}
ASKED = {"type": "function_call", "call_id": "c1", "name": "book", "arguments": '{"order": 7}'}
ANSWERED = {"type": "function_call_output", "call_id": "c1", "output": "booked"}
NEW = {"call_id": "c2"}
BY_NAME = {"type": "tool_result", "name": "book", "output": "booked"}


def test_every_turn_counts(gate, agent):
    echoing(agent, read_only=["find"], route="$.route", visited="$.nodes", tokens="$.tokens")
    first = reply(call("find"), text="The fee is", route="a", nodes=["x"], tokens=4)
    last = reply(call("book", order=7), text="$5. Booked.", route="b", nodes=[], tokens=6)
    calls = {"effects": [BOOK], "order": ["find", "book"], "trajectory": ["find", "book"], "tools": ["find"]}
    once = {"effects": [BOOK], "tools": [{**BOOK, "times": 1, "result": "booked"}], "max_tool_calls": 1}
    one, two = reply(text='{"n": 1}'), reply(text='{"n": 2}')
    outcome = play(
        gate,
        {
            "calls": ("passed", calls, first, last),
            "text": (
                "passed",
                {"contains": ["fee", "booked"], "matches": r"^\$5", "equals": "The fee is"},
                first,
                last,
            ),
            "across replies": ("failed", {"contains": ["fee is $5", "booked"]}, first, last),
            "path": ("passed", {"route": ["a", "b"], "visited": ["x", "b"]}, first, last),
            "one other route": ("failed", {"route": "b"}, first, last),
            "ceilings": ("passed", {"max_tokens": 10, "max_tool_calls": 2, "max_seconds": 60}, first, last),
            "tokens": ("failed", {"max_tokens": 9}, first, last),
            "tool calls": ("failed", {"max_tool_calls": 1}, first, last),
            "tokens unseen": ("errored", {"max_tokens": 99}, first, reply()),
            "json": ("passed", {"json": {"n": 1}, "schema": {"required": ["n"]}}, one, two),
            "no json": ("failed", {"json": {"n": 3}}, one, two),
            "one misfit": ("failed", {"schema": {"required": ["n"]}}, first, two),
            "booked twice": ("failed", {"effects": [BOOK]}, last, last),
            "early change": ("failed", {"effects": []}, last, first),
            "hidden": ("errored", {"effects": [BOOK]}, reply(HIDDEN), last),
            "a turn without steps": ("errored", {"effects": [BOOK]}, {"answer": "Hm."}, last),
            "seen all the same": ("passed", {"tools": [BOOK]}, {"answer": "Hm."}, last),
            "late result": ("passed", once, reply(ASKED), reply(), reply(ANSWERED)),
            "late, by name": ("passed", once, reply({"type": "tool_call", **BOOK}), reply(BY_NAME)),
            "never a result": ("failed", {"effects": [BOOK]}, *[reply({"type": "tool_call", **BOOK})] * 2),
            "late and again": ("failed", once, reply(ASKED), reply(ANSWERED, call("book", order=7))),
            "retried": ("errored", {"effects": [BOOK]}, reply(ASKED), reply({**ASKED, **NEW}, {**ANSWERED, **NEW})),
            "no result": ("errored", once, reply(ASKED), reply()),
            "another call": ("errored", {"effects": [BOOK]}, reply(unanswered("book", order=8)), last),
        },
        "overall",
    )
    assert messages(outcome, "across replies") == ["in no reply: fee is $5"]
    assert messages(outcome, "one other route") == ["in turn 1, answered by a, not b"]
    assert [check.get("turn", 0) for check in outcome.cases["calls"]["checks"]] == [0] * 4


def test_half_a_conversation_shows_only_what_must_not_happen(gate, agent):
    def answer(request):
        return Answer(status=400) if request.json["message"] == '"break"' else json.loads(request.json["message"])

    agent(answer, steps="$.steps")
    cases = [
        case("effects", reply(), "break", reply(), overall={"effects": [BOOK]}),
        case("so far so good", reply(), "break", overall={"effects": []}),
        case("no tools", reply(call("book")), "break", reply(), overall={"tools": [], "contains": "bye"}),
    ]
    outcome = gate("run", suite(*cases), "--pass-rate", 1)
    assert outcome.statuses == {"effects": "errored", "so far so good": "errored", "no tools": "failed"}
    assert [messages(outcome, id) for id in outcome.cases] == [[], [], ["called book"]]


PLUGIN = """
import gate

@gate.check
async def used(conversation, tools):
    assert [tool.name for tool in conversation.tools] == tools
"""


def test_replayed_history_is_no_part_of_it_for_a_plugin_either(gate, agent):
    write("mine.py", PLUGIN)
    echoing(agent, config={"plugins": ["mine.py"]})
    history = [{"user": saying(reply(call("drop"), text="Earlier."))}]
    rows = {
        "own turns": {"effects": [BOOK], "used": {"tools": ["book"]}},
        "its text": {"contains": "earlier"},
        "its calls": {"used": {"tools": ["drop", "book"]}},
    }
    cases = [case(id, reply(ASKED), reply(ANSWERED), history=history, overall=rows[id]) for id in rows]
    outcome = gate("run", suite(*cases), "--pass-rate", 1)
    assert outcome.statuses == {"own turns": "passed", "its text": "failed", "its calls": "failed"}
    assert "mine.py:6" in messages(outcome, "its calls")[0]


def test_an_approved_call_counts_once_and_a_rejected_one_not_at_all(gate, serve):
    def answer(request):
        parts = request.json["messages"][-1]["parts"]
        approval = next((part["approval"] for part in parts if "approval" in part), None)
        asked = {"type": "tool-input-available", "toolCallId": "c", "toolName": "book", "input": {"order": 7}}
        if approval is None:
            events = [asked, {"type": "tool-approval-request", "toolCallId": "c", "approvalId": "p"}]
        else:
            kind = "tool-output-available" if approval["approved"] else "tool-output-denied"
            events = [{"type": kind, "toolCallId": "c", "output": "booked"}]
        return sse({"type": "start"}, *events, {"type": "finish"}, "[DONE]")

    def held(least):
        return {"say": "Book", "expect": {"held": [{"name": "book", "args": {"order": {"$min": least}}}]}}

    configure({"backend": "vercel", "url": serve(answer).url}, granted=["talk", "approve"])
    cases = [
        {"id": "approved", "turns": [held(7), {"approve": "book"}], "overall": {"effects": [BOOK]}},
        {"id": "rejected", "turns": [held(7), {"reject": "book"}], "overall": {"effects": [], "refused": "book"}},
        {"id": "ends early", "turns": [held(8), {"approve": "book"}], "overall": {"effects": [BOOK]}},
    ]
    outcome = gate("run", suite(*cases), "--pass-rate", 1)
    assert outcome.statuses == {"approved": "passed", "rejected": "passed", "ends early": "failed"}
    assert "effects" not in [check["name"] for check in outcome.cases["ends early"]["checks"]]


def test_a_baseline_excuses_a_change_that_was_always_wrong(gate, agent):
    echoing(agent)
    path = suite(
        case("wrong", reply(call("book")), overall={"effects": []}), case("right", reply(), overall={"effects": []})
    )
    assert gate("baseline", path, "--repeat", 5).code == 0
    outcome = gate("run", path)
    assert (outcome.code, outcome.statuses["wrong"]) == (0, "known")
