"""Child processes: their output is relayed as text, and they end together with what they started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, NoReturn

_LINE_LIMIT = 2**20
_SECONDS_TO_EXIT = 1.0
_SECONDS_FOR_THREADS = 3.0


def start(command: str | list[str], **popen: Any) -> "subprocess.Popen[bytes]":
    """Start a process in a group of its own, so that `end` reaches its children."""
    return subprocess.Popen(command, start_new_session=True, **popen)


def relay(stream: IO[bytes], prefix: str, log: Callable[[str], None]) -> threading.Thread:
    """Pass each line to `log` until the stream ends. An overlong line is dropped: a piece could hold half a secret."""

    def copy() -> None:
        overlong = False
        with stream:
            while line := stream.readline(_LINE_LIMIT):
                was_overlong, overlong = overlong, len(line) == _LINE_LIMIT and not line.endswith(b"\n")
                if not was_overlong:
                    text = "(a line of over 1 MB)" if overlong else line.decode(errors="replace").rstrip("\r\n")
                    log(prefix + text.replace("\r", f"\n{prefix}"))

    thread = threading.Thread(target=copy, daemon=True)
    thread.start()
    return thread


def end(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_SECONDS_TO_EXIT)
    process.wait()


def leave(exit_code: int) -> NoReturn:
    """End this process. A thread that a user's code left stuck gets a few seconds, and is then not waited for."""
    if threading.active_count() > 1:
        deadline = threading.Timer(_SECONDS_FOR_THREADS, os._exit, [exit_code])
        deadline.daemon = True
        deadline.start()
    sys.exit(exit_code)
