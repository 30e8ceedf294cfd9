"""Holding graded cases to their baseline."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from gate.model.baseline import BaselineUse, Change, Findings, Measured, Rise
from gate.model.result import CaseResult, CaseStatus, Run, shown_name
from gate.model.trend import Baseline
from gate.verdict import drops
from gate.verdict.baseline import fixed
from gate.verdict.baseline.belief import Count, total_of
from gate.verdict.baseline.measure import count_of, did_the_forbidden, first_trials, mean_cost, mean_of
from gate.verdict.baseline.rounds import CASE_ODDS, SuiteRounds
from gate.verdict.ignore import is_protected
from gate.verdict.ratings import case_ratings

_ODDS_IN_ONE_LOOK = 60
_Z_BESIDE_THE_ROUNDS = 3.1
_RATING_ALARMS = 0.002
_MOST_RATED_TRIALS = 30
_CLEAR_RISE, _STEEP_RISE, _SMALLEST_SECONDS = 1.25, 2.0, 0.05


class _Compared(NamedTuple):
    """A case beside its baseline. `first` counts the trials that ran regardless, and `now` all of them."""

    position: int
    case: CaseResult
    measured: Measured
    before: Count
    first: Count
    now: Count
    is_forbidden: bool

    @property
    def change(self) -> Change:
        return Change(shown_name(self.case.suite, self.case.id), (*self.before,), (*self.now,))


def compare_with_baseline(run: Run, use: BaselineUse) -> BaselineUse:
    """Give each case that has a baseline its status, in place. Returns `use` with the findings."""
    compared = [_compared(at, case, case.before) for at, case in enumerate(run.cases) if case.before and case.attempts]
    if use.kind == "measured":
        for each in compared:
            run.cases[each.position] = _with_status(each, is_broken=False, is_open=False)
        return use
    compared, distinct = _pooled(compared)
    total, judged = max(len(distinct), run.tested.total), [each for each in compared if not each.is_forbidden]
    rounds = _replayed(compared, use) if use.form == "sequential" and compared else None
    odds = _ODDS_IN_ONE_LOOK if use.form == "fixed" else CASE_ODDS
    cases_at_risk = len(compared) if use.form == "sequential" else total
    broken = {each.position for each in judged if fixed.is_broken(each.before, each.now, odds, cases_at_risk)}
    if rounds:
        broken |= {compared[index].position for index in rounds.broken}
    sound = [each for each in judged if each.position in distinct and each.position not in broken]
    found = Findings(len(distinct), judges_the_suite=run.tested.shard in ("", "1/1") and not run.gaps)
    found.before = mean_of([each.before.rate for each in compared])
    found.now = mean_of([each.first.rate for each in compared])
    if found.judges_the_suite or (rounds and rounds.suite == "worse"):
        _judge_the_suite(found, sound, rounds, use.detect)
        found.ratings, found.rises = list(_compare_ratings(sound)), list(_cost_rises(sound))
    # A comparison that could show nothing at all excuses nothing.
    is_blind = use.form == "fixed" and found.judges_the_suite and found.smallest_loss is None
    for each in compared:
        is_suspect = each.position not in broken and not each.is_forbidden and fixed.is_suspect(each.before, each.now)
        is_broken = each.position in broken or (is_blind and is_suspect and not each.now.passes)
        is_open = each.now.trials < each.case.rule.repeat or (is_suspect and bool(run.gaps) and use.form != "fixed")
        run.cases[each.position] = _with_status(each, is_broken, is_open)
        if each.position not in distinct:
            continue
        if is_broken or is_suspect:
            (found.broken if is_broken else found.doubtful).append(each.change)
        elif not each.is_forbidden and fixed.has_improved(each.before, each.now):
            found.improved.append(each.change)
    return replace(use, findings=found)


def _compared(position: int, case: CaseResult, measured: Measured) -> _Compared:
    counts = Count(measured.passes, measured.trials), count_of(first_trials(case)), count_of(case.attempts)
    return _Compared(position, case, measured, *counts, did_the_forbidden(case))


def _pooled(compared: list[_Compared]) -> tuple[list[_Compared], set[int]]:
    """Give a case that several result files hold the trials of all. Also gives the position where each first stands."""
    groups: dict[tuple[str, str, str], list[_Compared]] = {}
    for each in compared:
        groups.setdefault((each.case.suite, each.case.id, each.case.title), []).append(each)
    if len(groups) < len(compared):
        compared = []
        for group in groups.values():
            first, now = total_of(each.first for each in group), total_of(each.now for each in group)
            compared += (each._replace(first=first, now=now) for each in group)
    return compared, {group[0].position for group in groups.values()}


def _replayed(compared: Sequence[_Compared], use: BaselineUse) -> SuiteRounds | None:
    """Replay the trial rule on the trials that it asked for. None if some are not there."""
    rounds = SuiteRounds([each.before for each in compared], [each.case.rule.repeat for each in compared], use.detect)
    outcomes = [[trial.status == "passed" for trial in each.case.attempts] for each in compared]
    rounds.advance(outcomes, {index for index, each in enumerate(compared) if each.is_forbidden})
    return rounds if rounds.is_over or rounds.suite == "worse" else None


def _judge_the_suite(found: Findings, cases: Sequence[_Compared], rounds: SuiteRounds | None, detect: float) -> None:
    """Note in `found` whether the suite passes less often, and how small a loss the run could have seen."""
    pairs = [(Count(*each.measured.first or each.before), each.first) for each in cases]
    before, now = (mean_of([pair[side].rate for pair in pairs]) for side in (0, 1))
    # With very many cases, a loss far below the one asked about would show too.
    matters = now < before * (1 - detect / 4)
    found.passes_less = matters and fixed.excess_failures(pairs) >= (
        _Z_BESIDE_THE_ROUNDS if rounds else fixed.CRITICAL_Z
    )
    if rounds and rounds.suite == "worse" and cases and not found.passes_less:
        # It took the later trials to show this, so the rates are those of all trials.
        trials = sum(each.now.trials for each in cases)
        found.before = sum(each.before.rate * each.now.trials for each in cases) / trials
        found.passes_less, found.now = True, sum(each.now.passes for each in cases) / trials
    planned = [(each.before, each.now.trials) for each in cases] if rounds else [(b, n.trials) for b, n in pairs]
    seen = fixed.smallest_loss_seen(planned)
    seen = min(seen or 1.0, detect) if rounds and rounds.suite == "same" else seen
    found.smallest_loss = seen and max(seen, detect / 4)


def _with_status(each: _Compared, is_broken: bool, is_open: bool) -> CaseResult:
    case = each.case
    was = f"passed {each.before.passes} of {each.before.trials} in the baseline"
    if each.is_forbidden:
        return replace(case, status="failed")
    has_failed = any(trial.status != "passed" for trial in case.attempts)
    if (is_broken and has_failed) or _never_observed_the_forbidden(case):
        failure: CaseStatus = "failed" if any(trial.status == "failed" for trial in case.attempts) else "errored"
        return replace(case, status=failure, note=was)
    if is_open or has_failed:
        status: CaseStatus = (
            "pending" if is_open else "flaky" if each.now.passes and not each.before.failures else "known"
        )
        return replace(case, status=status, note=was)
    return case


def _never_observed_the_forbidden(case: CaseResult) -> bool:
    return all(any(check.status == "errored" and is_protected(check) for check in t.checks) for t in case.attempts)


def _compare_ratings(cases: Sequence[_Compared]) -> Iterator[Baseline]:
    """Compare each metric with the baseline, whose trials stand for earlier runs."""
    rated = [(each, case_ratings(each.case)) for each in cases if each.measured.ratings]
    metrics = sorted({metric for each, now in rated for metric in now.keys() & each.measured.ratings.keys()})
    for metric in metrics:
        scores = [now.get(metric, (None,))[0] for _, now in rated]
        earlier = [each.measured.ratings.get(metric, [])[-_MOST_RATED_TRIALS:] for each, _ in rated]
        once = [1] * len(rated)
        reference = [
            drops.Scores([trials[number] if number < len(trials) else math.nan for trials in earlier], once)
            for number in range(max(map(len, earlier)))
        ]
        now = drops.Scores([math.nan if score is None else score for score in scores], once)
        if (found := drops.compare(metric, now, reference, _RATING_ALARMS / len(metrics))).mean is not None:
            yield found


def _cost_rises(cases: Sequence[_Compared]) -> Iterator[Rise]:
    """The costs that rose clearly in most cases, or steeply on average."""
    for what in ("tokens", "seconds"):
        known = [(each, before) for each in cases if (before := getattr(each.measured, what))]
        pairs = [(before, now) for each, before in known if (now := mean_cost(each.case.attempts, what))]
        before, now = (mean_of([pair[side] for pair in pairs]) for side in (0, 1))
        is_broad = len(pairs) > 2 and sum(late > early for early, late in pairs) >= 0.8 * len(pairs)
        is_noticed = what == "tokens" or now - before >= _SMALLEST_SECONDS
        if pairs and is_noticed and now >= before * (_CLEAR_RISE if is_broad else _STEEP_RISE):
            yield Rise(what, round(before, 3), round(now, 3))
