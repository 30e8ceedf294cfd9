"""The verdict of a run."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from gate.model.result import CASE_STATUSES, EXIT_CODES, CaseResult, Problem, Rating, Run, Verdict
from gate.model.words import counted
from gate.verdict.grade import Grader
from gate.verdict.ignore import report_uses
from gate.verdict.override import still_waived
from gate.verdict.ratings import run_ratings


def decide(evidence: Run, grader: Grader, in_place: bool = False) -> Run:
    """`in_place` replaces the evidence's cases as it goes, so that a large run is not held twice."""
    matched: Counter[int] = Counter()
    cases = evidence.cases if in_place else list(evidence.cases)
    let_through = frozenset(evidence.override.cases if evidence.override else ())
    for position, case in enumerate(cases):
        rules_used: set[int] = set()
        graded = grader.case(case, rules_used)
        cases[position] = still_waived(case, graded, let_through) if let_through else graded
        if rules_used:
            matched.update(rules_used)
    uses = report_uses(grader.ignore, matched, grader.today)
    recorded = {use.rule for use in evidence.ignores if use.state == "applied"}
    ignores = [use for use in evidence.ignores if use.rule in recorded or all(use.rule != new.rule for new in uses)]
    ignores += [use for use in uses if use.rule not in recorded]
    ratings = run_ratings(cases)
    rated = _rated_names(cases, ratings) if grader.thresholds else set()
    unmet = sorted(grader.thresholds.keys() - rated) if cases else []
    errors = list(dict.fromkeys([*evidence.errors, *_misspelt(unmet, rated - grader.thresholds.keys())]))
    notes = [
        *evidence.notes,
        *(f"The threshold for {metric} applied to nothing: no result rates it." for metric in unmet),
        *(f"The metric {name} has no score in some cases: {why}" for name, why in _unscored(cases).items()),
    ]
    return conclude(
        replace(
            evidence, cases=cases, errors=errors, ignores=ignores, ratings=ratings, notes=list(dict.fromkeys(notes))
        )
    )


def conclude(graded: Run) -> Run:
    """Set the counts, verdict, exit code and reason of a run whose cases are graded."""
    statuses = Counter(case.status for case in graded.cases)
    counts: dict[str, int] = {status: statuses[status] for status in CASE_STATUSES}
    verdict, reason = _verdict(graded, counts)
    return replace(graded, counts=counts, verdict=verdict, exit_code=EXIT_CODES[verdict], reason=reason)


def _verdict(run: Run, counts: dict[str, int]) -> tuple[Verdict, str]:
    of_all = f"of {counted(len(run.cases), 'case')}"
    if run.errors:
        return "invalid", "The input cannot be used."
    if run.refusals:
        return "refused", "The policy refused the target, so no message was sent."
    if counts["failed"] or counts["errored"]:
        parts = [f"{counts[status]} {status}" for status in ("failed", "errored") if counts[status]]
        unfinished = ", and the run is unfinished" if counts["pending"] or run.gaps else ""
        return "fail", f"{' and '.join(parts)} {of_all}{unfinished}."
    if run.drops and run.fail_on_drop:
        return "fail", "A rating dropped below its baseline, and --fail-on-drop is set."
    if counts["pending"]:
        return "incomplete", f"The run is unfinished: {counts['pending']} {of_all} pending."
    if run.gaps:
        return "incomplete", "The run is not complete."
    if run.override:
        return "pass", f"An override let this run through: {counts['waived']} {of_all} waived."
    if not any(map(_proves_something, run.cases)):
        return "incomplete", "Nothing was checked: no blocking check passed."
    waived = f", {counts['waived']} waived" if counts["waived"] else ""
    return "pass", f"{counts['passed'] + counts['flaky']} {of_all} passed{waived}, and none failed."


def _rated_names(cases: Sequence[CaseResult], ratings: Sequence[Rating]) -> set[str]:
    metrics = {rating.metric for rating in ratings}
    return metrics.union(*(check.aliases for case in cases for check in case.checks if check.name in metrics))


def _misspelt(unmet: Sequence[str], rated: set[str]) -> Iterator[Problem]:
    """A threshold that applied to nothing may be meant for other results, unless these have a name much like it."""
    by_spelling = {name.lower(): name for name in sorted(rated)}
    for name in unmet:
        from difflib import get_close_matches

        if close := get_close_matches(name.lower(), by_spelling, n=1, cutoff=0.75):
            yield Problem("invalid", f"thresholds: no result rates {name!r}; did you mean {by_spelling[close[0]]!r}?")


def _unscored(cases: Sequence[CaseResult]) -> dict[str, str]:
    """Metrics that were asked for and came back without a score. They do not block, and must not vanish."""
    return {
        check.name: check.message or "no reason was given."
        for case in cases
        for check in case.checks
        if check.kind == "metric" and check.status == "errored" and not check.blocking
    }


def _proves_something(case: CaseResult) -> bool:
    return any(check.status == "passed" and check.blocking for trial in case.attempts for check in trial.checks)
