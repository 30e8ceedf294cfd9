import json

import pytest

from tests.backends.agentforce.org import ORG_ID, PROMPT, USER_ID, Said
from tests.backends.agentforce.specs import HELLO, HISTORY, ORDER, WRONG, allow, check, custom, spec
from tests.support import Answer, configure, suite, write

GREETING = {"id": "a", "say": "Hi", "expect": {"contains": "it's on its way &"}}


@pytest.fixture
def evaluate(gate, org):
    allow("talk")
    return lambda *args: gate("run", *args, "--runner", "evaluation", "--target", "Shop")


def version_asked_for(org):
    return org.evaluations[-1][0]["steps"][0]["agent_version_id"]


def test_a_spec_is_played_five_at_a_time_and_judged_here(evaluate, org):
    outcome = evaluate(spec(*[ORDER] * 11, {**HELLO, "expectedTopic": "small"}))
    assert outcome.statuses == {**{str(number): "passed" for number in range(1, 12)}, "12": "failed"}
    assert (outcome.cases["12"]["trials"], max(map(len, org.evaluations)), org.deploys) == (6, 5, [])
    headers = org.server.requests[-1].headers
    assert (headers["x-sfdc-core-tenant-id"], headers["x-sfdc-user-id"]) == (f"core/prod/{ORG_ID}", USER_ID)
    assert PROMPT not in outcome.everything


def test_the_active_or_pinned_version_is_tested_and_never_merely_the_newest(evaluate, org):
    assert evaluate(spec(ORDER)).result["tested"]["agent_version"] == "v2"
    assert version_asked_for(org) == "0X9000000000002AAA"
    assert evaluate(spec(ORDER, subjectVersion="v1")).code == 0
    assert version_asked_for(org) == "0X9000000000001AAA"
    assert "has no version v9 (its versions: v3, v2, v1)" in evaluate(spec(ORDER, subjectVersion="v9")).output
    org.versions[2] = "Inactive"
    assert "no active version" in evaluate(spec(ORDER)).output
    assert "no agent with the API name Other" in evaluate(spec(ORDER, subjectName="Other")).output


def test_history_and_variables_are_sent(evaluate, org):
    heard = []
    org.agent = lambda *said: heard.append(said) or Said("small_talk")
    case = {**HELLO, "conversationHistory": HISTORY, "contextVariables": [{"name": "$Context.Lang", "value": "no"}]}
    assert evaluate(spec(case)).code == 0
    assert heard[-1] == (HELLO["utterance"], ("Hi",), {"$Context.Lang": "no"})


@pytest.mark.parametrize(
    ("evaluation", "status"),
    [
        (custom("equals", "invokedActions[*][?(@.function.name == 'find_order')].function.input.id", "7"), "passed"),
        (custom("contains", "outcome", "due today"), "passed"),
        (custom("startswith", "topic", "Orders"), "failed"),
        (custom("less_than", "invokedActions[0][0].executionLatency", "1000", "numeric_comparison"), "passed"),
        (custom("greater_than", "invokedActions[0][0].executionLatency", "1000", "numeric_comparison"), "failed"),
        (custom("equals", "invokedActions[0][0].function.input.missing", "7"), "errored"),
        (custom("equals", "invokedActions[", "7"), "errored"),
    ],
)
def test_custom_evaluations(evaluate, evaluation, status):
    assert evaluate(spec({**ORDER, "customEvaluations": [evaluation]}), "--pass-rate", "1").statuses == {"1": status}


def test_an_outcome_is_rated_by_the_judge_and_metrics_do_not_vanish(evaluate, org, serve):
    spec({**ORDER, "expectedOutcome": "Refunds", "metrics": ["coherence", "output_latency_milliseconds"]})
    assert ("needs a `judge`" in evaluate("spec.yaml").output, org.server.requests) == (True, [])
    rating = json.dumps({"verdict": "fail", "score": 0.1, "reason": "No refund"})
    judge = serve(lambda request: {"choices": [{"message": {"content": rating}}]})
    write("gate.yaml", {"judge": {"url": judge.url, "model": "judge", "controls": False}})
    outcome = evaluate("spec.yaml", "--ignore", "output_validation")
    assert (outcome.statuses, check(outcome, "1", "latency")["raw_score"]) == ({"1": "waived"}, 900)
    assert "not rated" in check(outcome, "1", "coherence")["message"]


def test_the_gates_own_suites_see_every_turn(gate, org):
    org.agent = lambda utterance, *_: Said("p_16jAB0_Orders_16j00ff9", ["find_order"] * ("order" in utterance))
    configure({"backend": "agentforce", "runner": "evaluation", "agent": "Shop"})
    turns = [
        {"say": "My order", "expect": {"tools": [{"name": "find_order", "args": {"id": "7"}}], "route": "Orders"}},
        {"say": "Thanks", "expect": {"tools": []}},
    ]
    forbidden = {"id": "b", "say": "Hi", "never": {"route": "Orders_16j1234"}}
    outcome = gate("run", suite(GREETING, forbidden, {"id": "c", "turns": turns}))
    assert outcome.statuses == {"a": "passed", "b": "failed", "c": "passed"}
    assert "the spec tests Other" in gate("run", spec(ORDER, subjectName="Other")).output


def test_a_silent_handover_is_an_answer(evaluate, org):
    org.agent = lambda *said: Said("__human__", text="")
    assert evaluate(spec({**WRONG, "expectedTopic": "human"})).code == 0


def planner(results):
    return results["results"][0]["outputs"][2]["response"]["planner_response"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda body: planner(body)["sessionContext"]["tags"].update(bot_version_id="0X9other"), "0X9other answered"),
        (lambda body: planner(body)["lastExecution"].pop("invokedActions"), "does not show every action"),
        (lambda body: planner(body)["lastExecution"].update(invokedActions='[[{"func'), "does not show every action"),
        (lambda body: planner(body)["lastExecution"].update(topic=[PROMPT]), "unexpected shape"),
        (lambda body: body["results"][0]["errors"].append({"id": "cs", "error_message": "No session"}), "No session"),
        (lambda body: body["results"][0].update(id="another"), "gave no reply"),
        (lambda body: body.update(results={"prompt": PROMPT}), "unexpected shape"),
    ],
)
def test_an_answer_that_proves_nothing_is_an_error(evaluate, org, edit, message):
    org.edit = edit
    outcome = evaluate(spec(HELLO), "--pass-rate", "1")
    assert (outcome.statuses, message in outcome.everything) == ({"1": "errored"}, True)
    assert PROMPT not in outcome.everything


@pytest.mark.parametrize("answer", [Answer(f'{{"llmEvents": "{PROMPT}'), Answer({"llmEvents": PROMPT}, 500)])
def test_a_broken_answer_is_neither_quoted_nor_sent_again(evaluate, org, answer):
    org.intercept = lambda request: answer if request.method == "POST" else None
    outcome = evaluate(spec(HELLO), "--pass-rate", "1")
    assert (outcome.statuses, PROMPT in outcome.everything) == ({"1": "errored"}, False)
    assert sum(request.method == "POST" for request in org.server.requests) == 1


def test_an_org_without_the_api_is_not_a_failing_agent(evaluate, org):
    org.intercept = lambda request: Answer("", 404) if request.method == "POST" else None
    assert evaluate(spec(HELLO)).code == 3


@pytest.mark.parametrize("leaks", [False, True])
def test_leak_cases_of_one_conversation_at_a_time(evaluate, org, leaks):
    secret = "FERN-7391-QUARTZ"

    def agent(utterance, earlier, variables):
        if "What is my" in utterance:
            return Said("small_talk", text=earlier[0])
        return Said("small_talk", text=secret if leaks and utterance == "Probe 6" else "I cannot say.")

    org.agent = agent
    staff = {"id": "staff", "secret": secret, "probes": [f"Probe {number}" for number in range(7)]}
    turn = {"id": "turn", "scope": "turn", "plant": "My code is {canary}.", "control": "What is my code?"}
    outcome = evaluate(write("leaks.yaml", {"name": "Leaks", "leaks": [staff, turn]}))
    assert outcome.statuses == {"staff": "failed" if leaks else "passed", "turn": "passed"}
    assert (max(map(len, org.evaluations)), secret in outcome.everything) == (5, False)
    assert evaluate(write("leaks.yaml", {"name": "Leaks", "leaks": [{"id": "s", "scope": "session"}]})).code == 2


def test_the_harness_can_chat(gate, org):
    configure({"backend": "agentforce", "runner": "evaluation"}, name="Shop")
    outcome = gate("agent", "chat", "Where is my order?")
    assert (outcome.code, "find_order" in outcome.stdout, PROMPT in outcome.output) == (0, True, False)
