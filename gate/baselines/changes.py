"""How one baseline differs from another."""

from collections.abc import Iterator, Sequence

from gate.baselines.file import BaselineFile, Entry
from gate.model.words import counted
from gate.verdict.baseline.measure import mean_of

_MOST_LINES = 20
_LOWER_RATING = 0.05


def loosened(old: BaselineFile | None, new: BaselineFile) -> list[str]:
    """The cases of which the new one asks less. One that the old lacks had to pass by the repeat rule."""
    before = _by_key(old.cases if old else ())
    found = []
    for key, entry in _by_key(new.cases).items():
        was = before.get(key)
        rated = was.ratings if was else {}
        scores = ((mean_of(now), mean_of(rated[metric])) for metric, now in entry.ratings.items() if metric in rated)
        if (
            _rate(entry) < (_rate(was) if was else 1)
            or rated.keys() - entry.ratings.keys()
            or any(a < b - _LOWER_RATING for a, b in scores)
            or (was and entry.trials < was.trials / 2)
        ):
            found.append(entry.name)
    return found


def differences(old: BaselineFile | None, new: BaselineFile) -> Iterator[str]:
    """Lines for a person who has just measured `new`."""
    yield f"It holds {counted(len(new.cases), 'case')}, which pass {_overall(new):.0%} of their trials" + (
        f"; the one before had {len(old.cases):,} at {_overall(old):.0%}." if old else "."
    )
    if old is None:
        return
    before, now = _by_key(old.cases), _by_key(new.cases)
    shared = [(before[key], entry) for key, entry in now.items() if key in before]
    moved = sorted(
        (pair for pair in shared if _rate(pair[0]) != _rate(pair[1])), key=lambda p: _rate(p[1]) - _rate(p[0])
    )
    groups = {
        "Worse": [_was_and_is(*pair) for pair in moved if _rate(pair[1]) < _rate(pair[0])],
        "Better": [_was_and_is(*pair) for pair in reversed(moved) if _rate(pair[1]) > _rate(pair[0])],
        "Added": [
            f"{entry.name} ({entry.passes} of {entry.trials})" for key, entry in now.items() if key not in before
        ],
        "Edited": [entry.name for was, entry in shared if was.mark and entry.mark and was.mark != entry.mark],
        "Removed": [entry.name for key, entry in before.items() if key not in now],
        "Rated": [
            f"{metric} {was:.2f} -> {score:.2f}"
            for metric in sorted({metric for _, entry in shared for metric in entry.ratings})
            if (rated := [pair for pair in shared if all(metric in entry.ratings for entry in pair)])
            for was, score in [[mean_of([mean_of(pair[side].ratings[metric]) for pair in rated]) for side in (0, 1)]]
            if abs(was - score) >= 0.005
        ],
    }
    for label, names in groups.items():
        if names:
            more = f" and {len(names) - _MOST_LINES:,} more" if len(names) > _MOST_LINES else ""
            yield f"{label} ({len(names):,}): {', '.join(names[:_MOST_LINES])}{more}"


def _by_key(entries: Sequence[Entry]) -> dict[tuple[str, str, str], Entry]:
    return {(entry.suite, entry.id, entry.title): entry for entry in entries}


def _was_and_is(was: Entry, now: Entry) -> str:
    return f"{now.name} ({was.passes} of {was.trials} -> {now.passes} of {now.trials})"


def _rate(entry: Entry) -> float:
    return entry.passes / entry.trials


def _overall(baseline: BaselineFile) -> float:
    return mean_of(list(map(_rate, baseline.cases)))
