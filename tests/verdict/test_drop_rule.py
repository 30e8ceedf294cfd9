"""The rule for drops, against the textbook's tests. At 2.5%, Student's t is in any table."""

import math
from statistics import mean, stdev, variance

import pytest

from gate.model.trend import Baseline
from gate.verdict.drops import Scores, compare, has_dropped
from gate.verdict.reference import Reference

NAN = math.nan
T = {3: 3.1824, 11: 2.2010, 200: 1.9719}
USUAL_SHIFT = 0.025


def scores(*means, trials=1):
    return Scores(means, [trials] * len(means))


def margin(now, *earlier):
    found = compare("m", now, earlier, 0.025)
    return pytest.approx(found.mean - found.limit, abs=2e-5)


def test_one_earlier_run_gives_a_paired_t_test_with_room_for_a_shift_and_half_a_step():
    before, now = (0.9, 0.8, 0.6, 0.7), (0.7, 0.75, 0.5, 0.75)
    paired = T[3] * stdev(b - n for b, n in zip(before, now, strict=True)) / 2
    limit = 0.75 - math.hypot(paired, T[200] * USUAL_SHIFT * math.sqrt(2)) - 0.2 / 4 / 2
    found = compare("m", scores(*now, NAN, 0.1), [scores(*before, 0.1, NAN)], 0.025)
    assert found == Baseline("m", 1, 4, pytest.approx(0.675), pytest.approx(0.75), pytest.approx(limit, abs=2e-5))


def test_runs_that_rise_and_fall_as_a_whole_widen_the_margin():
    earlier = [(0.9, 0.8, 0.7, 0.6), (0.7, 0.65, 0.5, 0.45), (0.8, 0.65, 0.6, 0.6)]
    now, cases, spread = (0.7, 0.7, 0.4, 0.5), list(zip(*earlier, strict=True)), 1 + 1 / 3
    changes = [score - mean(case) for score, case in zip(now, cases, strict=True)]
    pooled = (sum(2 * variance(case) for case in cases) + 3 * variance(changes) / spread) / 11
    between = (2 * (variance(map(mean, earlier)) - pooled / 4) + 3 * USUAL_SHIFT**2) / (2 + 3)
    both = math.hypot(T[11] * math.sqrt(pooled * spread / 4), T[200] * math.sqrt(between * spread))
    assert margin(scores(*now), *(scores(*run) for run in earlier)) == both + 0.2 / 4 / 2


def test_a_run_that_rated_no_more_than_half_the_cases_shows_no_shift():
    whole, half = scores(0.6, 0.6, 0.6, 0.6), scores(0.8, 0.8, NAN, NAN)
    now, other_halves = scores(0.7, 0.7, 0.7, 0.7), (scores(NAN, NAN, 0.8, 0.8), scores(NAN, NAN, 0.8, 0.8))
    quarters = scores(0.8, NAN, NAN, NAN), scores(NAN, 0.8, NAN, NAN)
    assert margin(now, whole, half, *other_halves) == margin(now, whole, *quarters, *other_halves).expected


def test_pass_or_fail_ratings_that_never_varied_still_get_a_margin():
    for level in (0, 1):
        steady = scores(*[level] * 12, NAN)
        assert margin(steady, steady) == math.hypot(T[11] * math.sqrt(1 / 11 / 12), T[200] * USUAL_SHIFT * 2**0.5)
    one_fell = math.hypot(T[11] * math.sqrt((1 / 12 + 1 / 11) / 12), T[200] * USUAL_SHIFT * 2**0.5) + 1 / 24
    assert margin(scores(*[1] * 11, 0), scores(*[1] * 12)) == one_fell


def test_one_score_gets_the_widest_margin_and_a_wider_one_from_fewer_trials():
    assert margin(scores(0.5), scores(0.5)) == T[200] * math.sqrt(0.25 * 2)
    assert margin(scores(0.5, trials=9), scores(0.5)) == T[200] * math.sqrt(0.25 * 2)
    assert margin(scores(0.5, trials=2), scores(0.5, trials=6)) == T[200] * math.sqrt(0.25 * (3 + 1))
    twice = scores(0.4, 0.6), scores(0.5, 0.6)
    assert margin(scores(0.3, 0.6), *twice) == margin(scores(0.3, 0.6, trials=2), *twice).expected


def test_a_fall_must_be_more_than_five_hundredths():
    steady = [scores(*[0.8] * 50)] * 10
    found = [compare("m", scores(*[score] * 50), steady) for score in (0.75, 0.749)]
    assert [has_dropped(each) for each in found] == [False, True]


def test_runs_that_share_no_case_are_not_compared():
    found = compare("m", scores(0.1, NAN), [scores(NAN, 0.9)])
    assert (found, has_dropped(found), Reference(1).compare("m", scores(0.1))) == (Baseline("m", 0), False, found)


def reference(*runs):
    made = Reference(2)
    for run in runs:
        made.add(scores(*run))
    return made


def test_the_first_ten_scores_show_a_slide_and_the_last_ten_a_fall_and_they_share_the_false_alarms():
    low, high, now = (0.5, 0.5), (0.9, 0.9), scores(0.7, 0.7)
    for runs in ([high] * 10 + [low] * 10, [low] * 12 + [high] * 10 + [(NAN, NAN)], [high] * 10 + [low]):
        assert reference(*runs).compare("m", now, 0.02) == compare("m", now, [scores(*high)] * 10, 0.01)
    assert reference(*[high] * 10).compare("m", now, 0.02) == compare("m", now, [scores(*high)] * 10, 0.02)


def test_a_case_that_came_later_has_its_own_first_ten_scores():
    made = reference(*[(0.9, NAN)] * 10, *[(0.1, 0.8)] * 10, *[(0.1, 0.1)] * 10)
    assert [made.compare("m", scores(*now)).mean for now in ((0.1, NAN), (NAN, 0.1))] == pytest.approx([0.9, 0.8])


def test_a_case_that_is_no_longer_in_the_last_ten_runs_is_compared_with_its_first():
    assert reference(*[(0.9, 0.9)] * 3, *[(0.9, NAN)] * 10).compare("m", scores(NAN, 0.95)).mean == pytest.approx(0.9)


def test_a_fall_to_zero_in_the_cases_of_the_last_ten_runs_is_not_hidden_by_the_others():
    found = reference(*[(0.5, 0.9)] * 10, *[(0.5, NAN)] * 10).compare("m", scores(0, 1))
    assert (found.score, found.mean, has_dropped(found)) == (0, 0.5, True)


def test_a_run_of_no_cases_is_not_compared():
    assert Reference(0).compare("m", scores()) == Baseline("m", 0)


def test_an_accepted_drop_starts_anew_for_the_cases_that_it_rated():
    made = reference(*[(0.9, 0.9)] * 11)
    made.add(scores(0.5, NAN), accepted=True)
    assert [made.compare("m", scores(*now)).mean for now in ((0.1, NAN), (NAN, 0.1))] == pytest.approx([0.5, 0.9])
    for score in [0.5] * 9 + [0.2] * 10:
        made.add(scores(score, NAN))
    assert (made.compare("m", scores(0.1, NAN)).runs, made.compare("m", scores(0.1, NAN)).mean) == (10, 0.5)
    for _ in range(10):
        made.add(scores(0.75, NAN))
    assert made.compare("m", scores(0.1, NAN)).mean == 0.75
