"""The gate's own `result.json`, and joining several runs or shards into one."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from gate.errors import Invalid
from gate.model.baseline import BaselineUse
from gate.model.result import RESULT_FORMAT, Problem, Run, RunIdentity
from gate.readers.rows import typed
from gate.verdict.decide import decide
from gate.verdict.grade import Grader
from gate.verdict.run import grade_run

Named = tuple[str, Run]
"""A file's name and what it holds."""
_SAME_IN_ALL_SHARDS = {
    "suite_hash": "suites",
    "target": "targets",
    "commit": "commits",
    "agent_version": "agent versions",
    "fingerprint": "agent flows",
    "baseline": "baselines",
}


def read_own(document: Any, file: str) -> Run | None:
    """Read a `result.json`.

    None if the document is of another kind. The `--json` object around a result is accepted too.
    """
    if isinstance(document, dict) and {"ok", "command", "result"} <= document.keys():
        document = document["result"]
    if not isinstance(document, dict) or not {"format", "verdict", "cases"} <= document.keys():
        return None
    return verified(own_record(document, file), file)


def own_record(document: Any, file: str) -> Run:
    if isinstance(document, dict) and document.get("format") != RESULT_FORMAT:
        raise Invalid(f"has format {document.get('format')}; this release reads format {RESULT_FORMAT}", file=file)
    return typed(document, Run, "a result of the gate", file)


def verified(run: Run, file: str) -> Run:
    again = decide(grade_run(run, Grader(), in_place=True)).run
    if again.verdict != run.verdict or +Counter(again.counts) != +Counter(run.counts):
        raise Invalid("its verdict and counts do not follow from its cases, so it was cut or edited", file=file)
    if run.tested.planned not in (0, len(run.cases)):
        raise Invalid(f"holds {len(run.cases)} of its {run.tested.planned} planned cases", file=file)
    return run


def hold_to_commit(run: Run, commit: str, file: str) -> None:
    """Make a run incomplete if it tested another commit. Either may be given in its short form."""
    tested, wanted = run.tested.commit.lower(), commit.lower()
    run.gaps = [gap for gap in run.gaps if gap.code != "other_commit"]
    if not (tested.startswith(wanted) or wanted.startswith(tested)):
        message = f"is of commit {tested[:12]}, not {wanted[:12]}; run the suite again, or give --commit {tested[:12]}"
        run.gaps.append(Problem("other_commit", message, file))


def merge_runs(named: Sequence[Named]) -> Run:
    """One body of evidence. Shards must make up exactly one whole run."""
    runs = [run for _, run in named]
    merged = Run(tested=_common([run.tested for run in runs if run.tested != RunIdentity()]))
    for run in runs:
        merged.cases += run.cases
        merged.errors += run.errors
        merged.refusals += run.refusals
        merged.gaps += run.gaps
        merged.notes += run.notes
        merged.jobs += run.jobs
        merged.ignores += [use for use in run.ignores if use.state == "applied" and use not in merged.ignores]
        merged.drops += run.drops
        merged.trends += run.trends
        merged.fail_on_drop |= run.fail_on_drop
        merged.override = merged.override or run.override
        merged.single_trials |= run.single_trials
        merged.calls += run.calls
        merged.tokens += run.tokens
    merged.baseline = _joint_baseline(runs)
    merged.started = min((run.started for run in runs if run.started), default="")
    merged.gaps += _shard_gaps([(file, run.tested) for file, run in named if run.tested.shard])
    if runs and all(run.run_id for run in runs):
        ids = sorted(run.run_id for run in runs)
        merged.run_id = ids[0] if len(ids) == 1 else hashlib.sha256("".join(ids).encode()).hexdigest()[:16]
    return merged


def _joint_baseline(runs: Sequence[Run]) -> BaselineUse | None:
    """The baseline that the runs were held to. Trials that several runs chose apart count as they come."""
    uses = [run.baseline for run in runs if run.baseline]
    if len(uses) < 2:
        return next(iter(uses), None)
    lists = {key: list(dict.fromkeys(name for use in uses for name in getattr(use, key))) for key in ("new", "edited")}
    return replace(uses[0], form="fixed" if uses[0].form == "fixed" else "retested", **lists)


def _common(all_tested: Sequence[RunIdentity]) -> RunIdentity:
    """What the runs agree on."""
    common = RunIdentity()
    for key in RunIdentity.__struct_fields__:
        values = {getattr(tested, key) for tested in all_tested}
        values -= {"", 0}  # A shard with no rated case has no judge, and another tool's file may name only a version.
        if len(values) == 1 and key not in ("shard", "planned"):
            setattr(common, key, values.pop())
    return common


def _shard_gaps(shards: Sequence[tuple[str, RunIdentity]]) -> Iterator[Problem]:
    if not shards:
        return
    for key, what in _SAME_IN_ALL_SHARDS.items():
        values = {getattr(tested, key): file for file, tested in shards}
        if len(values) > 1:
            found = ", ".join(f"{value or 'none'} in {file}" for value, file in values.items())
            yield Problem("shards_differ", f"the shards are of different {what}: {found}")
    seen = Counter(tested.shard for _, tested in shards)
    sizes = {shard.partition("/")[2] for shard in seen}
    if len(sizes) > 1 or not re.fullmatch("[0-9]{1,6}", size := sizes.pop()):
        yield Problem("shards_differ", f"the shards come from different splits: {', '.join(sorted(seen))}")
        return
    if missing := [shard for number in range(1, int(size) + 1) if (shard := f"{number}/{size}") not in seen]:
        yield Problem("shard_missing", f"missing shard {', '.join(missing[:50])}")
    if repeated := [shard for shard, count in seen.items() if count > 1]:
        yield Problem("shard_repeated", f"repeated shard {', '.join(repeated)}")
    held, totals = sum(tested.planned for _, tested in shards), {tested.total for _, tested in shards}
    if not missing and not repeated and totals - {0, held}:
        yield Problem("shards_differ", f"the shards hold {held} cases of a run of {max(totals - {held})}")
