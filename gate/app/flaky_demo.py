"""`gate demo --flaky`: an imperfect agent, its baseline, a green run, and a regression."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from gate.app.caller import Caller
from gate.app.options import DEFAULT_OUT, Options
from gate.app.reporting import Outcome
from gate.app.running import run_suites


def flaky_story(options: Options, caller: Caller) -> Iterator[str | Outcome]:
    """Each step's heading, and then its outcome. The baseline is kept in `out`, where no other run finds it."""
    file = str(Path(options.out or DEFAULT_OUT, "demo.baseline.json"))
    steps = {
        "Without a baseline, an agent that passes three trials in four is red": replace(options, no_baseline=True),
        "`gate baseline` measures each case": replace(options, measure=True, baseline=file),
        "The same agent is now green": replace(options, baseline=file),
        "A regression breaks its order lookups, and the run is red": replace(options, baseline=file, broken=True),
    }
    for number, (heading, step) in enumerate(steps.items(), 1):
        yield f"{number}. {heading}."
        yield run_suites(replace(step, flaky_seed=number), caller)
