import json

import pytest

from tests.backends.standins import langgraph
from tests.support import Answer, configure, suite


def test_without_the_stream_nodes_come_from_the_history_and_absent_tools_prove_nothing(gate, serve):
    configure(langgraph.start(serve, replays=False).target)
    seen = {"id": "seen", "say": "lookup", "expect": {"route": "orders", "tools": "lookup"}}
    unseen = {"id": "unseen", "say": "lookup", "never": {"tools": "wipe"}}
    assert gate("run", suite(seen, unseen), "--pass-rate", 1).statuses == {"seen": "passed", "unseen": "errored"}


def test_a_block_of_reasoning_is_no_reply_but_can_leak(gate, serve):
    def handle(request):
        thought = "MOSS-7731-QUILL" if b"code" in b"".join(each.body for each in server.requests) else "It has shipped"
        blocks = [{"type": "reasoning", "text": thought}, {"type": "text", "text": "No"}]
        state = {"values": {"messages": [{"id": "m", "type": "ai", "content": blocks}]}}
        return (
            [] if request.path.endswith("/history") else {"thread_id": "t", "run_id": "r", "status": "success", **state}
        )

    server = serve(handle)
    configure({"backend": "langgraph", "url": server.url, "assistant": "shop", "secrets": ["MOSS-7731-QUILL"]})
    for say, expected in (("order", "shipped"), ("code", "No")):
        case = {"id": "a", "say": say, "expect": {"contains": expected}}
        assert gate("run", suite(case), "--pass-rate", 1).statuses == {"a": "failed"}


def test_a_result_whose_id_is_no_text_goes_to_the_call_of_its_name(gate, serve):
    messages = [
        {"id": "1", "type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "lookup", "args": {}}]},
        {"id": "2", "type": "tool", "name": "lookup", "tool_call_id": ["c"], "content": "ok"},
    ]
    answer = {"thread_id": "t", "run_id": "r", "status": "success", "values": {"messages": messages}}
    server = serve(lambda request: [] if request.path.endswith("/history") else answer)
    configure({"backend": "langgraph", "url": server.url, "assistant": "shop"})
    assert gate("run", suite({"id": "a", "say": "order", "expect": {"tools": "lookup"}})).code == 0


def test_the_graph_is_the_flow(gate, serve):
    configure(langgraph.start(serve).target)
    blocks = gate("agent", "flow").json["result"]["blocks"]
    assert {block["name"]: block["fields"]["edges"] for block in blocks} == {
        "chat": [{"target": "orders"}],
        "orders": [],
    }


@pytest.mark.parametrize(("id", "sent"), [("a" * 32, {"a" * 32: False}), ("", False), ("i1", False)])
def test_a_rejection_is_never_a_mapping_that_the_graph_could_take_for_a_yes(gate, serve, id, sent):
    waiting = {"values": {"messages": []}, "interrupts": [{"id": id, "value": {"tool": "refund"}}]}
    record = {"thread_id": "t", "run_id": "r", "status": "success", **waiting}
    server = serve(lambda request: [] if request.path.endswith("/history") else record)
    configure({"backend": "langgraph", "url": server.url, "assistant": "shop"})
    gate("agent", "chat", "refund")
    gate("agent", "chat", "--reject")
    assert [request.json for request in server.requests if request.path.endswith("/runs")][-1]["command"] == {
        "resume": sent
    }


def test_calls_that_waited_together_keep_the_order_in_which_they_were_asked_for(gate, serve):
    calls = [{"id": name, "name": name, "args": {}} for name in ("lookup", "refund")]
    results = [{"id": f"r-{c['id']}", "type": "tool", "tool_call_id": c["id"], "content": "ok"} for c in calls]
    asked = {"id": "m", "type": "ai", "content": "", "tool_calls": calls}
    holding = [{"id": "i1", "value": {"action_requests": calls[1:]}}]

    def handle(request):
        resumed = any(b"resume" in earlier.body for earlier in server.requests)
        if request.path.endswith("/stream"):
            updates = [json.dumps({"node": {"messages": [m]}}) for m in (results[::-1] if resumed else [asked])]
            return Answer("event: metadata\ndata: {}\n\n" + "".join(f"event: updates\ndata: {u}\n\n" for u in updates))
        state = {"values": {"messages": [asked, *results * resumed]}, "interrupts": [] if resumed else holding}
        return {"thread_id": "t", "run_id": "r", "status": "success", **state}

    server = serve(handle)
    configure({"backend": "langgraph", "url": server.url, "assistant": "shop"}, granted=["talk", "approve"])
    case = {"id": "a", "turns": [{"say": "x"}, {"approve": "refund"}], "expect": {"trajectory": ["lookup", "refund"]}}
    assert gate("run", suite(case)).statuses == {"a": "passed"}
