"""What the reports say about a run's comparison with its baseline."""

from collections.abc import Iterator, Sequence

from gate.model.baseline import BaselineUse, Change, Findings
from gate.model.result import Run
from gate.model.words import counted
from gate.reports.sections import Foreign, Line, Piece, listed, number
from gate.verdict.drops import has_dropped

_MOST_CHANGES = 10
_COSTS = {"tokens": "Tokens rose from {:,.0f} to {:,.0f}", "seconds": "Latency rose from {:.2f} s to {:.2f} s"}


def comparison(run: Run) -> list[Line]:
    """Before and now, and then what got worse, is new and improved."""
    use = run.baseline
    return list(_lines(run, use, use.findings)) if use and use.findings else []


def _lines(run: Run, use: BaselineUse, found: Findings) -> Iterator[Line]:
    is_elsewhere = use.kind == "file" and use.target and run.tested.target and use.target != run.tested.target
    known = {"on another target, " if is_elsewhere else "on ": use.kind == "file" and use.target}
    known |= {"version ": use.agent_version, "commit ": use.commit[:12]}
    origin = [piece for label, value in known.items() if value for piece in (", " + label, Foreign(str(value)))]
    rates = f": {found.before:.0%} of trials passed before, and {found.now:.0%} now, in {counted(found.cases, 'case')}."
    opening = "Against the baseline " if use.kind == "file" else "Against the target "
    yield [opening, Foreign(use.source), *origin, rates if found.cases else ": no case could be compared."]
    if found.passes_less:
        yield ["Worse: the suite as a whole passes less often than chance explains."]
    for rated in found.ratings[:_MOST_CHANGES]:
        scores = f" {number(rated.mean)} before, and {number(rated.score)} now."
        yield ["Worse: rated " if has_dropped(rated) else "Rated ", Foreign(rated.metric), scores]
    yield from _changes("Worse", found.broken)
    yield from _changes("Reliable before and failing now, on too few trials to tell", found.doubtful)
    groups = {
        "New, so held to the repeat rule": use.new,
        "Edited or judged otherwise, so held to the repeat rule": use.edited,
    }
    for label, names in groups.items():
        yield from [[f"{label} ({len(names):,}): ", *listed(names, _MOST_CHANGES)]] if names else []
    yield from _changes("Improved enough to measure again", found.improved)
    yield from (
        [_COSTS[rise.what].format(rise.before, rise.now), " a trial. This does not block."] for rise in found.rises
    )
    if found.cases and run.verdict == "pass":
        yield [_reach(run, found)]


def _changes(label: str, changes: Sequence[Change]) -> Iterator[Line]:
    pieces: list[Piece] = []
    for change in changes[:_MOST_CHANGES]:
        pieces += [
            ", ",
            Foreign(change.case, 120),
            " ({} of {} before, {} of {} now)".format(*change.before, *change.now),
        ]
    if changes:
        more = f" and {len(changes) - _MOST_CHANGES:,} more" if len(changes) > _MOST_CHANGES else ""
        yield [f"{label} ({len(changes):,}): ", *pieces[1:], more]


def _reach(run: Run, found: Findings) -> str:
    """How small a drop the run could have seen."""
    if not found.judges_the_suite:
        return "A shard speaks only for its own cases. `gate check` of all the shards judges the suite."
    seen = f"This run could have seen a loss of {found.smallest_loss or 0:.0%} of the passes, nine times in ten."
    seen = seen if found.smallest_loss else "This run had too few trials to see even a large drop."
    is_single = run.baseline and run.baseline.form == "fixed" and all(case.trials <= 1 for case in run.cases)
    return seen + " One trial a case cannot show that a single case has broken." * bool(is_single)
