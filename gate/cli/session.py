"""What a command works with: its options, settings and limits, and the evidence that it gathers."""

import contextlib
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path

from gate.cli.backup import back_up_reports, move_others_files_aside
from gate.cli.folder import write_reports
from gate.cli.invocation import Invocation, stopping_on_signals
from gate.cli.options import Options
from gate.cli.provenance import now
from gate.config.load import Config
from gate.config.settings import IgnoreRule, parse_time
from gate.escape import cut
from gate.limits import RunLimits
from gate.model.result import Problem, Run
from gate.model.suite import ReadOptions
from gate.verdict.decide import conclude
from gate.verdict.grade import Grader

_PROBLEM_LIMIT = 4000


class Session:
    """A command adds what it learns to `evidence`, which is reported however the command ends."""

    def __init__(self, invocation: Invocation, options: Options) -> None:
        self.invocation = invocation
        self.console = invocation.console
        self.redactor = invocation.redactor
        self.options = options
        self.folder = Path(options.out)
        self.evidence = Run(started=now().isoformat())
        self.cleanup = contextlib.ExitStack()
        """Closed after the reports are written."""
        self.when_reported: Callable[[], None] = lambda: None
        self.warnings: list[str] = []
        self.notes: list[str] = []
        """For the reports, whatever becomes of the evidence."""

    @cached_property
    def config(self) -> Config:
        return Config(Path(self.options.config) if self.options.config else None, self.redactor)

    @cached_property
    def limits(self) -> RunLimits:
        """From its first use, a signal stops the work cleanly."""
        options = self.options
        wait = parse_time(self.config.file.wait) if options.wait is None else options.wait
        limits = RunLimits(wait, options.max_calls, options.max_tokens)
        self.cleanup.enter_context(stopping_on_signals(limits))
        return limits

    @cached_property
    def grader(self) -> Grader:
        file = self.config.file
        checks = [check.strip() for given in self.options.ignore for check in given.split(",") if check.strip()]
        rules = [*file.ignore, *(IgnoreRule(check=check, reason="--ignore") for check in checks)]
        return Grader(rules, file.thresholds, (self.options.rated or file.rated) == "track", now().date())

    @cached_property
    def read_options(self) -> ReadOptions:
        options, file = self.options, self.config.file
        empty_actions = options.empty_actions or file.empty_actions
        exact = options.exact_actions or file.exact_actions
        return ReadOptions(empty_actions or "none", exact, options.pass_rate, bool(empty_actions or exact))

    def safe(self, text: str) -> str:
        return cut(self.redactor.text(text), _PROBLEM_LIMIT)

    def warn(self, run: Run, text: str) -> None:
        """Trouble that changes no verdict, found after the run was masked."""
        self.warnings.append(self.safe(text))
        run.notes.append(self.warnings[-1])

    def keep_reports(self) -> None:
        """Copy the last reports aside, for a command that may have been meant to read them."""
        back_up_reports(self.folder)

    def keep_others_files(self, already_read: Collection[Path] = ()) -> None:
        self.notes += move_others_files_aside(self.folder, already_read)

    def mark_unfinished(self, already_read: Collection[Path] = ()) -> None:
        """Replace older reports, so that a killed run leaves no stale pass."""
        self.keep_others_files(already_read)
        gap = Problem("unfinished", "the run has not finished: it is still going, or it was killed")
        write_reports(self.folder, conclude(Run(started=self.evidence.started, gaps=[gap])))
