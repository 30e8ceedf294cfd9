"""What the summary, the page and the comment all say about a run. Each of them escapes it in its own way."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from gate.escape import one_line
from gate.model.result import CaseResult, Run
from gate.model.words import counted
from gate.reports.explain import counts_line, headline, name_of, trials_line

MOST_ROWS = 200
MARKS = {"pass": "✅", "fail": "❌", "invalid": "⚠️", "incomplete": "⏳", "refused": "⛔"}
SINGLE_TRIALS = "These results are single trials: the gate could not re-try a chance failure."
_MOST_NAMES = 20
_MOST_DROPS = 10
T = TypeVar("T")


class Foreign(NamedTuple):
    """Text from a user, a file or an agent. A bare `str` is the gate's own wording."""

    text: str
    limit: int = 200


Piece = str | Foreign
Line = Sequence[Piece]


class Table(NamedTuple):
    title: str
    headers: Sequence[str]
    rows: Sequence[Line]
    left_out: int = 0
    is_folded: bool = False


def table_of(title: str, headers: Sequence[str], items: Sequence[T], row: Callable[[T], Line]) -> Table:
    return Table(title, headers, [row(item) for item in items[:MOST_ROWS]], max(0, len(items) - MOST_ROWS))


def plain(line: Line) -> str:
    return "".join(piece if isinstance(piece, str) else one_line(*piece) for piece in line)


def listed(names: Sequence[str], most: int = _MOST_NAMES) -> Line:
    pieces = [piece for name in names[:most] for piece in (", ", Foreign(name, 120))][1:]
    return [*pieces, f" and {len(names) - most:,} more"] if len(names) > most else pieces


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def with_status(run: Run, *statuses: str) -> list[CaseResult]:
    return [case for case in run.cases if case.status in statuses] if any(map(run.counts.get, statuses)) else []


def leaks_not_seen(run: Run) -> list[CaseResult]:
    """A leak case that passed proves only so much, and its note says how much."""
    return [c for c in with_status(run, "passed", "flaky") if c.note and any(k.name == "leak" for k in c.checks)]


def facts(run: Run) -> Line:
    tested = run.tested
    known = {
        "target": tested.target,
        "agent version": tested.agent_version,
        "flow": tested.fingerprint[:12],
        "judge": tested.judge,
        "commit": tested.commit[:12],
        "shard": tested.shard,
        "job": ", ".join(run.jobs),
    }
    named = (piece for key, value in known.items() if value for piece in (f" · {key} ", Foreign(value)))
    amounts = {"call": run.calls, "token": run.tokens}
    spent = (f" · {amount:,} {what}{'s' * (amount > 1)}" for what, amount in amounts.items() if amount)
    return [counts_line(run), *named, *spent]


def alerts(run: Run) -> Iterator[Line]:
    """What a reader of a green run must not miss."""
    if override := run.override:
        at: Line = [" at commit ", Foreign(override.commit)] if override.commit else []
        cases = [" Waived: ", *listed(override.cases), "."] if override.cases else []
        drops = [" Accepted drops: ", *listed(override.drops), "."] if override.drops else []
        yield ["Overridden by ", Foreign(override.by), *at, ": ", Foreign(override.reason, 4000), ".", *cases, *drops]
    if run.baseline and (loosened := run.baseline.loosened):
        how_many = f" for {counted(len(loosened), 'case')}: "
        yield [
            "This pull request itself loosens the baseline ",
            Foreign(run.baseline.source),
            how_many,
            *listed(loosened),
            ".",
        ]
    for drop in run.drops[:_MOST_DROPS]:
        scores = f": {drop.score:.2f}, against a baseline of {drop.baseline:.2f}."
        yield ["Drop in ", Foreign(drop.metric), " of ", Foreign(drop.suite), scores]
    if len(run.drops) > _MOST_DROPS:
        yield [f"And {len(run.drops) - _MOST_DROPS} more drops, listed in result.json."]


def tables(run: Run) -> list[Table]:
    states = {"applied": "waived {}", "unused": "matched nothing", "expired": "expired, no longer applies"}
    found = [
        table_of(
            "Flaky",
            ("Case", "Trials", "A failed trial"),
            with_status(run, "flaky"),
            lambda case: (_name(case), trials_line(case), Foreign(headline(case), 120)),
        ),
        table_of(
            "Known",
            ("Case", "Trials", "A failed trial"),
            with_status(run, "known"),
            lambda case: (_name(case), trials_line(case), Foreign(headline(case), 120)),
        )._replace(is_folded=True),
        table_of("Leak cases", ("Case", "Result"), leaks_not_seen(run), lambda case: (_name(case), Foreign(case.note))),
        table_of(
            "Waived",
            ("Case", "Failure"),
            with_status(run, "waived"),
            lambda case: (_name(case), Foreign(headline(case), 120)),
        ),
        table_of(
            "Ignore rules",
            ("Rule", "Reason", "Effect"),
            run.ignores,
            lambda use: (Foreign(use.rule), Foreign(use.reason), states[use.state].format(use.matched)),
        ),
        *_set_aside(run),
        table_of(
            "Ratings",
            ("Metric", "Mean (0 to 1)", "Raw mean", "Cases"),
            run.ratings,
            lambda rating: (Foreign(rating.metric), number(rating.mean), number(rating.raw_mean), str(rating.cases)),
        ),
        table_of(
            "Not decided",
            ("Case", "Status", "Why"),
            with_status(run, "pending", "skipped"),
            lambda case: (_name(case), case.status, Foreign(case.skip or case.note, 120)),
        ),
    ]
    return [table for table in found if table.rows]


def _name(case: CaseResult) -> Foreign:
    return Foreign(name_of(case), 120)


def _set_aside(run: Run) -> Iterator[Table]:
    """Results that did not count, grouped by their cause."""
    titles = {"ignored": "Ignored as spurious", "warning": "Warnings", "tracked": "Rated a failure, not blocking"}
    counts: Counter[tuple[str, str, str]] = Counter()
    first: dict[tuple[str, str, str], CaseResult] = {}
    for case in run.cases:
        for check in case.checks:
            if check.status in titles:
                key = (check.status, check.name, check.message)
                counts[key] += 1
                first.setdefault(key, case)
    for status, title in titles.items():
        yield table_of(
            title,
            ("Check", "Why", "Results", "First in"),
            [key for key in counts if key[0] == status],
            lambda key: (Foreign(key[1], 80), Foreign(key[2]), str(counts[key]), _name(first[key])),
        )
