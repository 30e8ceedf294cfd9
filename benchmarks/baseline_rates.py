"""How often a run against a baseline is red, and what it costs, through the gate's own rule and verdict. Seeded.

Prints the tables in docs/baseline.md. Usage: baseline_rates.py [BASELINES_A_ROW].
"""

import random
import sys
from concurrent.futures import ProcessPoolExecutor
from statistics import mean

from gate.model.baseline import DETECT, BaselineUse, Measured
from gate.model.result import CaseResult, CheckResult, Run, Trial
from gate.verdict.baseline.belief import Count
from gate.verdict.baseline.rounds import SuiteRounds
from gate.verdict.decide import decide
from gate.verdict.grade import Grader
from gate.verdict.repeat import rule_for
from gate.verdict.run import grade_run

BASELINE_TRIALS = 10
UNCHANGED_BUILDS = 10
CHECKS = {passed: [CheckResult("contains", "passed" if passed else "failed")] for passed in (True, False)}


def beta(a, b):
    return lambda chance, cases: [chance.betavariate(a, b) for _ in range(cases)]


def levels(*rates):
    return lambda chance, cases: [rates[case * len(rates) // cases] for case in range(cases)]


REAL = {
    "Airline, 42%": beta(0.64, 0.86),
    "Airline, 72%": beta(0.75, 0.31),
    "Retail, 82%": beta(3.72, 0.85),
    "Telecom, 92%": beta(5.04, 0.41),
}
INVENTED = {
    "Spread, 75%": beta(1.1, 0.37),
    "Most solid, some weak": levels(*[0.995] * 7, 0.8, 0.8, 0.3),
    "All 85%": levels(0.85),
    "All 50%": levels(0.5),
    "Half 20%, half 70%": levels(0.2, 0.7),
}
HELD_OUT = {
    "All 65%": levels(0.65),
    "All 97%": levels(0.97),
    "Thirds at 40%, 75%, 100%": levels(0.4, 0.75, 1.0),
    "Bell around 45%": beta(9, 11),
}
PROFILES = REAL | INVENTED | HELD_OUT


def build(chance, before, rates, fixed_trials):
    """Whether one run is red, and its trials for each case."""
    outcomes = [[chance.random() < rate for _ in range(fixed_trials)] for rate in rates]
    rounds = None if fixed_trials else SuiteRounds(before, [1] * len(before), DETECT)
    while rounds and (asked := rounds.advance(outcomes)):
        for case in asked:
            outcomes[case] += [chance.random() < rates[case] for _ in range(rounds.wanted[case] - len(outcomes[case]))]
    rule = rule_for(fixed_trials or 1, None, len(before))
    cases = [
        CaseResult.unjudged(
            "Suite",
            str(case),
            [Trial(CHECKS[passed], number=number) for number, passed in enumerate(trials, 1)],
            rule=rule,
            before=Measured(*before[case]),
        )
        for case, trials in enumerate(outcomes)
    ]
    run = Run(cases=cases, baseline=BaselineUse("baseline", form="fixed" if fixed_trials else "sequential"))
    return decide(grade_run(run, Grader())).run.verdict == "fail", mean(map(len, outcomes))


def one_baseline(profile, cases, fixed_trials, seed, unchanged_builds=UNCHANGED_BUILDS):
    """The share of unchanged builds that are red and their calls, then whether a dead case and a loss are caught."""
    chance = random.Random(f"{profile} {cases} {seed}")
    rates = PROFILES[profile](chance, cases)
    before = [Count(sum(chance.random() < rate for _ in range(BASELINE_TRIALS)), BASELINE_TRIALS) for rate in rates]
    unchanged = [build(chance, before, rates, fixed_trials) for _ in range(unchanged_builds)]
    reliable = [case for case, count in enumerate(before) if count.passes >= 9]
    dead = chance.choice(reliable) if reliable else None
    dies = reliable and build(chance, before, [rate * (case != dead) for case, rate in enumerate(rates)], fixed_trials)
    loses = build(chance, before, [rate * (1 - DETECT) for rate in rates], fixed_trials)
    return *map(mean, zip(*unchanged, strict=True)), dies[0] if dies else None, loses[0]


def row(pool, profile, cases, fixed_trials, baselines):
    arguments = ([profile] * baselines, [cases] * baselines, [fixed_trials] * baselines, range(baselines))
    red, calls, dies, loses = zip(*pool.map(one_baseline, *arguments, chunksize=10), strict=True)
    unlucky, dies = sorted(red)[-baselines // 10 :], [caught for caught in dies if caught is not None]
    figures = (
        f"{mean(red):.1%}",
        f"{mean(unlucky):.0%}",
        f"{mean(calls):.2f}",
        f"{mean(dies):.0%}",
        f"{mean(loses):.0%}",
    )
    return " | ".join(figures)


def main(baselines):
    columns = "Unchanged, red | Worst tenth of baselines | Calls a case | One case dies, red | All lose a fifth, red |"
    with ProcessPoolExecutor() as pool:
        print(f"| Agent | {columns}\n|{'---|' * 6}")
        for profile in PROFILES:
            print(f"| {profile} | {row(pool, profile, 50, 0, baselines)} |", flush=True)
        print(f"\n| Agent | Cases | Trials a case | {columns}\n|{'---|' * 8}")
        for cases, trials in ((5, 0), (2000, 0), (50, 1), (50, 5)):
            for profile in ("Airline, 42%", "Retail, 82%", "All 50%"):
                figures = row(pool, profile, cases, trials, baselines // 10 if cases > 100 else baselines)
                print(f"| {profile} | {cases:,} | {trials or 'By the rule'} | {figures} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
