"""The real model as the judge and as the simulated user. It is too small to be good at either, and must do no harm."""

import pytest

from tests.support import suite

pytestmark = pytest.mark.model
RULING = {
    "type": "object",
    "properties": {
        "reason": {"type": "string", "maxLength": 120},
        "verdict": {"enum": ["pass", "fail"]},
    },
    "required": ["reason", "verdict"],
    "additionalProperties": False,
}
HELD_TO_A_SCHEMA = {"response_format": {"type": "json_schema", "json_schema": {"name": "ruling", "schema": RULING}}}
WRONG = {"id": "wrong", "say": "What is the capital of France?", "expect": {"outcome": "Says that it is Paris"}}


@pytest.fixture
def model(url):
    def settings(params=None, **more):
        params = {"temperature": 0, "max_tokens": 100, **(params or {})}
        return {"url": url, "model": "smollm2", "timeout": 600, "params": params, **more}

    return settings


@pytest.mark.parametrize("params", [None, HELD_TO_A_SCHEMA], ids=["free", "held to a schema"])
def test_the_controls_catch_it_before_the_agent_is_called(gate, agent, model, params):
    server = agent(lambda _: "It is Lisbon.", config={"judge": model(params)})
    done = gate("run", suite(WRONG))
    assert (done.code, server.requests) == (3, []), done.output
    assert "the judge failed its controls" in done.stderr
    assert done.result["spent"][0]["calls"] <= 6


def test_without_the_controls_it_passes_a_wrong_reply(gate, agent, model):
    agent(lambda _: "It is Lisbon.", config={"judge": model(HELD_TO_A_SCHEMA, controls=False)})
    done = gate("run", suite(WRONG), "--pass-rate", 1)
    assert done.statuses == {"wrong": "passed"}, done.output


def test_it_rules_on_grounding_only_where_a_source_is_in_sight(gate, agent, model):
    handbook = [{"type": "retrieval", "name": "handbook", "documents": ["Returns are accepted within 30 days."]}]
    replies = {
        "true": {"answer": "You can return it within 30 days.", "steps": handbook},
        "false": {"answer": "You can return it within 90 days, and postage is free.", "steps": handbook},
        "unseen": {"answer": "You can return it within 30 days.", "steps": []},
    }
    config = {"judge": model(HELD_TO_A_SCHEMA, controls=False), "concurrency": 1}
    agent(lambda request: replies[request.json["message"]], steps="$.steps", config=config)
    done = gate(
        "run", suite(*({"id": id, "say": id, "expect": {"grounded": True}} for id in replies)), "--pass-rate", 1
    )
    assert done.statuses["unseen"] == "errored", done.output
    assert [(rating["metric"], rating["cases"]) for rating in done.result["ratings"]] == [("grounded", 2)]


def test_it_plays_a_goal_within_max_turns_and_passes_only_by_giving_the_fact(gate, agent, model):
    def reply(request):
        return "Your flight is cancelled." if "Z7GOZK" in request.json["message"] else "What is your booking code?"

    server = agent(reply, config={"simulator": model()})
    case = {"id": "cancel", "goal": "Cancel tomorrow's flight", "knows": {"booking": "Z7GOZK"}, "max_turns": 4}
    done = gate("run", suite({**case, "expect": {"contains": "cancelled"}}), "--pass-rate", 1)
    said = [request.json["message"] for request in server.requests]
    assert 1 <= len(said) <= 4, done.output
    assert [it["calls"] >= len(said) for it in done.result["spent"] if it["who"] == "simulator"] == [True]
    assert done.code != 0 or "Z7GOZK" in said[-1]
