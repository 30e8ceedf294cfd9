"""`gate check`."""

import hashlib
import os
from functools import partial
from typing import Any, TypeVar

import click
import msgspec
from msgspec.structs import replace

from gate.cli import options
from gate.cli.folder import REPORT_NAMES
from gate.cli.gated import gated
from gate.cli.invocation import Invocation
from gate.cli.provenance import current_commit
from gate.cli.session import Session
from gate.model.result import CaseResult, Trial
from gate.readers.collect import Collector
from gate.secrets.channels import flattened
from gate.secrets.personal import without_personal_data
from gate.secrets.redact import Redactor

_SMALL_TRIAL = 16_000
_NAMES_AT_ONCE = 50
T = TypeVar("T")


@click.command("check")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.once("--run", "suite_command", metavar="COMMAND", help="Run this first; only the files that it writes count.")
@options.wait_flag
@options.verdict_flags
@options.pass_rate_flag
@options.once("--target", metavar="NAME", help="The name under which history keeps these results.")
@click.option("--override", metavar="REASON", help="Let this run's failed cases through, and record who and why.")
@options.once("--commit", metavar="SHA", help="The commit that the gate's own results must be of.  [default: HEAD]")
@click.pass_obj
def command(invocation: Invocation, /, suite_command: str | None, **given: Any) -> int:
    """Gate on result files (files, folders or globs)."""
    if suite_command is not None and not suite_command.strip():
        raise click.BadParameter("it must not be empty", param_hint="--run")
    return gated(invocation, options.Options(**given), partial(_check, suite_command=suite_command))


def _check(session: Session, suite_command: str | None) -> None:
    session.keep_reports()
    # This reads gate.yaml, whose secrets must be known before any text is printed or cut.
    collector = Collector(session.read_options, session.redactor.text, partial(_fit, session.redactor))
    ended = None
    if suite_command is not None:
        from gate.cli.suite_command import run_suite_command

        session.mark_unfinished()
        ended = run_suite_command(session, suite_command)
        session.keep_reports()
    found = collector.find(session.options.paths, session.folder, ended.wrote if ended else None)
    reports = {os.path.realpath(session.folder / name) for name in REPORT_NAMES}
    # Older reports are replaced as soon as those that are also input have been read.
    in_the_way = [match for match in found if os.path.realpath(match.path) in reports]
    for match in in_the_way:
        collector.read(match)
    session.mark_unfinished(already_read=[match.path for match in in_the_way])
    for match in found:
        if match not in in_the_way:
            collector.read(match)
    collector.forget_earlier_output(in_the_way)
    commit = session.options.commit or current_commit()
    evidence = collector.evidence(session.grader.thresholds, commit)
    _mask_cases(session.redactor, evidence.cases)
    if in_the_way and not evidence.cases and (copy := session.folder / "result.json.bak").exists():
        evidence.notes.append(f"The last result with cases is kept in {copy.as_posix()}.")
    if ended:
        ended.add_to(evidence, session.options.pass_rate)
    evidence.started = evidence.started or session.evidence.started
    evidence.tested.commit = evidence.tested.commit or commit
    if collector.read_other_tools:
        # Like outcomes give like files, so the content alone does not tell one run from the next.
        job = os.urandom(8).hex() if ended else os.environ.get("GITHUB_RUN_ID") or os.environ.get("CI_PIPELINE_ID")
        if marks := [mark for mark in (commit, job) if mark]:
            evidence.run_id = hashlib.sha256(" ".join([evidence.run_id, *marks]).encode()).hexdigest()[:16]
    evidence.tested.target = session.options.target or evidence.tested.target
    session.evidence = evidence


def _fit(redactor: Redactor, trial: Trial) -> Trial:
    if len(msgspec.json.encode(trial)) <= _SMALL_TRIAL:
        return trial
    from gate.engine.record import cut_for_storage

    return cut_for_storage(_masked(redactor, without_personal_data(trial)))


def _mask_cases(redactor: Redactor, cases: list[CaseResult]) -> None:
    """Names are searched many at once, and trials that differ only in their time just once."""
    for start in range(0, len(cases), _NAMES_AT_ONCE):
        group = cases[start : start + _NAMES_AT_ONCE] = without_personal_data(cases[start : start + _NAMES_AT_ONCE])
        if redactor.guard.is_empty:
            continue
        names = [name for case in group for name in (case.suite, case.id, case.title, case.file, case.note, case.skip)]
        suspect = _holds_a_disguise(redactor, list(dict.fromkeys(names)))
        trials = {msgspec.json.encode([replace(t, seconds=0) for t in case.attempts]): case.attempts for case in group}
        if suspect or any(_holds_a_disguise(redactor, attempts) for attempts in trials.values()):
            cases[start : start + _NAMES_AT_ONCE] = [_masked(redactor, case) for case in group]


def _masked(redactor: Redactor, record: T) -> T:
    """Another tool's text has not been searched for disguised secrets. One look at all of it spares most records."""
    return redactor.record(record, disguises=_holds_a_disguise(redactor, record))


def _holds_a_disguise(redactor: Redactor, record: object) -> bool:
    guard = redactor.guard
    return not guard.is_empty and guard.look(flattened(msgspec.to_builtins(record))) is not None
