"""What every command that gives a verdict does around its own work: lock, decide, report, exit."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from gate.cli.folder import locked, write_reports
from gate.cli.invocation import Invocation, as_gate_error
from gate.cli.options import Options
from gate.cli.release import settled
from gate.cli.session import Session
from gate.errors import GateError, Invalid
from gate.escape import for_log
from gate.model.result import Problem, Run
from gate.reports.sections import alerts, plain
from gate.reports.terminal import render_terminal
from gate.verdict.decide import decide
from gate.verdict.grade import Grader

_MOST_WARNINGS = 10
_CASES_AT_ONCE = 2000


def gated(invocation: Invocation, options: Options, work: Callable[[Session], None]) -> int:
    started = time.monotonic()
    session = Session(invocation, options)
    with locked(session.folder), session.cleanup:
        try:
            _check_usage(session)
            work(session)
            grader = session.grader
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("GATE_DEBUG") and not isinstance(error, GateError):
                raise
            _add_failure(session.evidence, as_gate_error(error))
            grader = session.grader if session.evidence.cases else Grader()
        session.keep_others_files()
        run = settled(session, _masked(session, decide(session.evidence, grader, in_place=True)))
        run.seconds = round(time.monotonic() - started, 3)
        summary = write_reports(session.folder, run)
        session.when_reported()
        return _publish(session, run, summary)


def report_failure(invocation: Invocation, folder: Path, failure: GateError) -> int:
    """Even bad usage must replace an older pass."""

    def fail(session: Session) -> None:
        session.keep_reports()
        raise failure

    try:
        return gated(invocation, Options(out=str(folder)), fail)
    except GateError as also:
        return invocation.finish(2, None, [*failure.problems, *also.problems])


def _check_usage(session: Session) -> None:
    options = session.options
    if options.history and options.history_branch:
        problem = "give --history or --history-branch, not both"
    elif options.override is not None and not options.override.strip():
        problem = "--override needs a reason"
    else:
        return
    session.keep_reports()
    raise Invalid(problem, code="usage")


def _add_failure(evidence: Run, failure: GateError) -> None:
    problems = {"invalid": evidence.errors, "refused": evidence.refusals}.get(failure.verdict, evidence.gaps)
    problems += failure.problems


def _masked(session: Session, run: Run) -> Run:
    """In pieces, so that a large run is never encoded or copied whole."""
    cases = run.cases
    for start in range(0, len(cases), _CASES_AT_ONCE):
        cases[start : start + _CASES_AT_ONCE] = session.redactor.record(cases[start : start + _CASES_AT_ONCE])
    run = replace(session.redactor.record(replace(run, cases=[])), cases=cases)
    for problems in (run.errors, run.refusals, run.gaps):
        problems[:] = [Problem(p.code, session.safe(p.message), p.file, p.line) for p in problems]
    run.notes = [session.safe(note) for note in [*run.notes, *session.notes]]
    return run


def _publish(session: Session, run: Run, summary: str) -> int:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(path, "ab") as file:
                file.write(summary.encode())
        except OSError as error:
            session.console.warn(f"gate: the job summary cannot be written: {error.strerror}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from gate.github.annotations import annotations, command

        for annotation in annotations(run):
            session.console.verbatim(annotation)
        for warning in [*session.warnings, *map(plain, alerts(run))][:_MOST_WARNINGS]:
            session.console.verbatim(command("warning", warning, "Agent Gate"))
    for warning in session.warnings:
        session.console.warn(f"gate: warning: {warning}")
    problems = [*run.errors, *run.refusals, *run.gaps]
    if run.exit_code and session.console.json and not problems:
        problems = [Problem(run.verdict, run.reason)]
    session.invocation.finish(run.exit_code, run, problems)
    # The run is masked already, and masking the text again could garble the gate's own words.
    session.console.verbatim(for_log(f"{render_terminal(run, session.warnings)}\nReports: {session.folder}"))
    return run.exit_code
