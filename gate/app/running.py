"""Starting or continuing a run: `gate run`, `leak`, `demo` and `resume`."""

import contextlib
import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from gate.app.baselines import hold_results_to_baseline
from gate.app.caller import Caller
from gate.app.capacity import trials_that_fit
from gate.app.comparing import take_baseline_from
from gate.app.context import Context
from gate.app.folder import ReportFolder
from gate.app.last_failures import hand_on, with_last_run
from gate.app.leftovers import settle_leftovers
from gate.app.models import Models
from gate.app.options import DEFAULT_OUT, Options
from gate.app.planning import estimate_of, make_plan, with_demo_files
from gate.app.rechecking import Rechecking
from gate.app.reporting import Outcome, report_failure, run_and_report
from gate.app.resuming import continued_or_new, note_if_versions_mix, refuse_changes_known_offline
from gate.app.spending import Meter
from gate.app.targets import admit, open_client
from gate.app.tracing import start_tracers
from gate.app.versions import VersionWatch
from gate.backends.base import Backend
from gate.backends.flow import ShowsFlow
from gate.engine.entries import Closed, Gap
from gate.engine.execute import execute
from gate.engine.journal import Journal, discard_if_finished, read_journal
from gate.engine.plan import Plan
from gate.engine.record import TrialRecorder
from gate.engine.recorded import StoredRun
from gate.engine.setup import Setup
from gate.engine.vet import grants_needed
from gate.errors import AgentError, Invalid
from gate.limits import CallLimits
from gate.model.result import Run
from gate.verdict.decide import NO_HISTORY


def run_suites(options: Options, caller: Caller) -> Outcome:
    """Run the suites. A dry run only plans them, so its cases stay pending and it writes nothing."""
    try:
        options = with_last_run(options)
    except Invalid as error:
        return report_failure(None if options.dry_run else options.out, caller, error)
    if options.dry_run:
        return run_and_report(msgspec.structs.replace(options, out=None, fail_on_drop=False), caller, _plan_only)

    def gather(context: Context, folder: ReportFolder, evidence: Run) -> None:
        if options.failed:
            folder.keep_reports()
        folder.mark_unfinished(evidence.started)
        if folder.path:
            discard_if_finished(folder.path)
        _play(context, evidence, _unfinished(folder.path, evidence), must_resume=False)

    return run_and_report(with_demo_files(options), caller, gather)


def _plan_only(context: Context, folder: ReportFolder, evidence: Run) -> None:
    evidence.notes.append(str(estimate_of(make_plan(context, evidence))))


def resume_run(options: Options, caller: Caller) -> Outcome:
    """Continue the run recorded in `out`, or wait for the platform's `job`."""
    path = Path(options.out or DEFAULT_OUT)

    def gather(context: Context, folder: ReportFolder, evidence: Run) -> None:
        stored = read_journal(path)
        if stored is None:
            folder.keep_reports()
        folder.mark_unfinished(evidence.started)
        meant = _meant(stored, options, path)
        if recorded_options(meant, options) != context.options:
            raise Invalid(f"another command changed the run in {path}; try again", code="locked")
        _play(context, evidence, meant or _unfinished(path, evidence), must_resume=meant is not None)

    settled = options
    # A journal that cannot be read is met again under the lock, and reported from there.
    with contextlib.suppress(Invalid, OSError):
        settled = stored_run(options)[1]
    return run_and_report(settled, caller, gather)


def stored_run(options: Options) -> tuple[StoredRun | None, Options]:
    """The run in `out` that the options mean, if any, and its options with these on top."""
    path = Path(options.out or DEFAULT_OUT)
    meant = _meant(read_journal(path), options, path)
    return meant, recorded_options(meant, options)


def _meant(stored: StoredRun | None, options: Options, folder: Path) -> StoredRun | None:
    if not (stored or options.job):
        raise Invalid(f"no run is recorded in {folder}; give --out, or --job ID", code="not_found")
    return stored if stored and (not options.job or options.job in stored.jobs.values()) else None


def recorded_options(stored: StoredRun | None, given: Options) -> Options:
    if stored is None:
        return given
    try:
        return with_demo_files(msgspec.convert(stored.header.options | msgspec.to_builtins(given), Options))
    except msgspec.ValidationError as error:
        raise Invalid(f"the journal is damaged: {error}") from None


def _play(context: Context, evidence: Run, older: StoredRun | None, must_resume: bool) -> None:
    """Play the plan. `older` is the unfinished run in the folder, which is continued or else set aside."""
    options, limits, began = context.options, context.limits, time.monotonic()
    if options.fail_on_drop and not (options.history or options.history_branch):
        raise Invalid(NO_HISTORY, code="usage")
    if options.last_run:
        hand_on(context, options.last_run, evidence)
    plan, comparing, measuring = make_plan(context, evidence)
    if (concurrency := trials_that_fit(context.concurrency)) < context.concurrency:
        evidence.notes.append(f"The limit on open files (ulimit -n) holds --concurrency to {concurrency}.")
    http = open_client(context, concurrency)
    models = Models(context, plan, http)
    rate = models.rater.rate if models.rater else None
    evidence.tested.judge = models.judge.settings.model if models.judge else ""
    evidence.tested.simulator = models.simulator.settings.model if models.simulator else ""
    if older and must_resume:
        refuse_changes_known_offline(context, evidence, older)
    other = comparing.against
    tracer, other_tracer = start_tracers(context, plan.target, other.target if other else None)
    backend = admit(context, plan.target, grants_needed(plan.cases, plan.traits) if plan.suites else ["talk"], http)
    versions = VersionWatch(context, http)
    continuable = older if must_resume or options.resume else None
    try:
        versions.begin(backend, plan, evidence)
        other_backend = other and admit(context, other.target, grants_needed(other.cases, other.traits), http)
        if other and other_backend:
            versions.begin_other(other_backend, other, evidence)
    finally:
        if older:
            note_if_versions_mix(context, versions, older, evidence)
    _fingerprint(context, backend, plan, evidence)
    stored = continued_or_new(context, evidence, versions, continuable, must_resume)
    versions.record_in(evidence)
    journal = None if options.out is None else Journal(Path(options.out), stored)
    if journal:
        context.cleanup.callback(journal.close)
        evidence.resume = shlex.join(["gate", "resume", *["--out", options.out or ""] * (options.out != DEFAULT_OUT)])
    if older and older is not stored:
        settle_leftovers(context, backend, older, evidence)
    meter = Meter(models, stored, journal, began)
    setup = Setup(
        plan=plan,
        backend=backend,
        recorder=TrialRecorder(plan.target.guarded, context.redactor, rate),
        judge=models.judge,
        simulator=models.simulator,
        limits=limits,
        emit=meter.listening(context.caller.emit),
        concurrency=concurrency,
        grader=context.grader,
        journal=journal,
        earlier=stored,
        fail_fast=options.fail_fast,
        job=options.job,
        read_options=context.read_options,
        rounds=comparing.rounds,
        tracer=tracer,
        measures=options.measure,
    )
    if other and other_backend:
        recorder = TrialRecorder(other.target.guarded, context.redactor, rate)
        against = replace(setup, plan=other, backend=other_backend, recorder=recorder, tracer=other_tracer)
        setup = replace(setup, against=against)
    tracers = [each for each in (tracer, other_tracer) if each]
    for each in tracers:
        each.on_gap = lambda gap: setup.note(Gap(gap))
    # A finished run is only reported again, and a job that was attached to is the whole of its run.
    may_be_stale = evidence.resumed and not (versions.is_read or stored.finished or "job" in stored.header.options)
    rechecking = Rechecking(context, setup) if may_be_stale else None
    try:
        models.make_ready(backend, stored)
        finished = rechecking.play(evidence) if rechecking else execute(setup, evidence)
    finally:
        evidence.notes += [*http.rate_limits(), *backend.warnings]
        evidence.gaps += dict.fromkeys([*setup.earlier.gaps, *(gap for each in tracers for gap in each.gaps())])
        if other:
            take_baseline_from(other, evidence, context.grader)
        meter.add_to(evidence, setup, rechecking.recorded() if rechecking else stored)
        evidence.notes += rechecking.notes if rechecking else stored.set_aside
    finished = versions.confirm(setup, evidence) and finished
    if measuring:
        measuring.write(evidence)
    if not plan.suites:
        hold_results_to_baseline(context, evidence, are_ours=False)
    if finished:
        evidence.resume = ""
        # Only once the reports are written is there nothing left to resume.
        context.cleanup.push(lambda failed, *_: None if failed else setup.note(Closed()))


def _unfinished(folder: Path | None, evidence: Run) -> StoredRun | None:
    try:
        stored = read_journal(folder) if folder else None
    except Invalid as error:
        evidence.notes.append(f"Started afresh: {error}.")
        return None
    return None if stored is None or stored.closed else stored


def _fingerprint(context: Context, backend: Backend[Any], plan: Plan, evidence: Run) -> None:
    """Record the agent's flow, where the platform can show it."""
    if isinstance(backend, ShowsFlow) and "flow" in plan.traits.capabilities:
        call = CallLimits(context.limits, plan.target.settings.timeout, grace=True)
        try:
            evidence.tested.fingerprint = context.limits.run(lambda: backend.flow(call)).fingerprint(context.redactor)
        except AgentError as error:
            evidence.notes.append(f"The flow could not be read, so no fingerprint is recorded: {error}")
