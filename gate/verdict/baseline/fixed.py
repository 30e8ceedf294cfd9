"""The tests on trials that are already there: one for a case, and a Cochran-Mantel-Haenszel test for the suite."""

import math
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from gate.verdict.baseline.belief import Beta, Count, log_chance, log_sum

Pair = tuple[Count, Count]
"""A case's trials in the baseline, and now."""
RELIABLE = 0.7
"""The pass rate from which a case is watched by itself."""
CRITICAL_Z = 2.45
_POWER_Z = 1.28
_BROKEN_RATES = {0.04: 0.85, 0.3: 0.15}
"""What may have become of a reliable case, each with its weight."""
_FEWEST_CASES = 10


@lru_cache(maxsize=4096)
def log_odds_broken(before: Count, now: Count) -> float:
    """The log of how much likelier a case's trials are if it is broken than if it is unchanged."""
    broken = (
        math.log(weight) + now.passes * math.log(rate) + now.failures * math.log(1 - rate)
        for rate, weight in _BROKEN_RATES.items()
    )
    return log_sum(broken) - log_chance(_rate_after(before), now.passes, now.failures)


def is_broken(before: Count, now: Count, odds: float, cases: int) -> bool:
    """Whether a reliable case no longer is. The `odds` that this takes are shared among all the cases of the run."""
    return before.rate >= RELIABLE and log_odds_broken(before, now) >= math.log(odds * max(cases, _FEWEST_CASES))


def is_suspect(before: Count, now: Count) -> bool:
    """Whether a reliable case has failed, and has not passed often enough since to be cleared."""
    return before.rate >= RELIABLE and now.failures > 0 and log_odds_broken(before, now) > math.log(0.7)


def has_improved(before: Count, now: Count) -> bool:
    """Whether a case passed more often than its baseline makes likely."""
    if now.rate <= before.rate:
        return False
    tail = (
        math.log(math.comb(now.trials, passes)) + log_chance(_rate_after(before), passes, now.trials - passes)
        for passes in range(now.passes, now.trials + 1)
    )
    return log_sum(tail) < math.log(0.05)


def excess_failures(pairs: Iterable[Pair]) -> float:
    """By how many standard deviations the new trials hold more of each case's failures than their share."""
    excess = variance = third = 0.0
    for (before, now), times in Counter(pairs).items():
        total, failures = before.trials + now.trials, before.failures + now.failures
        share, failing = now.trials / total, failures / total
        own = now.trials * failing * (1 - failing) * before.trials / max(total - 1, 1)
        excess += times * (now.failures - failures * share)
        variance += times * own
        third += times * own * (1 - 2 * share) * (1 - 2 * failing) * total / max(total - 2, 1)
    if excess <= 0.5:
        return 0.0
    z, skew = (excess - 0.5) / math.sqrt(variance), third / variance**1.5
    # Few failures make a skewed count. This is Wilson and Hilferty's way to a normal one.
    return z if skew < 0.01 else float(6 / skew * ((1 + skew * z / 2) ** (1 / 3) - 1) + skew / 6)


def smallest_loss_seen(planned: Iterable[tuple[Count, int]]) -> float | None:
    """The share of passes whose loss so many trials of each case would show nine times in ten. None if not even all."""
    classes = Counter(planned)
    for percent in range(1, 101):
        excess = null_variance = variance = 0.0
        for (before, trials), times in classes.items():
            total, rate = before.trials + trials, before.rate
            lower, weight = rate * (1 - percent / 100), before.trials * trials / total
            pooled = (before.passes + trials * lower) / total
            excess += times * weight * (rate - lower)
            spread = rate * (1 - rate) / before.trials + lower * (1 - lower) / max(trials, 1)
            variance += times * weight**2 * spread
            null_variance += times * weight * pooled * (1 - pooled) * total / max(total - 1, 1)
        if excess - 0.5 >= CRITICAL_Z * math.sqrt(null_variance) + _POWER_Z * math.sqrt(variance):
            return percent / 100
    return None


def _rate_after(before: Count) -> Beta:
    """What a case's own baseline says of its pass rate, from Jeffreys' prior."""
    return before.passes + 0.5, before.failures + 0.5
