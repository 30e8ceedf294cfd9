"""`gate demo`."""

from functools import partial
from typing import Any

import click

from gate.cli import options
from gate.cli.console import Console
from gate.cli.invocation import Invocation, stopping_on_signals
from gate.cli.running import start
from gate.config.load import DEFAULT_CONFIG
from gate.demo.server import Sandbox, serving
from gate.errors import Invalid
from gate.limits import RunLimits
from gate.policy.allowlist import PROJECT_LIST, operator_list

_CONFIG = """\
# The agents of `gate demo --serve`. They are scripted, not models.
targets:
  nursery-test:
    backend: demo
    url: {url}
    agent: nursery-test
    users: {{alice: {{}}, bob: {{}}}}
  nursery-live: # It has a phone number, so the gate refuses it.
    backend: demo
    url: {url}
    agent: nursery-live
"""
_ALLOWLIST = '{"agents": {"nursery-test": {"granted": ["talk"]}}}\n'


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
    if serve:
        return _serve(invocation, Sandbox(broken=given["broken"], omit_phone_field=omit_phone_field), port)
    return start(invocation, options.Options(demo=True, **given))


def _serve(invocation: Invocation, sandbox: Sandbox, port: int) -> int:
    limits = RunLimits()
    sandbox.on_request = invocation.console.warn
    write_files = partial(_write_missing_files, invocation.console)
    try:
        with stopping_on_signals(limits), serving(sandbox, port, write_files) as url:
            invocation.console.say(f"The scripted sandbox is at {url}. Stop it with Ctrl-C.")
            while not limits.aborted.wait(0.2):
                pass
    except OSError as error:
        raise Invalid(f"cannot listen on port {port}: {error.strerror}") from None
    return invocation.finish(0, {"url": url})


def _write_missing_files(console: Console, url: str) -> None:
    for path, content in ((PROJECT_LIST, _ALLOWLIST), (DEFAULT_CONFIG, _CONFIG.format(url=url))):
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(content)
            console.warn(f"Wrote {path}.")
        except FileExistsError:
            console.warn(f"Kept the {path} that is already here.")
        except OSError as error:
            console.warn(f"{path} cannot be written: {error.strerror}.")
    if operator_list().exists():
        console.warn(f"The allowlist in force is {operator_list()}.")
