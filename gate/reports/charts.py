"""A metric over time: its points, its range and the labels of its axis."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from gate.model.trend import Point
from gate.reports.sections import Foreign, Table, in_utc, number, when

_MOST_LABELS = 6
_NARROWEST = 0.1
"""The least that a range spans, as a share of the scale, so that noise does not look like a cliff."""
_COMMIT = re.compile("[0-9a-f]{7}")


class Axis(NamedTuple):
    title: str
    labels: Sequence[str]
    """One for each point, and empty where there is no room. They hold only letters, digits, spaces and colons."""


class Chart(NamedTuple):
    metric: str
    points: Sequence[Point]
    values: Sequence[float]
    scaled: bool
    """The values run from 0 to 1."""
    caption: str = ""
    limit: float = 0.0
    """A score below this is a drop."""

    @property
    def range(self) -> tuple[float, float]:
        """Round bounds just beyond the values and the limit."""
        shown = [*self.values, *([self.limit] if self.limit else [])]
        low, high = min(shown), max(shown)
        span = max(high - low, _NARROWEST * (1.0 if self.scaled else max(abs(low), abs(high))), 0.01)
        margin = (span * 1.1 - (high - low)) / 2
        step = 10 ** math.floor(math.log10(span / 2)) * 2
        bottom, top = math.floor((low - margin) / step) * step, math.ceil((high + margin) / step) * step
        return max(bottom, 0.0) if low >= 0 else bottom, min(top, 1.0) if self.scaled and high <= 1 else top

    @property
    def axis(self) -> Axis:
        """Dates where they tell the runs apart, or else commits, or else times."""
        count = len(self.points)
        places = range(count - 1, -1, -math.ceil(count / _MOST_LABELS))
        times = [in_utc(self.points[place].time) for place in places]
        commits = [self.points[place].commit[:7] for place in places]
        title, labels = "Date (UTC)", [f"{time:%b} {time.day}" if time else "" for time in times]
        if len(set(labels)) < len(labels):
            if len(set(commits)) == len(commits) and all(map(_COMMIT.fullmatch, commits)):
                title, labels = "Commit", commits
            else:
                title, labels = "Time (UTC)", [f"{time:%b} {time.day} {time:%H:%M}" if time else "" for time in times]
        by_place = dict(zip(places, labels, strict=True))
        return Axis(title, [by_place.get(place, "") for place in range(count)])

    def table(self) -> Table:
        rows = [(*run_cells(point), number(value)) for point, value in zip(self.points, self.values, strict=True)]
        headers = ("Run", "Time", "Commit", "Score" if self.scaled else "Raw mean")
        return Table("The chart's numbers", headers, rows[::-1], is_folded=True)


def run_cells(point: Point) -> tuple[str, str, Foreign]:
    return str(point.number), when(point.time), Foreign(point.commit[:7])
