"""The trial rule: which trials to run next, round by round, until they decide.

A round is judged only when all of it is in. So the trials of a finished run lead to the same decision whenever they
are read again, whatever order they ended in.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from typing import Literal

from gate.model.baseline import DETECT
from gate.verdict.baseline.belief import Count, belief_in, log_sum
from gate.verdict.baseline.fixed import RELIABLE, is_broken, is_suspect, log_odds_broken

CASE_ODDS = 200
MOST_FOR_ONE_CASE = 80
_RED, _GREEN = math.log(150), math.log(0.075)
"""How much likelier the suite's trials must be, or may be, if the agent is worse than if it is unchanged."""
_RED_AT_THE_LAST_LOOK, _CASES_FOR_A_LAST_LOOK = math.log(25), 25
"""A lower bar once all trials are spent. Few runs of a suite this large get there, so it adds few false reds."""
_LARGE_LOSS, _RED_FOR_A_LARGE_LOSS = 0.65, math.log(500)
_TRIALS_A_CASE, _MOST_TRIALS_A_CASE = 10, 60
_SMALLEST_ROUND = 4
_PAIRS_FOR_A_SUSPECT = 12
Outcomes = Sequence[Sequence[bool]]
"""For each case, whether each of its trials passed, in the order of their numbers."""
SuiteState = Literal["open", "worse", "same", "undecided"]


class CaseRounds:
    """Runs each case `first` times, and a reliable case that failed again until it is cleared or broken."""

    def __init__(self, before: Sequence[Count], first: Sequence[int], cases_in_run: int) -> None:
        self.wanted = list(first)
        """How many trials of each case must be in before the next decision."""
        self.broken: set[int] = set()
        self.suite: SuiteState = "undecided"
        self._before = before
        self._now = [Count(0, 0)] * len(before)
        self._cases_in_run = cases_in_run
        self._asked = list(range(len(before)))

    @property
    def is_over(self) -> bool:
        return not self._asked

    def advance(self, outcomes: Outcomes, closed: Collection[int] = ()) -> list[int]:
        """Take every round that is wholly in, and give the cases of the one that is not. `closed` ones get no more."""
        while self._asked and all(len(outcomes[case]) >= self.wanted[case] or case in closed for case in self._asked):
            for case in self._asked:
                taken = outcomes[case][: self.wanted[case]]
                self._set_count(case, Count(sum(taken), len(taken)))
            more = self._next_round(closed)
            self._asked = [case for case in more if case not in closed]
            for case in self._asked:
                self.wanted[case] += more[case]
        return self._asked

    def sure_to_want(self, case: int, outcomes: Sequence[bool]) -> int:
        """How many trials of a case the rounds will ask for whatever the other cases do, so that they can start now."""
        wanted = self.wanted[case]
        while len(outcomes) >= wanted and (more := self._retests(case, Count(sum(outcomes[:wanted]), wanted))):
            wanted += more
        return wanted

    def _set_count(self, case: int, now: Count) -> None:
        self._now[case] = now

    def _next_round(self, closed: Collection[int]) -> dict[int, int]:
        """Judge the round that is in, and give how many more trials each case gets."""
        more = {}
        for case in self._asked:
            if is_broken(self._before[case], self._now[case], CASE_ODDS, self._cases_in_run):
                self.broken.add(case)
            elif retests := self._retests(case, self._now[case]):
                more[case] = retests
        return more

    def _retests(self, case: int, now: Count) -> int:
        """How many more trials a case needs on its own account."""
        before = self._before[case]
        if not is_suspect(before, now) or is_broken(before, now, CASE_ODDS, self._cases_in_run):
            return 0
        # The worse it looks, and the longer it has been in doubt, the more trials it will need either way.
        sure = min(int(log_odds_broken(before, now) / 2), now.trials)
        return max(0, min(max(1, sure, now.trials // 3), MOST_FOR_ONE_CASE - now.trials))


class SuiteRounds(CaseRounds):
    """Also spends trials on the cases that tell most about a broad loss of passes, until that is ruled in or out."""

    def __init__(self, before: Sequence[Count], first: Sequence[int], detect: float) -> None:
        super().__init__(before, first, len(before))
        self.suite = "open"
        self._belief = belief_in(tuple(before))
        self._detect = detect
        self._states = Counter(zip(before, self._now, strict=True))
        self._budget = sum(first) + (most_trials_a_case(detect) - 1) * len(before)

    def _set_count(self, case: int, now: Count) -> None:
        self._states[self._before[case], self._now[case]] -= 1
        self._states[self._before[case], now] += 1
        super()._set_count(case, now)

    def _next_round(self, closed: Collection[int]) -> dict[int, int]:
        more = super()._next_round(closed)
        if self.suite != "open" and (more or not self.broken):
            return more
        # A broken case says nothing about the others.
        states = self._states - Counter((self._before[case], self._now[case]) for case in self.broken)
        same, worse, far_worse = (self._log_chances(states, lost) for lost in (0.0, self._detect, _LARGE_LOSS))
        odds, room = log_sum(worse) - log_sum(same), self._budget - sum(self.wanted)
        # A small suite may never show the loss that was asked about, and yet show a large one.
        is_last_look = room <= 0 and len(self._before) >= _CASES_FOR_A_LAST_LOOK
        if (
            odds >= (_RED_AT_THE_LAST_LOOK if is_last_look else _RED)
            or log_sum(far_worse) - log_sum(same) >= _RED_FOR_A_LARGE_LOSS
        ):
            self.suite = "worse"
        elif odds <= _GREEN:
            self.suite = "same"
        else:
            room *= not (self.broken or closed)
            telling = self._most_telling(states, same, worse, min(odds - _GREEN, _RED - odds))[: max(room, 0)]
            self.suite = "open" if telling else "undecided"
            return dict.fromkeys(telling, 1) | more
        return more

    def _log_chances(self, states: Counter[tuple[Count, Count]], lost: float) -> list[float]:
        totals = self._belief.log_weights
        for state, times in states.items():
            chances = self._belief.log_chances(*state, lost)
            totals = [total + times * one for total, one in zip(totals, chances, strict=True)]
        return totals

    def _chance_of_a_pass(self, before: Count, now: Count, lost: float, weights: list[float]) -> float:
        after, so_far = (self._belief.log_chances(before, Count(now.passes + n, now.trials + n), lost) for n in (1, 0))
        chance = sum([weight * math.exp(a - b) for weight, a, b in zip(weights, after, so_far, strict=True)])
        return min(max(chance, 1e-9), 1 - 1e-9)

    def _most_telling(
        self, states: Counter[tuple[Count, Count]], same: list[float], worse: list[float], distance: float
    ) -> list[int]:
        """The cases whose next trials should, between them, move the odds half the `distance` to a decision."""
        weights = [[math.exp(value - total) for value in side] for side in (same, worse) for total in [log_sum(side)]]
        worth = {}
        for before, now in states:
            p, q = map(partial(self._chance_of_a_pass, before, now), (0.0, self._detect), weights)
            worth[before, now] = p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))
        values = [worth.get(state, 0.0) for state in zip(self._before, self._now, strict=True)]
        chosen: list[int] = []
        has_room = (case for case, wanted in enumerate(self.wanted) if wanted < MOST_FOR_ONE_CASE)
        for case in sorted(has_room, key=values.__getitem__, reverse=True):
            is_enough = len(chosen) >= _SMALLEST_ROUND and distance <= 0
            if is_enough or values[case] < values[chosen[0] if chosen else case] / 8:
                break
            chosen.append(case)
            distance -= 2 * values[case]
        return chosen


class PairedRounds(CaseRounds):
    """Runs two targets side by side: case `n + i` is case `i` on the target that stands for the baseline."""

    def __init__(self, first: Sequence[int]) -> None:
        super().__init__([Count(0, 0)] * 2 * len(first), [*first, *first], len(first))

    def sure_to_want(self, case: int, outcomes: Sequence[bool]) -> int:
        return self.wanted[case]

    def _next_round(self, closed: Collection[int]) -> dict[int, int]:
        more, half = {}, self._cases_in_run
        for case in (case for case in self._asked if case < half and case not in closed):
            now, before = self._now[case], self._now[half + case]
            if now.rate < 0.35 and before.rate >= RELIABLE and now.trials < _PAIRS_FOR_A_SUSPECT + math.log(half):
                more[case] = more[half + case] = min(now.trials, 4)
        return more


def most_trials_a_case(detect: float) -> int:
    """How many trials the suite's test may spend, for each case on average."""
    return min(max(round(_TRIALS_A_CASE * (DETECT / detect) ** 2), _TRIALS_A_CASE), _MOST_TRIALS_A_CASE)
