"""Finding the baseline in force, and giving each case of a run its part of it."""

import os
from collections.abc import Sequence
from pathlib import Path

from gate.app.context import Context
from gate.baselines.entries import EntryIndex, is_edited
from gate.baselines.file import BASELINE_NAME, BaselineFile, Entry, read_baseline
from gate.errors import Invalid
from gate.model.baseline import DETECT, BaselineUse
from gate.model.result import CaseResult, Run
from gate.reports.explain import name_of
from gate.verdict.baseline.measure import is_about_leaks
from gate.verdict.changes import renamings


def baseline_path(context: Context) -> Path:
    """The file that the options name, or else the first that exists beside `gate.yaml` and in the working folder."""
    usual = (context.config.path.parent / BASELINE_NAME, Path(BASELINE_NAME))
    return Path(context.options.baseline or next((path for path in usual if os.path.lexists(path)), usual[0]))


def baseline_in_force(context: Context) -> BaselineFile | None:
    """Read the baseline that the run is held to. None if there is no file, or the options want none."""
    options, path = context.options, baseline_path(context)
    if options.no_baseline or not (options.baseline or (os.path.lexists(path) and not options.demo)):
        return None
    return read_baseline(path)


def hold_to_file(
    context: Context, baseline: BaselineFile, cases: Sequence[CaseResult], all_cases: Sequence[CaseResult]
) -> BaselineUse:
    """Set `before` on those of `cases` that are unchanged. `all_cases` also has those that this run leaves out."""
    source, index = baseline_path(context).as_posix(), EntryIndex(baseline.cases, all_cases)
    about = {"target": baseline.target, "commit": baseline.commit, "agent_version": baseline.agent_version}
    use = BaselineUse(source, "file", "fixed", context.options.detect or DETECT, **about)  # type: ignore[arg-type]
    for case in cases:
        entry = index.find(case)
        case.before = entry.measured if entry and not is_edited(entry, case) else None
        if not case.before:
            (use.edited if entry else use.new).append(name_of(case))
    gone = entries_gone(baseline, index, all_cases)
    use.removed = [entry.name for entry in gone]
    added = {name_of(case): case.mark for case in (all_cases if gone else ()) if not index.find(case)}
    use.renamed = renamings({entry.name: entry.mark for entry in gone}, added)
    return use


def entries_gone(baseline: BaselineFile, index: EntryIndex, all_cases: Sequence[CaseResult]) -> list[Entry]:
    """The entries that no case has any more. Those of a suite file that is still there, and was not read, stay."""
    found, suites = {id(index.find(case)) for case in all_cases}, {case.suite for case in all_cases}
    files = {os.path.abspath(file) for file in {case.defined_in for case in all_cases}}
    unread = {
        file for file in {e.file for e in baseline.cases} if os.path.isfile(file) and os.path.abspath(file) not in files
    }
    return [e for e in baseline.cases if id(e) not in found and (e.suite in suites or e.file not in unread)]


def require_a_shared_case(context: Context, baseline: BaselineFile, all_cases: Sequence[CaseResult]) -> None:
    """Raise Invalid if the baseline knows none of these cases."""
    if not any(map(EntryIndex(baseline.cases, all_cases).find, all_cases)):
        message = "shares no case with this run. Measure these cases with `gate baseline`, or give --no-baseline"
        raise Invalid(message, code="baseline", file=baseline_path(context).as_posix())


def hold_results_to_baseline(context: Context, evidence: Run, are_ours: bool) -> None:
    """Hold finished results to the baseline file. With no file, the gate's own keep the baseline that they ran with."""
    options, stored = context.options, evidence.baseline
    if options.no_baseline or (stored and stored.kind == "measured"):
        evidence.baseline = stored = None
        for case in evidence.cases:
            case.before = None
    baseline = None if stored and stored.kind == "target" and not options.baseline else baseline_in_force(context)
    cases = [case for case in evidence.cases if case.skip is None and not is_about_leaks(case) and not case.own_rule]
    if baseline is None or not cases or evidence.errors:
        return
    if stored and evidence.tested.baseline == baseline.hash and are_ours:
        stored.detect = stored.detect if stored.form == "sequential" else options.detect or stored.detect
        return
    require_a_shared_case(context, baseline, evidence.cases)
    evidence.baseline = hold_to_file(context, baseline, cases, evidence.cases)
    evidence.tested.baseline = baseline.hash
    note_if_loosened(context, baseline, evidence)


def note_if_loosened(context: Context, baseline: BaselineFile, evidence: Run) -> None:
    """On a pull request, record what its own change to the file gives up."""
    base = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    if evidence.baseline and base:
        from gate.app.pull_request import baseline_of_base
        from gate.baselines.changes import loosened

        try:
            old = baseline_of_base(base, baseline_path(context), context.caller)
            evidence.baseline.loosened = loosened(old, baseline)
        except Invalid as error:
            evidence.notes.append(f"Whether this pull request loosens the baseline could not be told: {error}")
