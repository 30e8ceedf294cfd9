"""Everything that is printed: masked, then made harmless to a terminal and a CI log."""

import contextlib
import sys
import time
from typing import Any, TextIO

import msgspec

from gate.escape import for_log, json_for_log
from gate.secrets.redact import Redactor

_SECONDS_BETWEEN_LINES = 10.0


class Console:
    def __init__(self, redactor: Redactor, json: bool) -> None:
        self.json = json
        self._redactor = redactor

    def say(self, text: str) -> None:
        """A result for people. With --json, standard output is kept for the one object."""
        self.verbatim(for_log(self._redactor.text(text)))

    def warn(self, text: str) -> None:
        _write(sys.stderr, for_log(self._redactor.text(text)))

    def verbatim(self, text: str) -> None:
        """For text that is already masked and escaped, such as a workflow command."""
        _write(sys.stderr if self.json else sys.stdout, text)

    def emit(self, masked: Any) -> None:
        _write(sys.stdout, json_for_log(msgspec.json.encode(masked)))


def _write(stream: TextIO | None, line: str | bytes) -> None:
    """A closed stream or a narrow locale must not change the verdict."""
    if stream is None:
        return
    with contextlib.suppress(OSError):
        stream.buffer.write(
            (line.encode(stream.encoding, "backslashreplace") if isinstance(line, str) else line) + b"\n"
        )
        stream.flush()


class Progress:
    """A bar on a terminal; elsewhere a plain line for each tenth of the cases, and when it has been quiet."""

    def __init__(self, console: Console, total: int) -> None:
        self._console = console
        self._total = total
        self._done = self._failed = 0
        self._last_line = time.monotonic()
        self._bar = None
        if total and sys.stderr and sys.stderr.isatty():
            import shutil

            from tqdm import tqdm

            # A container's terminal may report no size, and tqdm then draws nothing.
            columns, rows = shutil.get_terminal_size()
            self._bar = tqdm(total=total, unit="case", leave=False, ncols=(columns or 80) - 1, nrows=rows or 24)

    def case_done(self, failed: bool) -> None:
        self._done += 1
        self._failed += failed
        if self._bar is not None:
            self._bar.set_postfix_str(f"{self._failed} failed", refresh=False)
            self._bar.update()
            return
        next_tenth = self._done * 10 // self._total > (self._done - 1) * 10 // self._total
        if next_tenth or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self._console.warn(f"{self._done}/{self._total} cases done, {self._failed} failed")

    def announce(self, message: str) -> None:
        self.close()
        self._console.warn(message)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None
