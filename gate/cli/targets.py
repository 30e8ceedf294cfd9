"""From flags and `gate.yaml` to a target, and to the policy that guards it."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gate.backends.registry import settings_class
from gate.cli.invocation import Invocation
from gate.cli.options import Options
from gate.config.load import Config
from gate.config.target import Target
from gate.errors import Invalid
from gate.http.client import HttpClient
from gate.limits import RunLimits
from gate.model.suite import Suite
from gate.policy.admit import Policy
from gate.policy.allowlist import Allowlist, Entry, find_allowlist

READY_SECONDS = 30.0


def choose_target(config: Config, options: Options, suites: Sequence[Suite] = ()) -> Target[Any]:
    target = _named_target(config, options, suites)
    if target.settings.backend == "agentforce":
        from gate.backends.agentforce.settings import fit_to_suites

        fit_to_suites(target, suites)
    return target


def _named_target(config: Config, options: Options, suites: Sequence[Suite]) -> Target[Any]:
    given = {
        "target_org": options.target_org,
        "runner": options.runner,
        "api_name": options.api_name,
        "deploy": False if options.no_deploy else None,
        "broken": options.broken or None,
    }
    overrides = {key: value for key, value in given.items() if value is not None}
    implied = dict(suite.implied_target for suite in suites if suite.implied_target)
    if config.file.targets:
        named_by_spec = (
            next(iter(implied)) if len(implied) == 1 and implied.keys() <= config.file.targets.keys() else None
        )
        return config.target(config.target_name(options.target or named_by_spec), settings_class, overrides)
    if len(implied) > 1:
        raise Invalid(f"the specs name different agents ({', '.join(implied)}); run each agent's specs apart")
    if implied:
        name, settings = implied.popitem()
        return config.target(options.target or name, settings_class, settings | overrides)
    if options.job or options.target_org or options.runner:
        name = options.target or _only_listed_agent(options)
        return config.target(name, settings_class, {"backend": "agentforce", **overrides})
    return config.target(config.target_name(options.target), settings_class, overrides)


def _only_listed_agent(options: Options) -> str:
    listed = list(find_allowlist(Path(options.allowlist) if options.allowlist else None, "").agents)
    if len(listed) != 1:
        raise Invalid("with no gate.yaml and no spec, name the agent with --target", code="no_target")
    return listed[0]


def open_client(options: Options, connections: int, cleanup: ExitStack) -> HttpClient:
    client = HttpClient(connections, READY_SECONDS if options.ready is None else options.ready)
    cleanup.callback(client.close)
    return client


def policy_for(invocation: Invocation, options: Options, target: str, http: HttpClient, limits: RunLimits) -> Policy:
    if options.demo:
        allowlist = Allowlist("the demo's own list", {target: Entry(granted=["talk"])})
    else:
        named = Path(options.allowlist) if options.allowlist else None
        allowlist = find_allowlist(named, target, invocation.workflow_entry)
    return Policy(allowlist, http, invocation.redactor, limits, invocation.console.warn)
