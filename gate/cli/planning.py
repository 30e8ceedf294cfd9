"""From flags to a plan, with nothing sent."""

from pathlib import Path
from typing import Any

import msgspec

from gate.backends.registry import traits_of
from gate.cli.options import Options
from gate.cli.provenance import current_commit
from gate.cli.session import Session
from gate.cli.targets import choose_target
from gate.config.shape import nearest
from gate.config.target import Target
from gate.engine.plan import Counting, Plan, Shard, digest
from gate.engine.vet import vet
from gate.errors import Invalid, Stopped
from gate.model.result import Problem, RunIdentity
from gate.model.suite import Suite
from gate.model.words import counted
from gate.suites.load import load_suites, select_cases
from gate.verdict.repeat import most_trials

_DEMO = Path(__file__).parent.parent / "demo"


def with_demo_files(options: Options) -> Options:
    """The demo's allowlist covers only the demo's own target, whatever a journal or a flag says."""
    if not options.demo:
        return options
    return msgspec.structs.replace(options, paths=[str(_DEMO / "suites")], config=str(_DEMO / "gate.yaml"), target=None)


def make_plan(session: Session) -> Plan:
    options, config = session.options, session.config
    suites = load_suites(options.paths, session.read_options, config.path) if options.paths else []
    session.evidence.notes += [note for suite in suites for note in suite.notes]
    session.redactor.add_private(*(value for suite in suites for value in suite.forbidden))
    session.redactor.add(*(secret for suite in suites for secret in suite.secrets))
    target = choose_target(config, options, suites)
    traits = traits_of(target.settings)
    if options.job and traits.shape != "job":
        raise Invalid(f"--job needs a target that runs jobs, and {target.name!r} holds conversations", code="usage")
    if options.max_tokens is not None and "tokens" not in traits.capabilities:
        raise Invalid(f"--max-tokens cannot be kept: target {target.name!r} does not report tokens", code="usage")
    if options.leak:
        suites.append(_leak_suite(session, target))
    _refuse_idle_filters(suites, options)
    selected = select_cases(suites, options.only, options.tag)
    vet(selected, target, traits, has_judge=config.file.judge is not None)
    shard = Shard(*map(int, options.shard.split("/"))) if options.shard else None
    flags, defaults = Counting(options.repeat, options.pass_rate), Counting(config.file.repeat, config.file.pass_rate)
    plan = Plan(suites, selected, target, traits, flags, defaults, shard, session.redactor)
    evidence = session.evidence
    evidence.cases = plan.results
    evidence.notes += traits.notes
    if not selected and options.only and options.tag:
        evidence.notes.append("No case matches both --only and --tag.")
    if "variables" not in traits.capabilities and any(case.variables for case in plan.cases):
        evidence.notes.append(f"Target {target.name} takes no variables, so those of the cases were not sent.")
    lasting = [msgspec.structs.replace(settings, timeout=1.0, version="") for settings in target.all_settings]
    evidence.tested = RunIdentity(
        target=target.name,
        backend=target.settings.backend,
        suite_hash=plan.hash,
        target_hash=digest([lasting, target.mark_of_tokens], session.redactor),
        commit=current_commit(),
        agent_version=options.agent_version or target.settings.version,
        shard=options.shard or "",
        planned=len(plan.cases),
        total=plan.total,
    )
    return plan


def _refuse_idle_filters(suites: list[Suite], options: Options) -> None:
    """Stop at a filter that selects nothing: beside a good one, it would drop its cases unseen."""
    cases = [case for suite in suites for case in suite.cases]
    ids, tags = dict.fromkeys(case.id for case in cases), dict.fromkeys(tag for case in cases for tag in case.tags)
    idle = [("--only", glob, ids) for glob in options.only if not select_cases(suites, [glob], ())]
    idle += [("--tag", tag, tags) for tag in options.tag if tag not in tags]
    Stopped.raise_any(
        [Problem("no_match", f"no case matches {flag} {word}; {nearest(word, known)}") for flag, word, known in idle]
    )


def _leak_suite(session: Session, target: Target[Any]) -> Suite:
    from gate.leaks.builtin import built_in_suite

    suite = built_in_suite(target, session.config.path.as_posix())
    session.evidence.notes += suite.notes
    if not suite.cases:
        why = f"target {target.name!r} has `memory: none` and no `secrets` or `system_prompt`"
        session.evidence.gaps.append(Problem("nothing_checked", f"the leak suite has nothing to look for: {why}"))
    return suite


def show_plan(session: Session) -> int:
    plan = make_plan(session)
    rows = []
    least = most = 0
    for case, result in zip(plan.cases, plan.results, strict=True):
        messages = 0 if case.skip is not None else len(plan.script(case).moves)
        calls = (messages * result.rule.repeat, messages * most_trials(result.rule))
        least, most = least + calls[0], most + calls[1]
        rows.append({"suite": case.suite, "id": case.id, "least_calls": calls[0], "most_calls": calls[1]})
    if not session.console.json:
        lines = [f"{row['suite']} / {row['id']}: {row['least_calls']} to {row['most_calls']} calls" for row in rows]
        cost = f"at least {counted(least, 'call')}, at most {most}"
        total = f"{counted(len(rows), 'case')} on {plan.target.name}: {cost}. Nothing was sent."
        session.console.say("\n".join([*lines, total]))
    result_object = {"target": plan.target.name, "least_calls": least, "most_calls": most, "cases": rows}
    return session.invocation.finish(0, result_object)
