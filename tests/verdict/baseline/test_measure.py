"""What a baseline keeps of a case's trials."""

from gate.model.baseline import Measured
from gate.model.result import CheckResult, Rule, Trial
from gate.verdict.baseline.measure import first_trials, is_about_leaks, mean_of, measured
from tests.verdict.records import played


def test_each_trial_gives_one_score_a_metric_and_only_answered_ones_a_cost():
    def rated(score, status="passed"):
        return CheckResult("outcome", status, score=score)

    trials = [
        Trial([rated(1), rated(0), rated(0), rated(None)], status="passed", tokens=10, seconds=1),
        Trial([rated(0.5), rated(1, "ignored"), rated(1, "errored")], status="failed", tokens=20),
        Trial(status="passed", tokens=60),
        Trial(error="HTTP 500", status="errored", tokens=900, seconds=120),
    ]
    assert measured(trials) == Measured(2, 4, {"outcome": [0.333, 0.5]}, 30, 0.333)
    assert (measured(trials[3:]), mean_of([])) == (Measured(0, 1), 0)


def test_trials_that_followed_a_failure_are_not_among_the_first():
    rules = Rule(2, limit=7), Rule(3, 1, retries=2)
    assert [[trial.number for trial in first_trials(played("a", "0011", rule=rule))] for rule in rules] == [[1, 2], [1]]


def test_a_case_is_about_leaks_if_any_trial_looked_for_one():
    assert [is_about_leaks(played("a", trials)) for trials in ("1L", "1N")] == [True, False]
