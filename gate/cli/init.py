"""`gate init`."""

import click

from gate.app.starting import write_starter_files
from gate.cli import options
from gate.cli.invocation import Invocation


@click.command("init")
@options.json_flag
@click.pass_obj
def command(invocation: Invocation) -> int:
    """Write a starter gate.yaml, allowlist, suite and workflow. Nothing is overwritten."""
    files = write_starter_files()
    lines = [*(f"wrote {path}" for path in files["written"]), *(f"kept {path}, which exists" for path in files["kept"])]
    invocation.console.say("\n".join([*lines, "Try `gate run suites`, then point gate.yaml at your agent's sandbox."]))
    return invocation.finish(0, files)
