"""`gate cancel`."""

from typing import Any

import click

from gate.backends.base import PlaysTurns, RunsJobs
from gate.cli import options
from gate.cli.folder import locked
from gate.cli.invocation import Invocation
from gate.cli.running import recorded_options
from gate.cli.session import Session
from gate.cli.targets import choose_target, open_client, policy_for
from gate.engine.journal import Checkpoint, Closed, Journal, Recorded, read_journal
from gate.errors import AgentError, Invalid, Outage
from gate.limits import CallLimits
from gate.suites.load import load_suites


@click.command("cancel")
@options.job_flag
@options.target_flags
@options.flags(options.out_flag, options.config_flag, options.json_flag)
@options.agentforce_flags
@click.pass_obj
def command(invocation: Invocation, /, **given: Any) -> int:
    """Cancel the remote work of the run recorded in --out, or the platform's --job."""
    session = Session(invocation, options.Options(**given))
    job, recorded = session.options.job, read_journal(session.folder)
    if recorded and job and job not in recorded.jobs.values():
        recorded = None
    if not recorded and not job:
        raise Invalid(f"no run is recorded in {session.folder}; give --out, or --job ID", code="not_found")
    with session.cleanup:
        if recorded:
            session.options = recorded_options(recorded, session.options)
            session.options.target = session.options.target or recorded.header.tested.target
        cancelled = _cancel(session, job, recorded)
        if recorded and not job and not recorded.closed:
            _close_journal(session)
    session.console.say(f"Cancelled: {', '.join(cancelled)}" if cancelled else "Nothing was running on the platform.")
    return invocation.finish(0, {"cancelled": cancelled})


def _cancel(session: Session, job: str | None, recorded: Recorded | None) -> list[str]:
    given, config = session.options, session.config
    needs_specs = given.paths and not config.file.targets
    suites = load_suites(given.paths, session.read_options, config.path, offline=True) if needs_specs else []
    target = choose_target(config, given, suites)
    http = open_client(given, 1, session.cleanup)
    backend = policy_for(session.invocation, given, target.name, http, session.limits).admit(target, ["talk"])
    session.cleanup.callback(backend.close)
    jobs = [job] if job else recorded.open_jobs if recorded else []
    points = list(recorded.checkpoints.values()) if recorded and not job else []
    if jobs and not isinstance(backend, RunsJobs):
        raise Invalid(f"target {target.name!r} runs no jobs", code="usage")
    try:
        if isinstance(backend, RunsJobs):
            for job_id in jobs:
                backend.cancel(job_id, CallLimits(session.limits, target.settings.timeout))
        if isinstance(backend, PlaysTurns):
            for handle in (handle for point in points for handle in point.handles.values()):
                backend.abandon(handle, CallLimits(session.limits, target.settings.timeout))
    except AgentError as error:
        raise Outage(f"the platform did not cancel: {error}", code="not_cancelled") from None
    return [*jobs, *(f"trial {point.number} of case {point.case + 1}" for point in points)]


def _close_journal(session: Session) -> None:
    """So that `gate run --resume` starts afresh. A run that is still waiting sees the cancellation for itself."""
    try:
        session.cleanup.enter_context(locked(session.folder))
    except Invalid as error:
        if error.problems[0].code != "locked":
            raise
        session.console.warn("A gate command is still running in this folder; stop it with Ctrl-C or SIGTERM.")
        return
    if recorded := read_journal(session.folder):
        journal = Journal(session.folder, recorded)
        session.cleanup.callback(journal.close)
        for case, number in recorded.checkpoints:
            journal.append(Checkpoint(case, number))
        journal.append(Closed(cancelled=True))
