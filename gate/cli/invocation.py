"""One run of one command: its console, its secrets, and how it ends."""

import os
import signal
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from gate.cli.console import Console
from gate.config.credentials import credentials_in_environment
from gate.errors import GateError, Invalid, Stopped
from gate.escape import cut
from gate.files import is_text
from gate.limits import RunLimits
from gate.model.result import EXIT_CODES, Problem
from gate.secrets.redact import Redactor

REPORTING_COMMANDS = ("run", "leak", "check", "resume", "demo")
_MESSAGE_LIMIT = 2000


class Invocation:
    def __init__(self, argv: Sequence[str], workflow_entry: Any = None) -> None:
        self.argv = list(argv)
        self.workflow_entry = workflow_entry
        self.git_environment: dict[str, str] = {}
        """Variables for the history branch's git calls alone: the Action's token."""
        self.history_in_cache = False
        self.result: Any = None
        words = [word for word in argv if not word.startswith("-")]
        self.command = " ".join(self.argv[:2] if self.argv[:2] == words[:2] and words[:1] == ["agent"] else words[:1])
        self.redactor = Redactor()
        self.redactor.add(*credentials_in_environment())
        self.console = Console(self.redactor, json="--json" in argv or words[:1] == ["agent"])

    def guard(self, command: Callable[[], int | None]) -> int:
        """Whatever goes wrong ends as a message and an exit code."""
        try:
            if garbled := next((word for word in self.argv if not is_text(word)), None):
                raise click.UsageError(f"the argument {garbled!r} is not valid UTF-8 text")
            return command() or 0
        except click.UsageError as error:
            return self._bad_usage(error)
        except (Exception, KeyboardInterrupt) as error:
            failure = as_gate_error(error)
            if os.environ.get("GATE_DEBUG"):
                self.console.warn(traceback.format_exc())
            return self.finish(EXIT_CODES[failure.verdict], None, failure.problems)

    def finish(self, exit_code: int = 0, result: Any = None, problems: Sequence[Problem] = ()) -> int:
        """Print the problems and, with --json, the one object."""
        self.result = result
        errors = [Problem(p.code, cut(self.redactor.text(str(p)), _MESSAGE_LIMIT)) for p in problems]
        if self.console.json:
            envelope = {"ok": not exit_code, "command": self.command, "exit_code": exit_code}
            self.console.emit({**envelope, "result": self.redactor.record(result), "errors": errors})
        for error in errors:
            self.console.warn(f"gate: {error.message} [{error.code}]")
        return exit_code

    def _bad_usage(self, error: click.UsageError) -> int:
        advice = f" Try `{error.ctx.command_path} --help`." if error.ctx else ""
        failure = Invalid(error.format_message() + advice, code="usage")
        if self.command in REPORTING_COMMANDS and not {"--serve", "--dry-run"} & set(self.argv):
            from gate.cli.gated import report_failure

            return report_failure(self, self._out_folder(), failure)
        return self.finish(EXIT_CODES["invalid"], None, failure.problems)

    def _out_folder(self) -> Path:
        """Where the reports would have gone, from arguments that could not be parsed."""
        folder = "gate-results"
        for word, following in zip(self.argv, [*self.argv[1:], folder], strict=True):
            if word == "--out" or word.startswith("--out="):
                folder = word.partition("=")[2] or following
        return Path(folder)


def as_gate_error(error: BaseException) -> GateError:
    if isinstance(error, GateError):
        return error
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return Stopped("interrupted", code="interrupted")
    if isinstance(error, MemoryError):
        return Invalid("the command ran out of memory; use smaller inputs, or lower --concurrency", code="resources")
    if isinstance(error, OSError):
        return Invalid(error.strerror or str(error), code="storage", file=str(error.filename or ""))
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(place.filename).name}:{place.lineno}"
    return Invalid(f"internal error at {where}: {type(error).__name__}: {error}", code="internal")


@contextmanager
def stopping_on_signals(limits: RunLimits) -> Iterator[None]:
    def stop(number: int, _: Any) -> None:
        limits.abort(Problem("interrupted", f"the run was interrupted by {signal.Signals(number).name}"))

    names = ("SIGINT", "SIGTERM", "SIGBREAK") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    previous = [signal.signal(number, stop) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)
