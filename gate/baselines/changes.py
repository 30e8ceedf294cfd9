"""How one baseline differs from another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gate.baselines.entries import marks_differ
from gate.baselines.file import BaselineFile, Entry
from gate.model.words import counted, first_few
from gate.verdict.baseline.measure import mean_of

_MOST_NAMED = 20
_LEAST_SHOWN_MOVE = 0.005
_LOWER_RATING = 0.05


def loosened(old: BaselineFile | None, new: BaselineFile) -> list[str]:
    """The names of the cases of which the new baseline asks less."""
    before = _by_key(old.cases if old else ())
    return [entry.name for key, entry in _by_key(new.cases).items() if _asks_less(before.get(key), entry)]


def _asks_less(was: Entry | None, now: Entry) -> bool:
    if was is None:
        # Without an entry, the case had to pass by the repeat rule.
        return _rate(now) < 1
    is_rated_lower = any(
        metric not in now.ratings or mean_of(now.ratings[metric]) < mean_of(scores) - _LOWER_RATING
        for metric, scores in was.ratings.items()
    )
    return _rate(now) < _rate(was) or now.trials < was.trials / 2 or is_rated_lower


def differences(old: BaselineFile | None, new: BaselineFile) -> Iterator[str]:
    """Say what `new` holds and how it differs from `old`, a line at a time."""
    passes = "passes {:.0%} of its" if len(new.cases) == 1 else "pass {:.0%} of their"
    earlier = f"; the one before had {len(old.cases):,} at {_overall(old):.0%}" if old else ""
    yield f"It holds {counted(len(new.cases), 'case')}, which {passes.format(_overall(new))} trials{earlier}."
    for label, names in _changes(old, new).items() if old else ():
        if names:
            yield f"{label} ({len(names):,}): {first_few(names, _MOST_NAMED)}"


def _changes(old: BaselineFile, new: BaselineFile) -> dict[str, list[str]]:
    before, now = _by_key(old.cases), _by_key(new.cases)
    shared = [(before[key], entry) for key, entry in now.items() if key in before]
    worst_first = sorted(shared, key=lambda pair: _rate(pair[1]) - _rate(pair[0]))
    added = [entry for key, entry in now.items() if key not in before]
    return {
        "Worse": [_was_and_is(was, entry) for was, entry in worst_first if _rate(entry) < _rate(was)],
        "Better": [_was_and_is(was, entry) for was, entry in reversed(worst_first) if _rate(entry) > _rate(was)],
        "Added": [f"{entry.name} ({entry.passes} of {entry.trials})" for entry in added],
        "Edited": [entry.name for was, entry in shared if marks_differ(was.mark, entry.mark)],
        "Removed": [entry.name for key, entry in before.items() if key not in now],
        "Rated": list(_moved_ratings(shared)),
    }


def _moved_ratings(shared: Sequence[tuple[Entry, Entry]]) -> Iterator[str]:
    """Each metric whose mean has moved, over the cases that have it on both sides."""
    means: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for was, now in shared:
        for metric in was.ratings.keys() & now.ratings.keys():
            means[metric].append((mean_of(was.ratings[metric]), mean_of(now.ratings[metric])))
    for metric, pairs in sorted(means.items()):
        before, after = map(mean_of, zip(*pairs, strict=True))
        if abs(before - after) >= _LEAST_SHOWN_MOVE:
            yield f"{metric} {before:.2f} -> {after:.2f}"


def _by_key(entries: Sequence[Entry]) -> dict[tuple[str, str, str], Entry]:
    return {(entry.suite, entry.id, entry.title): entry for entry in entries}


def _was_and_is(was: Entry, now: Entry) -> str:
    return f"{now.name} ({was.passes} of {was.trials} -> {now.passes} of {now.trials})"


def _rate(entry: Entry) -> float:
    return entry.passes / entry.trials


def _overall(baseline: BaselineFile) -> float:
    return mean_of(list(map(_rate, baseline.cases)))
