"""The gate's own `junit.xml`, which carries enough to give the verdict of the run that wrote it."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from gate.errors import Invalid
from gate.jsontext import parse_json
from gate.model.junit import (
    FAULT_LINE,
    GATE_SUITE,
    PROVED_PROPERTY,
    RECORD_PROPERTY,
    TRIALS_LINE,
    VERDICT_CASE,
    TrialsRecord,
)
from gate.model.result import CaseResult, CheckResult, Run, Trial
from gate.readers.junit import PASSED, number
from gate.readers.own import own_record, verified
from gate.readers.rows import rating, row, seconds, typed
from gate.readers.text_budget import TextBudget
from gate.xmltext import Node

_FAULT_LINES = re.compile("^" + FAULT_LINE.format(status="(failed|errored)", name="(.*)") + "$", re.MULTILINE)
_TRIALS = re.compile(f"^{re.escape(TRIALS_LINE)}(.*)", re.MULTILINE)


class OwnJunitReader:
    def __init__(self, properties: Node, file: str, budget: TextBudget) -> None:
        values = {item.get("name"): item.get("value", "") for item in properties}
        try:
            self._run = own_record(parse_json(values[RECORD_PROPERTY]), file)
        except ValueError as error:
            raise Invalid(f"its property {RECORD_PROPERTY} is damaged: {error}", file=file) from None
        self._file = file
        self._budget = budget
        proved = values.get(PROVED_PROPERTY) == "true"
        self._passed = PASSED if proved else (CheckResult("test", "passed", blocking=False),)

    @staticmethod
    def recognises(node: Node, parents: Sequence[Node]) -> bool:
        """Whether these are the properties that open a file of ours."""
        ours = node.tag == "properties" and len(parents) == 2 and parents[0].get("name") == GATE_SUITE
        return ours and any(item.get("name") == RECORD_PROPERTY for item in node)

    def take(self, node: Node, parents: Sequence[Node]) -> bool:
        if node.tag == "testcase":
            suite, name = node.get("classname", ""), node.get("name", "")
            if node.find(f"error[@type='{VERDICT_CASE}']") is None or suite != GATE_SUITE:
                self._run.cases.append(self._with_its_trials(self._case(node, suite, name), node))
        return node.tag in ("testcase", "testsuite")

    def finish(self, pass_rate: float | None) -> Run:
        """The run that was read. It keeps the rule that it ran under, whatever `pass_rate` says."""
        return verified(self._run, self._file)

    def _with_its_trials(self, case: CaseResult, node: Node) -> CaseResult:
        """A case that was held to a baseline, with as many trials as it had. Those that failed are all alike."""
        written = _TRIALS.search(node.findtext("system-out") or "")
        if not written:
            return case
        try:
            record = typed(parse_json(written[1]), TrialsRecord, "a result of the gate", self._file)
        except ValueError:
            raise Invalid("the record of a case's trials is damaged", file=self._file, line=node.line) from None
        shown = next(iter(case.attempts), Trial())
        waived = [check for check in shown.checks if check.status == "waived"]
        has_fault = shown.error or any(check.status == "failed" for check in shown.checks)
        failed = shown if has_fault else Trial([CheckResult("failure", "failed", message=case.note)])
        trials = []
        for position, (passed, scores) in enumerate(record.trials, 1):
            trial = Trial([*waived, *self._passed]) if passed else failed
            rated = [check for metric, each in scores.items() for score in each for check in rating(metric, score)]
            trials.append(replace(trial, checks=[*trial.checks, *rated], number=position))
        case = replace(case, attempts=trials, rule=record.rule, mark=record.mark, before=record.before, skip=None)
        if waived and not all(passed for passed, _ in record.trials):
            case.status = "waived"
        return case

    def _case(self, node: Node, suite: str, name: str) -> CaseResult:
        trial = Trial(self._passed, seconds=seconds(number(node.get("time"))))
        case = row(suite, name, trial, file=self._file, line=node.line)
        remarks = node.findtext("system-out") or ""
        if (fault := node.find("error")) is not None:
            trial.checks, trial.error = (), self._budget.message(fault.text or fault.get("message", ""))
        elif (fault := node.find("failure")) is not None:
            first = fault.get("type", "failure")
            message = fault.get("message", "").removeprefix(f"{first}: ")
            trial.checks = [
                CheckResult(
                    first, "failed", actual=self._budget.detail(fault.text or ""), message=self._budget.message(message)
                ),
                *(CheckResult(check, status) for status, check in _FAULT_LINES.findall(remarks)),
            ]
        elif (skipped := node.find("skipped")) is not None:
            status, _, why = self._budget.message(skipped.get("message", "")).partition(": ")
            if status == "waived":
                check, _, message = why.partition(": ")
                trial.checks = [CheckResult(check, "waived", message=message, blocking=False), *self._passed]
            else:
                case.attempts, case.note, case.skip = (), why, None if status == "pending" else why
        elif remarks.startswith("flaky: "):
            retried = Trial(error=self._budget.message(remarks).partition("\n")[0])
            return row(suite, name, trial, [retried], file=self._file, line=node.line)
        return case
