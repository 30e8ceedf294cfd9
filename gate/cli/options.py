"""The flags that commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from gate.app.options import DEFAULT_OUT, BadOption, Options, parse_options
from gate.config.settings import MOST_CONCURRENCY
from gate.errors import Invalid

F = TypeVar("F", bound=Callable[..., Any])


def parsed(**given: Any) -> Options:
    """The options that these flags stand for."""
    try:
        return parse_options(given)
    except BadOption as error:
        raise click.BadParameter(
            error.why, click.get_current_context(), param_hint=f"'--{error.name.replace('_', '-')}'"
        ) from None
    except Invalid as error:
        raise click.UsageError(str(error)) from None


def _the_only(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(set(values)) > 1:
        raise click.BadParameter(f"it is given {len(values)} times, and takes one value; use a command for each")
    return values[0] if values else None


def once(*names: str, **settings: Any) -> Callable[[F], F]:
    """Declare a flag that chooses what is tested. Given twice it is an error, since the first would go untested."""
    return click.option(*names, multiple=True, callback=_the_only, **settings)


def flags(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


json_flag = click.option("--json", is_flag=True, expose_value=False, help="Print one JSON object.")
config_flag = once("--config", metavar="FILE", help="Settings file.  [default: gate.yaml]")
out_flag = click.option("--out", metavar="DIR", default=DEFAULT_OUT, show_default=True, help="Folder for reports.")
wait_flag = click.option("--wait", metavar="TIME", help="Time limit: 90s, 2h or minutes.  [default: 30]")
pass_rate_flag = click.option("--pass-rate", type=float, help="Share of trials that must pass.")
job_flag = once("--job", metavar="ID", help="A job that the platform has already started.")
expect_version_flag = once("--expect-version", metavar="TEXT", help="The version that the agent itself must report.")
failed_flag = click.option("--failed", is_flag=True, help="Run only what failed or errored in the last run in --out.")

target_flags = flags(
    once("--target", metavar="NAME", help="The target to use, if there are several."),
    click.option("--allowlist", metavar="FILE", help="The allowlist.  [default: gate.allow.json]"),
    click.option(
        "--ready", metavar="TIME", help="Time for a loopback target to start.  [default: 30s; 120s with `start`]"
    ),
)
agentforce_flags = flags(
    once("--target-org", metavar="ALIAS", help="Agentforce: borrow this login from the sf CLI."),
    once("--runner", metavar="NAME", help="Agentforce: testing-center, studio or evaluation."),
    once("--api-name", metavar="NAME", help="Agentforce: the test definition's API name."),
    click.option("--no-deploy", is_flag=True, help="Agentforce: run the definition that is already in the org."),
)
reading_flags = flags(
    out_flag,
    config_flag,
    json_flag,
    click.option("--ignore", metavar="CHECK", multiple=True, help="Waive this check's failures."),
    click.option("--rated", type=click.Choice(["gate", "track"]), help="Whether a failed outcome blocks."),
    click.option("--empty-actions", type=click.Choice(["none", "any"]), help="What an empty action list allows."),
    click.option("--exact-actions", is_flag=True, help="Fail any action beyond those listed."),
)
verdict_flags = flags(
    reading_flags,
    once("--history", metavar="FILE", help="Compare with this history file, and add the run to it."),
    once("--history-branch", metavar="NAME", help="The same, on a branch of origin."),
    click.option("--history-read-only", is_flag=True, help="Compare with history, and do not add to it."),
    click.option("--fail-on-drop", is_flag=True, help="Fail when a rating drops below its baseline."),
)
baseline_flags = flags(
    once("--baseline", metavar="FILE", help="Hold the run to this baseline.  [default: gate.baseline.json]"),
    click.option("--no-baseline", is_flag=True, help="Use no baseline: every case must pass by the repeat rule."),
    click.option(
        "--detect", type=float, metavar="SHARE", help="The loss of passes that must be caught.  [default: 0.2]"
    ),
)
budget_flags = flags(
    wait_flag,
    click.option("--concurrency", type=click.IntRange(1, MOST_CONCURRENCY), help="Trials at once.  [default: 8]"),
    click.option("--max-calls", type=click.IntRange(0), metavar="N", help="Most messages to send to the agent."),
    click.option("--max-tokens", type=click.IntRange(0), metavar="N", help="Start no trial after this many tokens."),
)
limit_flags = flags(budget_flags, click.option("--fail-fast", is_flag=True, help="Stop at the first failed case."))
selection_flags = flags(
    click.option("--only", metavar="GLOB", multiple=True, help="Run the cases whose id matches."),
    click.option("--tag", metavar="TAG", multiple=True, help="Run the cases with this tag."),
    click.option("--agent-version", metavar="TEXT", help="Record this as the version that was tested."),
    click.option("--dry-run", is_flag=True, help="Show the plan and its cost; send nothing."),
    click.option("--resume", is_flag=True, help="Continue an unfinished run of the same plan, if there is one."),
)
plan_flags = flags(
    selection_flags,
    once("--shard", metavar="I/N", help="Run the I-th of N even parts."),
    click.option("--repeat", type=click.IntRange(1, 100_000), metavar="N", help="Least trials for each case."),
    pass_rate_flag,
)
