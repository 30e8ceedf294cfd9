"""`gate baseline`: measuring a baseline, by a run or from result files, and writing it."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from gate.app.baselines import baseline_path, entries_gone
from gate.app.context import Context
from gate.baselines.changes import differences
from gate.baselines.entries import EntryIndex, entries_of, is_edited
from gate.baselines.file import BaselineFile, Entry, read_baseline, write_baseline
from gate.errors import Invalid
from gate.model.baseline import BaselineUse
from gate.model.result import CaseResult, Problem, Run
from gate.verdict.baseline.measure import first_trials, is_about_leaks, measured
from gate.verdict.decide import decide
from gate.verdict.run import grade_run

DEFAULT_TRIALS = 10


class Measuring:
    """Chooses the cases to measure and writes the new baseline, with what stays of the old one."""

    def __init__(self, context: Context, evidence: Run) -> None:
        self._context = context
        self._path = baseline_path(context)
        self._old: BaselineFile | None = None
        self._kept: list[Entry] = []
        try:
            self._old = read_baseline(self._path) if os.path.lexists(self._path) else None
        except Invalid as error:
            is_partial = context.options.update or context.options.only or context.options.tag
            if is_partial or error.problems[0].code != "baseline" or not self._looks_like_ours():
                raise
            evidence.notes.append(f"The old {self._path.as_posix()} was damaged, and is not compared.")
        evidence.tested.baseline = self._old.hash if self._old and context.options.update else ""

    def _looks_like_ours(self) -> bool:
        """Whether a file that cannot be read may be replaced. `--baseline` could name any file by mistake."""
        return not self._context.options.baseline or b'"passes"' in self._path.read_bytes()

    def to_measure(self, selected: Sequence[CaseResult], all_cases: Sequence[CaseResult]) -> list[bool]:
        """Choose among the selected cases, and keep the entries of those that are still there and are not chosen."""
        old, is_update = self._old, self._context.options.update
        if old is None:
            return [True] * len(selected)
        index = EntryIndex(old.cases, all_cases)
        entries = [index.find(case) for case in selected]
        chosen = [not (is_update and e and not is_edited(e, case)) for e, case in zip(entries, selected, strict=True)]
        dropped = {
            id(e)
            for e, case, is_chosen in zip(entries, selected, chosen, strict=True)
            if is_chosen and case.skip is None
        }
        if is_update:
            dropped |= set(map(id, entries_gone(old, index, all_cases)))
        else:
            dropped |= set(map(id, old.cases)) - {id(index.find(case)) for case in all_cases}
        self._kept = [entry for entry in old.cases if id(entry) not in dropped]
        return chosen

    def write(self, evidence: Run) -> None:
        """Write the file, unless the run is unfinished or showed what must not happen."""
        context = self._context
        evidence.baseline = BaselineUse(self._path.as_posix(), "measured")
        graded = [context.grader.case(case) for case in evidence.cases]
        for case, each in zip(evidence.cases, graded, strict=True):
            case.before = measured(first) if (first := first_trials(each)) and not is_about_leaks(each) else None
        trials = [trial for case in graded for trial in case.attempts]
        if trials and not evidence.gaps and all(trial.status == "errored" for trial in trials):
            why = trials[0].error or "no check could be made"
            evidence.gaps.append(Problem("no_answer", f"every trial was an error, so nothing was measured: {why}"))
        entries = entries_of([each for case, each in zip(evidence.cases, graded, strict=True) if case.before])
        if not (entries or self._kept or evidence.gaps or evidence.errors):
            evidence.gaps.append(Problem("nothing_checked", "there is no case to measure"))
        if decide(grade_run(evidence, context.grader)).run.verdict != "pass":
            evidence.notes.append(f"{self._path.as_posix()} was not written.")
            return
        tested = evidence.tested
        about = {key: getattr(tested, key) for key in ("target", "commit", "agent_version", "judge", "simulator")}
        new = BaselineFile(cases=[*self._kept, *entries], **about)
        if self._old and self._kept:
            # The kept entries were measured with the old file, so its target, commit and version stay.
            new = replace(
                self._old, cases=new.cases, **{key: about[key] for key in ("judge", "simulator") if about[key]}
            )
        write_baseline(self._path, new := context.redactor.record(new))
        evidence.notes += [f"Wrote {self._path.as_posix()}. Commit it.", *differences(self._old, new)]
