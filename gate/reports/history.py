"""Recorded runs for a terminal and for a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

from gate.escape import one_line
from gate.model.result import CASE_STATUSES
from gate.model.trend import Point, Trend
from gate.reports import trends
from gate.reports.sections import number, plain

_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 60
_NOT_TEXT = re.compile(r"[=+\-@＝＋－＠]|[\d.,:/ -]+([eE][+-]?\d+)?$")
"""What a spreadsheet would take for a formula, or for a number or date: a commit such as 12e4567, version 1.10."""


def render_history(found: Sequence[Trend]) -> str:
    return "\n\n".join("\n".join(_trend(trend)) for trend in found) or "No recorded run matches."


def render_csv(found: Sequence[Trend]) -> str:
    metrics = _metrics([point for trend in found for point in trend.points])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    about = ("suite", "target", "run_id", "commit", "agent_version", "verdict", "notes", "branch")
    writer.writerow(["time", *about, *CASE_STATUSES, "calls", "tokens", "trial_seconds", *map(_as_text, metrics)])
    for trend in found:
        for point in trend.points:
            run = (point.run_id, point.commit, point.agent_version, point.verdict, "; ".join(point.marks))
            words = map(_as_text, (point.time, trend.suite, trend.target, *run, point.branch))
            counts = (point.counts.get(status, 0) for status in CASE_STATUSES)
            writer.writerow([*words, *counts, point.calls, point.tokens, point.latency, *_scores(point, metrics)])
    return text.getvalue().removesuffix("\n")


def _trend(trend: Trend) -> Iterator[str]:
    from tabulate import tabulate

    yield plain(trends.heading(trend))
    of_default = [point for point in trend.points if not point.is_off_default] or trend.points
    whole = [point for point in of_default if not point.is_partial] or of_default
    for chart in trends.charts(Trend(trend.suite, trend.target, whole)):
        low, high = chart.range
        bars = "".join(_BARS[round((value - low) / (high - low) * 7)] for value in chart.values[-_MOST_BARS:])
        yield f"  {bars} {one_line(chart.metric)}: {number(chart.values[0])} first, {number(chart.values[-1])} last"
    metrics = _metrics(trend.points)
    rows = []
    for point in trend.points:
        *cells, notes = (plain([cell]) for cell in trends.run_row(point))
        rows.append([*cells, *map(number, _scores(point, metrics)), notes])
    *headers, last = trends.RUN_HEADERS
    yield "\n" + tabulate(rows, [*headers, *map(one_line, metrics), last], disable_numparse=True)


def _metrics(points: Sequence[Point]) -> list[str]:
    return sorted({metric for point in points for metric in (*point.ratings, *point.raw_ratings)})


def _scores(point: Point, metrics: Sequence[str]) -> list[float | None]:
    return [point.ratings.get(metric, point.raw_ratings.get(metric)) for metric in metrics]


def _as_text(text: str) -> str:
    text = one_line(text, 5000)
    return f"'{text}" if _NOT_TEXT.match(text) else text
