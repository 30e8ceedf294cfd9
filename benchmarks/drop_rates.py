"""How often the gate's own drop rule raises a false alarm, and how often it catches a drop. Seeded.

Prints the table in docs/history.md.
"""

import random
from collections.abc import Callable, Iterator

from gate.verdict.drops import Scores, has_dropped
from gate.verdict.reference import Reference

Draw = Callable[[random.Random], list[float]]
HISTORIES = 1000
RUNS = 20


def pass_fail(cases: int, share: float) -> Draw:
    return lambda chance: chance.choices((0.0, 1.0), (1 - share, share), k=cases)


def five_point(cases: int, *weights: float) -> Draw:
    return lambda chance: chance.choices((0.0, 0.25, 0.5, 0.75, 1.0), weights, k=cases)


def uneven(cases: int, mean: float, shared_noise: float = 0.0) -> Draw:
    """Cases that differ from each other more than each does from run to run."""

    def draw(chance: random.Random) -> list[float]:
        level = chance.gauss(mean, shared_noise)
        return [min(max(chance.gauss(level + 0.4 * (case / cases - 0.5), 0.1), 0), 1) for case in range(cases)]

    return draw


SCENARIOS = {
    "50 five-point ratings, 0.82 to 0.70": (five_point(50, 2, 3, 10, 35, 50), five_point(50, 5, 10, 20, 30, 35)),
    "5 five-point ratings, 0.82 to 0.50": (five_point(5, 2, 3, 10, 35, 50), five_point(5, 10, 25, 30, 25, 10)),
    "20 uneven ratings, 0.75 to 0.65": (uneven(20, 0.75), uneven(20, 0.65)),
    "The same, where whole runs vary by 0.03": (uneven(20, 0.75, 0.03), uneven(20, 0.65, 0.03)),
    "50 pass/fail ratings, 0.98 to 0.80": (pass_fail(50, 0.98), pass_fail(50, 0.8)),
    "50 pass/fail ratings, 0.90 to 0.70": (pass_fail(50, 0.9), pass_fail(50, 0.7)),
    "50 pass/fail ratings, 0.50 to 0.30": (pass_fail(50, 0.5), pass_fail(50, 0.3)),
    "10 pass/fail ratings, 0.90 to 0.50": (pass_fail(10, 0.9), pass_fail(10, 0.5)),
    "1 pass/fail rating, 0.90 to 0.50": (pass_fail(1, 0.9), pass_fail(1, 0.5)),
}


def rates(healthy: Draw, regressed: Draw, histories: int) -> tuple[float, float, float]:
    """The share of steady runs that are flagged, and of regressed runs after one earlier run and after ten."""
    chance = random.Random(1)

    def scores(draw: Draw) -> Scores:
        return Scores(means := draw(chance), [1] * len(means))

    false_alarms, caught = 0, {1: 0, 10: 0}
    for _ in range(histories):
        reference = Reference(len((first := scores(healthy)).means))
        reference.add(first)
        for earlier in range(1, RUNS + 1):
            if earlier in caught:
                caught[earlier] += has_dropped(reference.compare("outcome", scores(regressed)))
            if has_dropped(reference.compare("outcome", now := scores(healthy))):
                false_alarms += 1
            else:
                reference.add(now)
    return false_alarms / (histories * RUNS), caught[1] / histories, caught[10] / histories


def rows(histories: int) -> Iterator[str]:
    for name, draws in SCENARIOS.items():
        false_alarms, early, later = rates(*draws, histories)
        yield f"| {name} | {false_alarms:.1%} | {early:.0%} | {later:.0%} |"


if __name__ == "__main__":
    print("| Ratings and drop | False alarms | Caught after 1 earlier run | After 10 |\n|---|---|---|---|")
    print("\n".join(rows(HISTORIES)))
