"""`run-eval` results. Its topic check matches substrings and its action check always fails, so both are redone."""

import re
from typing import Any

from msgspec import UNSET, Struct, field

from gate.jsontext import as_text
from gate.model.result import CaseResult, CheckResult, CheckStatus, Problem, Run, Trial
from gate.model.suite import ReadOptions
from gate.model.transcript import Exchange, Reply
from gate.model.visible import decode_entities
from gate.readers.agentforce.checks import action_names, actions_check, identify, route_check
from gate.readers.agentforce.invocations import steps_of
from gate.readers.agentforce.shared import (
    FINISHED,
    NO_RESULTS,
    empty_reply,
    no_expected_topic,
    set_verdict,
    unresolved_reference,
    value_at,
)

_ID_FROM_A_SPEC = re.compile(r"(.+)_case_\d+")


class _Evaluation(Struct):
    id: str = ""
    type: str | None = None
    compute_status: str | None = None
    score: float | None = None
    is_pass: bool | None = None
    explainability: str | None = None
    error_message: str | None = None
    actual_value: Any = None
    expected_value: Any = None


class _Output(Struct):
    type: str | None = None
    response: Any = UNSET


class _Test(Struct):
    id: str
    status: str | None = None
    outputs: list[_Output] | None = None
    evaluation_results: list[_Evaluation] | None = None
    evaluations: list[_Evaluation] | None = None
    errors: list[Any] | None = None


class _Summary(Struct):
    errors: int = 0


class Results(Struct):
    results: list[_Test] = field(default_factory=list)
    tests: list[_Test] = field(default_factory=list)
    summary: _Summary | None = None


def read(results: Results, file: str, options: ReadOptions) -> Run:
    run = Run()
    trials = [(test.id, _trial(test, options)) for test in (*results.results, *results.tests)]
    for name, trial in trials:
        spec = _ID_FROM_A_SPEC.fullmatch(name)
        suite = spec[1] if spec else "Agentforce evaluation"
        run.cases.append(CaseResult.unjudged(suite, name, [trial], file=file, title=trial.exchanges[0].sent))
    states = (state for test in (*results.results, *results.tests) for state in _states(test.outputs or []))
    versions = (_text_at(state, "sessionContext", "tags", "agent_version_api_name") for state in states)
    run.tested.agent_version = ", ".join(dict.fromkeys(filter(None, versions)))
    run.tested.version_is_read = bool(run.tested.agent_version)
    if results.summary and results.summary.errors and not any(trial.error for _, trial in trials):
        message = f"sf counted {results.summary.errors} errors, and --json does not show them; use --result-format json"
        run.gaps.append(Problem("errors_hidden", message, file))
    return run


def _trial(test: _Test, options: ReadOptions) -> Trial:
    evaluations = test.evaluation_results or test.evaluations or []
    said, reply = _reply(test.outputs or [])
    checks = [_check(evaluation, reply, options) for evaluation in evaluations]
    if reply.steps and options.empty_actions_given and not test.errors:
        # For a case that lists no actions sf adds no evaluator, so the file alone does not say that none may run.
        implied = actions_check([], [step.name for step in reply.steps], options)
        checks += [implied] if implied.status == "failed" and all(check.name != "tools" for check in checks) else []
    errors = [
        as_text(error.get("error_message", error) if isinstance(error, dict) else error) for error in test.errors or ()
    ]
    if (test.status or "").lower() == "failed" and all(evaluation.is_pass is not False for evaluation in evaluations):
        errors.append("sf marked the test failed, and no evaluation shows why")
    if said and (silence := empty_reply(reply)):
        errors.append(silence)
    sent = [_text_at(state, "lastExecution", "userUtterance") for state in _states(test.outputs or [])]
    return Trial(
        checks,
        [Exchange(decode_entities(sent[-1] if sent else ""), reply)],
        "; ".join(errors) or (None if evaluations else NO_RESULTS),
    )


def _states(outputs: list[_Output]) -> list[Any]:
    return [output.response.get("planner_response") for output in outputs if isinstance(output.response, dict)]


def _text_at(data: Any, *keys: str) -> str:
    found = value_at(data, *keys)
    return found if isinstance(found, str) else ""


def _reply(outputs: list[_Output]) -> tuple[bool, Reply]:
    """Whether a reply is shown, and the last one. The state also holds full prompts, which are left behind."""
    said, reply = False, Reply()
    for output in outputs:
        if output.type == "agent.send_message" and isinstance(output.response, str | None):
            said, reply = True, Reply(decode_entities(output.response or ""))
        elif isinstance(output.response, dict) and isinstance(planner := output.response.get("planner_response"), dict):
            execution = planner.get("lastExecution")
            if isinstance(execution, dict):
                reply.route = execution["topic"] if isinstance(execution.get("topic"), str) else None
                reply.steps = steps_of(execution.get("invokedActions"))
    return said, reply


def _check(evaluation: _Evaluation, reply: Reply, options: ReadOptions) -> CheckResult:
    name, kind, aliases = identify(evaluation.type or evaluation.id)
    if not aliases and kind == "assertion":
        name, aliases = evaluation.id or name, (name, name.removeprefix("evaluator."))
    aliases += () if evaluation.id in (name, *aliases) else (evaluation.id,)
    values = (evaluation.expected_value, evaluation.actual_value)
    expected, actual = ("" if value is None else decode_entities(as_text(value)) for value in values)
    check = CheckResult(name, "errored", expected, actual, kind=kind, aliases=aliases)
    if (evaluation.compute_status or "COMPLETED").upper() not in FINISHED:
        check.message = evaluation.error_message or f"the platform left it with status {evaluation.compute_status}"
        return check
    if name in ("route", "tools"):
        redone = _redone(check, evaluation, reply, options)
        redone.aliases = aliases
        return redone
    if unresolved_reference(check):
        return check
    verdicts: dict[bool | None, CheckStatus] = {True: "passed", False: "failed"}
    if evaluation.is_pass is None and evaluation.score is not None and kind == "assertion":
        check.kind = "assertion" if "assertion" in (evaluation.type or "") else "metric"
    if not evaluation.is_pass:
        check.message = decode_entities(evaluation.error_message or evaluation.explainability or "")
    return set_verdict(check, verdicts.get(evaluation.is_pass), evaluation.score)


def _redone(check: CheckResult, evaluation: _Evaluation, reply: Reply, options: ReadOptions) -> CheckResult:
    """The topic or action check as the gate makes it, whatever the platform's verdict."""
    shown = evaluation.actual_value is not None and not unresolved_reference(check)
    if check.name == "route":
        if not check.expected.strip():
            return no_expected_topic(check)
        if shown or reply.route is not None:
            return route_check([check.expected], check.actual if shown else reply.route or "")
    elif shown or reply.steps is not None:
        ran = action_names(evaluation.actual_value) if shown else [step.name for step in reply.steps or ()]
        return actions_check(action_names(evaluation.expected_value), ran, options)
    check.message = check.message or "the results do not show what the agent did"
    return check
