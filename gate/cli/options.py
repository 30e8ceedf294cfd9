"""The flags that commands share, and the record that holds them."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import click
from msgspec import Struct

from gate.config.settings import MOST_CONCURRENCY, parse_time

F = TypeVar("F", bound=Callable[..., Any])


class Options(Struct, omit_defaults=True):
    """None, False and empty mean that the flag was not given."""

    paths: Sequence[str] = ()
    leak: bool = False
    demo: bool = False
    broken: bool = False
    out: str = "gate-results"
    config: str | None = None
    allowlist: str | None = None
    target: str | None = None
    target_org: str | None = None
    runner: str | None = None
    api_name: str | None = None
    no_deploy: bool = False
    agent_version: str | None = None
    only: Sequence[str] = ()
    tag: Sequence[str] = ()
    shard: str | None = None
    repeat: int | None = None
    pass_rate: float | None = None
    ignore: Sequence[str] = ()
    rated: Literal["gate", "track"] | None = None
    empty_actions: Literal["none", "any"] | None = None
    exact_actions: bool = False
    history: str | None = None
    history_branch: str | None = None
    history_read_only: bool = False
    fail_on_drop: bool = False
    override: str | None = None
    concurrency: int | None = None
    job: str | None = None
    wait: float | None = None
    ready: float | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    fail_fast: bool = False
    dry_run: bool = False
    resume: bool = False
    commit: str | None = None


THIS_ATTEMPT_ONLY = ("out", "wait", "max_calls", "max_tokens", "fail_fast", "dry_run", "resume")
"""Options that the journal does not hand on to `gate resume`."""


def _time(context: click.Context, flag: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _shard(context: click.Context, flag: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not a shard; write I/N, with I from 1 to N")
    return f"{int(match[1])}/{int(match[2])}"


def _rate(context: click.Context, flag: click.Parameter, rate: float | None) -> float | None:
    if rate is not None and not 0 < rate <= 1:
        raise click.BadParameter("it must be above 0 and at most 1")
    return rate


def _not_blank(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    if not all(value.strip() for value in values):
        raise click.BadParameter("it must not be empty")
    return values


def _the_only(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter(f"it is given {len(values)} times, and takes one value; use a command for each")
    return values[0] if values else None


def once(*names: str, **settings: Any) -> Callable[[F], F]:
    """Declare a flag that chooses what is tested. Given twice it is an error, since the first would go untested."""
    then = settings.pop("callback", lambda context, flag, value: value)
    return click.option(*names, multiple=True, callback=lambda c, f, v: then(c, f, _the_only(c, f, v)), **settings)


def flags(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


json_flag = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
config_flag = once("--config", metavar="FILE", help="Settings file.  [default: gate.yaml]")
out_flag = click.option("--out", metavar="DIR", default="gate-results", show_default=True, help="Folder for reports.")
wait_flag = click.option(
    "--wait", metavar="TIME", callback=_time, help="Time limit: 90s, 2h or minutes.  [default: 30]"
)
pass_rate_flag = click.option("--pass-rate", type=float, callback=_rate, help="Share of trials that must pass.")
job_flag = once("--job", metavar="ID", help="A job that the platform has already started.")

target_flags = flags(
    once("--target", metavar="NAME", help="The target to use, if there are several."),
    click.option("--allowlist", metavar="FILE", help="The allowlist.  [default: gate.allow.json]"),
    click.option(
        "--ready", metavar="TIME", callback=_time, help="Time for a loopback target to start.  [default: 30s]"
    ),
)
agentforce_flags = flags(
    once("--target-org", metavar="ALIAS", help="Agentforce: borrow this login from the sf CLI."),
    once("--runner", metavar="NAME", help="Agentforce: testing-center, studio or evaluation."),
    once("--api-name", metavar="NAME", help="Agentforce: the test definition's API name."),
    click.option("--no-deploy", is_flag=True, help="Agentforce: run the definition that is already in the org."),
)
verdict_flags = flags(
    out_flag,
    config_flag,
    json_flag,
    click.option("--ignore", metavar="CHECK", multiple=True, callback=_not_blank, help="Waive this check's failures."),
    click.option("--rated", type=click.Choice(["gate", "track"]), help="Whether a failed outcome blocks."),
    click.option("--empty-actions", type=click.Choice(["none", "any"]), help="What an empty action list allows."),
    click.option("--exact-actions", is_flag=True, help="Fail any action beyond those listed."),
    once("--history", metavar="FILE", help="Compare with this history file, and add the run to it."),
    once("--history-branch", metavar="NAME", help="The same, on a branch of origin."),
    click.option("--history-read-only", is_flag=True, help="Compare with history, and do not add to it."),
    click.option("--fail-on-drop", is_flag=True, help="Fail when a rating drops below its baseline."),
)
limit_flags = flags(
    wait_flag,
    click.option("--concurrency", type=click.IntRange(1, MOST_CONCURRENCY), help="Trials at once.  [default: 8]"),
    click.option("--max-calls", type=click.IntRange(0), metavar="N", help="Most messages to send to the agent."),
    click.option("--max-tokens", type=click.IntRange(0), metavar="N", help="Start no trial after this many tokens."),
    click.option("--fail-fast", is_flag=True, help="Stop at the first failed case."),
)
plan_flags = flags(
    click.option("--only", metavar="GLOB", multiple=True, help="Run the cases whose id matches."),
    click.option("--tag", metavar="TAG", multiple=True, help="Run the cases with this tag."),
    once("--shard", metavar="I/N", callback=_shard, help="Run the I-th of N even parts."),
    click.option("--repeat", type=click.IntRange(1, 100_000), metavar="N", help="Least trials for each case."),
    pass_rate_flag,
    click.option("--agent-version", metavar="TEXT", help="Record this as the version that was tested."),
    click.option("--dry-run", is_flag=True, help="Show the plan and its cost; send nothing."),
    click.option("--resume", is_flag=True, help="Continue an unfinished run of the same plan, if there is one."),
)
