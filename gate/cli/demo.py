"""`gate demo`."""

from typing import Any

import click

from gate.app.starting import serve_sandbox
from gate.cli import options
from gate.cli.invocation import Invocation
from gate.cli.run import start


@click.command("demo")
@click.option("--broken", is_flag=True, help="Use a regressed, leaking agent.")
@click.option("--serve", is_flag=True, help="Only serve the sandbox, until interrupted.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="The port for --serve.")
@click.option("--omit-phone-field", is_flag=True, help="With --serve: do not say whether agents have phone numbers.")
@options.plan_flags
@options.limit_flags
@options.verdict_flags
@click.pass_obj
def command(invocation: Invocation, /, serve: bool, port: int, omit_phone_field: bool, **given: Any) -> int:
    """Run the bundled suites against the bundled, scripted sandbox."""
    if not serve:
        return start(invocation, demo=True, **given)

    def announce(url: str) -> None:
        invocation.console.say(f"The scripted sandbox is at {url}. Stop it with Ctrl-C.")

    url = serve_sandbox(invocation.caller(), port, announce, broken=given["broken"], omit_phone_field=omit_phone_field)
    return invocation.finish(0, {"url": url})
