"""Running a plan to its end, or as far as its limits allow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from msgspec.structs import replace

from gate.backends.base import Backend, PlaysBatches, PlaysTurns, RunsJobs
from gate.engine.conversations import Player
from gate.engine.journal import Journal
from gate.engine.plan import Plan
from gate.engine.record import TrialRecorder
from gate.engine.schedule import Schedule
from gate.errors import Stopped
from gate.limits import RunLimits
from gate.model.result import Run
from gate.model.suite import ReadOptions
from gate.verdict.grade import Grader
from gate.verdict.repeat import most_trials


class Progress(Protocol):
    def case_done(self, failed: bool) -> None: ...

    def announce(self, message: str) -> None: ...


@dataclass
class Execution:
    plan: Plan
    backend: Backend[Any]
    journal: Journal
    recorder: TrialRecorder
    grader: Grader
    limits: RunLimits
    progress: Progress
    options: ReadOptions
    concurrency: int
    fail_fast: bool = False
    job: str | None = None

    def run(self, evidence: Run) -> bool:
        """Add what happens to `evidence`, even when an error is raised. True if nothing is left to resume."""
        schedule = Schedule(self.plan, self.grader, self.journal, self.limits, self.fail_fast, self.progress.case_done)
        try:
            finished = (self._run_jobs if self.plan.traits.shape == "job" else self._play)(schedule, evidence)
        finally:
            if self.plan.suites:
                evidence.cases = [
                    replace(case, attempts=sorted(case.attempts, key=lambda trial: trial.number))
                    for case in self.plan.results
                ]
            evidence.calls = sum(trial.calls for case in evidence.cases for trial in case.attempts)
            evidence.tokens = sum(trial.tokens for case in evidence.cases for trial in case.attempts)
        if not finished:
            evidence.gaps += self.limits.stopped_error().problems
        return finished

    def _supervise(self, work: Callable[[], None], threads: int) -> None:
        try:
            self.limits.supervise([work] * threads)
        except Stopped as error:
            self.limits.stop(error.problems[0])

    def _play(self, schedule: Schedule, evidence: Run) -> bool:
        player = Player(self.plan, schedule, self.recorder, self.journal, self.limits)
        if self.plan.traits.shape == "batches":
            assert isinstance(self.backend, PlaysBatches)
            work = partial(player.play_batches, self.backend)
        else:
            assert isinstance(self.backend, PlaysTurns)
            work = partial(player.play_turns, self.backend)
        self._supervise(work, min(self.concurrency, sum(most_trials(case.rule) for case in self.plan.results)))
        return schedule.finished

    def _run_jobs(self, schedule: Schedule, evidence: Run) -> bool:
        from gate.engine.jobs import JobRunner

        assert isinstance(self.backend, RunsJobs)
        parts = (self.plan, schedule, self.recorder, self.journal, self.limits, self.options, self.backend.redactor)
        runner = JobRunner(self.backend, *parts, self.progress.announce)
        evidence.single_trials = all(case.rule.repeat == 1 for case in self.plan.results)
        try:
            if self.job:
                runner.attach(self.job)
            self._supervise(runner.work, min(self.concurrency, self.backend.jobs_at_once))
        finally:
            evidence.jobs = list(runner.ids.values())
            evidence.cases = runner.unplanned
            evidence.notes += dict.fromkeys(runner.notes)
            evidence.gaps += [gap for gaps in runner.ended.values() for gap in gaps]
        return runner.finished
