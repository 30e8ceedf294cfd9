"""A run for a terminal or a CI log."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from gate.escape import cut, one_line
from gate.model.result import Run
from gate.reports.baseline import comparison
from gate.reports.explain import counts_line, details, headline, name_of, place_of, trials_line
from gate.reports.sections import alerts, leaks_not_seen, plain
from gate.reports.trends import changes

_MOST_FAILURES = 25
_MOST_OTHERS = 10


def render_terminal(run: Run, already_said: Sequence[str] = (), brief: bool = False) -> str:
    """`brief` leaves out the cases."""
    return "\n".join([*(() if brief else _cases(run)), *_lines(run, already_said)])


def _cases(run: Run) -> Iterator[str]:
    failures = [case for case in run.cases if case.status in ("failed", "errored")]
    for case in failures[:_MOST_FAILURES]:
        yield f"{case.status.upper()} {one_line(name_of(case))} ({place_of(case)}), {trials_line(case)}"
        yield indent(details(case), "  ") + "\n"
    if len(failures) > _MOST_FAILURES:
        yield f"The reports show {len(failures) - _MOST_FAILURES} more failures."
    for case in [case for case in run.cases if case.status in ("flaky", "waived")][:_MOST_OTHERS]:
        why = trials_line(case) if case.status == "flaky" else one_line(headline(case))
        yield f"{case.status.upper()} {one_line(name_of(case))}: {why}"
    yield from (one_line(f"{name_of(case)}: {case.note}") for case in leaks_not_seen(run)[:_MOST_FAILURES])


def _lines(run: Run, already_said: Sequence[str]) -> Iterator[str]:
    for use in run.ignores:
        if use.state != "applied":
            yield f"Ignore rule {'expired' if use.state == 'expired' else 'matched nothing'}: {use.rule}"
    yield from (cut(note, 1000) for note in run.notes[:_MOST_FAILURES] if note not in already_said)
    for trend in run.trends[:_MOST_OTHERS]:
        yield from (f"{one_line(trend.suite)}: {plain(line)}" for line in changes(trend, _MOST_OTHERS))
    yield from map(plain, (*comparison(run), *alerts(run)))
    if run.jobs:
        yield f"Job: {', '.join(run.jobs)}"
    if run.resume:
        yield f"Continue with: {run.resume}"
    yield f"{run.verdict.upper()} (exit {run.exit_code}): {run.reason}" + (
        f" [{counts_line(run)}]" if run.cases else ""
    )
