"""Which entry of a baseline is which case, and making entries from results."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from gate.baselines.file import Entry
from gate.model.result import CaseResult, Trial
from gate.verdict.baseline.measure import first_trials, measured


def title_of(case: CaseResult) -> str:
    """A hash of a numbered case's utterance, so that the file holds no message. Empty for any other case."""
    is_numbered = case.title and case.id.isdecimal() and case.title != case.id
    return hashlib.sha256(" ".join(case.title.split()).encode()).hexdigest()[:12] if is_numbered else ""


class EntryIndex:
    """Finds a case's entry: by its suite and id, or for a numbered case by its utterance."""

    def __init__(self, entries: Sequence[Entry], cases: Iterable[CaseResult]) -> None:
        """`cases` are all that are known, so that a suite of the baseline which goes by another name is recognised."""
        suites = {case.suite for case in cases}
        self._by_name: dict[tuple[str | None, str, str], list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_name[entry.suite, entry.title, "" if entry.title else entry.id].append(entry)
            # A platform's results name a suite in their own way, and not as its spec does.
            if entry.title and entry.suite not in suites:
                self._by_name[None, entry.title, ""].append(entry)

    def find(self, case: CaseResult) -> Entry | None:
        title = title_of(case)
        in_its_suite = self._by_name.get((case.suite, title, "" if title else case.id))
        found = in_its_suite or self._by_name.get((None, title, ""), [])
        found = [entry for entry in found if entry.id == case.id] if len(found) > 1 else found
        return found[0] if len(found) == 1 else None


def is_edited(entry: Entry, case: CaseResult) -> bool:
    return marks_differ(entry.mark, case.mark)


def marks_differ(one: str, other: str) -> bool:
    """Whether two marks are of different versions of a case. Where one is missing, that is not known."""
    return bool(one and other and one != other)


def entries_of(cases: Sequence[CaseResult]) -> list[Entry]:
    """Make an entry for each graded case, pooling its runs. If it was edited on the way, the last version counts."""
    ids: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for case in cases:
        ids[case.file, case.suite, title_of(case)].add(case.id)
    shared_titles = {(suite, title) for (_, suite, title), found in ids.items() if len(found) > 1}
    pools: dict[tuple[str, str, str], tuple[CaseResult, list[Trial]]] = {}
    for case in (case for case in cases if case.attempts):
        title = title_of(case)
        key = case.suite, title, case.id if not title or (case.suite, title) in shared_titles else ""
        earlier, trials = pools.get(key) or (case, [])
        trials = [] if marks_differ(earlier.mark, case.mark) else trials
        trials += first_trials(case)
        pools[key] = case, trials
    return [
        Entry(
            *msgspec.structs.astuple(measured(trials)),
            suite=case.suite,
            id=case.id,
            mark=case.mark,
            title=title,
            file=case.defined_in if case.mark else "",
        )
        for (_, title, _), (case, trials) in pools.items()
        if trials
    ]
