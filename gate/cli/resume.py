"""`gate resume`."""

from typing import Any

import click

from gate.cli import options
from gate.cli.gated import gated
from gate.cli.invocation import Invocation
from gate.cli.running import execute, recorded_options
from gate.cli.session import Session
from gate.engine.journal import read_journal
from gate.errors import Invalid


@click.command("resume")
@options.job_flag
@options.target_flags
@options.limit_flags
@options.verdict_flags
@options.agentforce_flags
@click.pass_obj
def command(invocation: Invocation, /, **given: Any) -> int:
    """Continue the run recorded in --out, or wait for the platform's --job."""
    return gated(invocation, options.Options(**given), _resume)


def _resume(session: Session) -> None:
    job = session.options.job
    recorded = read_journal(session.folder)
    if recorded is None:
        session.keep_reports()
    session.mark_unfinished()
    if recorded and (not job or job in recorded.jobs.values()):
        session.options = recorded_options(recorded, session.options)
        execute(session, recorded, must_resume=True)
    elif job:
        execute(session, None, must_resume=False)
    else:
        raise Invalid(f"no run is recorded in {session.folder}; give --out, or --job ID", code="not_found")
