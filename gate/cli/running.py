"""Starting or continuing a run: shared by `run`, `leak`, `demo` and `resume`."""

import os
import shlex
from typing import TYPE_CHECKING, Any, cast

import msgspec

from gate.backends.base import Backend
from gate.backends.flow import ShowsFlow
from gate.cli.capacity import trials_that_fit
from gate.cli.console import Progress
from gate.cli.gated import gated
from gate.cli.invocation import Invocation
from gate.cli.leftovers import settle_leftovers
from gate.cli.options import THIS_ATTEMPT_ONLY, Options
from gate.cli.planning import make_plan, show_plan, with_demo_files
from gate.cli.release import NO_HISTORY
from gate.cli.session import Session
from gate.cli.targets import open_client, policy_for
from gate.engine.execute import Execution
from gate.engine.journal import JOURNAL_FORMAT, Closed, Header, Journal, Recorded, discard_if_finished, read_journal
from gate.engine.plan import Plan
from gate.engine.record import TrialRecorder
from gate.engine.vet import grants_needed, needs_judge
from gate.errors import AgentError, Invalid
from gate.http.address import origin_of
from gate.http.client import HttpClient
from gate.limits import CallLimits
from gate.model.result import RunIdentity
from gate.secrets.scanner import LeakScanner

if TYPE_CHECKING:
    from gate.backends.demo import DemoBackend
    from gate.judge import Judge

_MUST_NOT_CHANGE = {
    "suite_hash": "the suite",
    "target": "the target",
    "target_hash": "the target's settings",
    "commit": "the commit",
    "shard": "the shard",
    "judge": "the judge",
    "agent_version": "the agent version",
    "fingerprint": "the agent's flow",
}


def start(invocation: Invocation, options: Options) -> int:
    options = with_demo_files(options)
    if options.dry_run:
        return show_plan(Session(invocation, options))

    def work(session: Session) -> None:
        session.mark_unfinished()
        discard_if_finished(session.folder)
        execute(session, _unfinished(session) if options.resume else None, must_resume=False)

    return gated(invocation, options, work)


def recorded_options(recorded: Recorded, given: Options) -> Options:
    """The options of the recorded run, with those given now on top."""
    try:
        return with_demo_files(msgspec.convert(recorded.header.options | msgspec.to_builtins(given), Options))
    except msgspec.ValidationError as error:
        raise Invalid(f"the journal is damaged: {error}") from None


def changes(before: RunIdentity, now: RunIdentity) -> list[str]:
    differing = [(name, getattr(before, key), getattr(now, key)) for key, name in _MUST_NOT_CHANGE.items()]
    return [f"{name} changed (was {old or 'none'}, is {new or 'none'})" for name, old, new in differing if old != new]


def execute(session: Session, recorded: Recorded | None, must_resume: bool) -> None:
    options, evidence, limits = session.options, session.evidence, session.limits
    if options.fail_on_drop and not (options.history or options.history_branch):
        raise Invalid(NO_HISTORY, code="usage")
    plan = make_plan(session)
    wanted = options.concurrency or session.config.file.concurrency
    if (concurrency := trials_that_fit(wanted)) < wanted:
        evidence.notes.append(f"The limit on open files (ulimit -n) holds --concurrency to {concurrency}.")
    http = open_client(options, concurrency, session.cleanup)
    judge = _judge_for(session, plan, http)
    recorder = TrialRecorder(
        LeakScanner(plan.target, session.redactor), session.redactor, judge.rate if judge else None
    )
    if recorded and must_resume:
        before = recorded.header.tested
        known_offline = msgspec.structs.replace(
            session.redactor.record(evidence.tested), agent_version=before.agent_version, fingerprint=before.fingerprint
        )
        _refuse_changes(changes(before, known_offline))
    policy = policy_for(session.invocation, options, plan.target.name, http, limits)
    backend = policy.admit(plan.target, grants_needed(plan.cases, plan.traits) if plan.suites else ["talk"])
    session.cleanup.callback(backend.close)
    if judge and not judge.settings.url:
        judge.settings.url = f"{cast('DemoBackend', backend).url}/v1"
    _identify(session, backend, plan)
    older = recorded if recorded or options.resume else _unfinished(session)
    journal = _open_journal(session, recorded, must_resume)
    if older and older is not journal.recorded:
        settle_leftovers(session, backend, older)
    progress = Progress(session.console, sum(case.skip is None for case in plan.cases))
    parts = (plan, backend, journal, recorder, session.grader, limits, progress, session.read_options, concurrency)
    evidence.resume = shlex.join(["gate", "resume", *(["--out", options.out] if options.out != Options().out else [])])
    try:
        finished = Execution(*parts, options.fail_fast, options.job).run(evidence)
    finally:
        progress.close()
        evidence.notes += [*(judge.cost() if judge else []), *http.rate_limits(), *backend.warnings]
    if finished:
        evidence.resume = ""
        session.when_reported = lambda: journal.append(Closed())


def _judge_for(session: Session, plan: Plan, http: HttpClient) -> "Judge | None":
    """Only a run that needs the judge reads its settings. On a `demo` target, one with no url is the sandbox's own."""
    if not any(needs_judge(case, plan.traits) for case in plan.cases) or not (settings := session.config.judge()):
        return None
    if origin_of(settings.url) is None and (settings.url or plan.target.settings.backend != "demo"):
        raise session.config.error(("judge",), "judge: url must be an http or https address")
    from gate.judge import Judge

    session.evidence.tested.judge = settings.model
    return Judge(settings, http, session.redactor, needs_score="outcome" in session.grader.thresholds)


def _unfinished(session: Session) -> Recorded | None:
    try:
        recorded = read_journal(session.folder)
    except Invalid as error:
        session.evidence.notes.append(f"Started afresh: {error}.")
        return None
    return None if recorded is None or recorded.closed else recorded


def _identify(session: Session, backend: Backend[Any], plan: Plan) -> None:
    call = CallLimits(session.limits, plan.target.settings.timeout, grace=True)
    version = session.limits.run(lambda: backend.agent_version(plan.suites, call))
    tested = session.evidence.tested
    tested.agent_version = tested.agent_version or version
    if isinstance(backend, ShowsFlow) and "flow" in plan.traits.capabilities:
        try:
            tested.fingerprint = session.limits.run(lambda: backend.flow(call)).fingerprint(session.redactor)
        except AgentError as error:
            session.evidence.notes.append(f"The flow could not be read, so no fingerprint is recorded: {error}")


def _refuse_changes(changed: list[str]) -> None:
    if changed:
        raise Invalid(
            f"the run cannot be resumed: {'; '.join(changed)}. Start a new one with `gate run`", code="changed"
        )


def _open_journal(session: Session, recorded: Recorded | None, must_resume: bool) -> Journal:
    evidence = session.evidence
    tested = session.redactor.record(evidence.tested)
    if recorded and (changed := changes(recorded.header.tested, tested)):
        _refuse_changes(changed if must_resume else [])
        evidence.notes.append(f"Started afresh, because {'; '.join(changed)}.")
        recorded = None
    if recorded:
        session.console.warn(f"Resuming: {len(recorded.trials)} trials are already recorded")
    else:
        given = msgspec.to_builtins(session.options)
        options = {key: value for key, value in given.items() if key not in THIS_ATTEMPT_ONLY}
        recorded = Recorded(Header(JOURNAL_FORMAT, os.urandom(8).hex(), evidence.started, tested, options))
    evidence.run_id, evidence.started = recorded.header.run_id, recorded.header.started
    journal = Journal(session.folder, recorded)
    session.cleanup.callback(journal.close)
    return journal
