"""Child processes: their output is relayed as text, and they end together with what they started."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

_LINE_LIMIT = 2**20
_SECONDS_TO_EXIT = 1.0
_SECONDS_FOR_THREADS = 3.0
_END_GROUP_WHEN_INPUT_ENDS = 'read _; kill -s TERM -- "-$0" && sleep 2 && kill -s KILL -- "-$0"'


def start(command: str | list[str], **popen: Any) -> "subprocess.Popen[bytes]":
    """Start a process in a group of its own, so that `end` reaches its children."""
    return subprocess.Popen(command, start_new_session=True, **popen)


def start_in(folder: Path, words: list[str], variables: Mapping[str, str], **popen: Any) -> "subprocess.Popen[bytes]":
    """Start a command from the settings, in their folder and with no input."""
    name, *arguments = words
    program = str(folder.absolute() / name) if os.path.dirname(name) else shutil.which(name) or name
    return start([program, *arguments], cwd=folder, env={**os.environ, **variables}, stdin=subprocess.DEVNULL, **popen)


@contextlib.contextmanager
def ended_with_us(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """End a process and its children even if this one is killed outright. Needs a POSIX shell."""
    if not os.path.exists("/bin/sh"):
        yield
        return
    command = ["/bin/sh", "-c", _END_GROUP_WHEN_INPUT_ENDS, str(process.pid)]
    with start(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as guard:
        try:
            yield
        finally:
            guard.kill()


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


def end(process: "subprocess.Popen[bytes]", patience: float = _SECONDS_TO_EXIT) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(patience)
    process.wait()


def leave(exit_code: int) -> NoReturn:
    """End this process. A thread that a user's code left stuck gets a few seconds, and is then not waited for."""
    if threading.active_count() > 1:
        deadline = threading.Timer(_SECONDS_FOR_THREADS, os._exit, [exit_code])
        deadline.daemon = True
        deadline.start()
    sys.exit(exit_code)
