"""Writing a file so that no reader meets half of it, and keeping two writers apart."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

_thread_locks: dict[str, threading.Lock] = {}
"""The system's lock belongs to the whole process, so it does not keep threads apart."""


def write_atomically(path: Path, pieces: Iterable[bytes], mode: int = 0o666, durable: bool = True) -> None:
    """Replace the file, keeping its permissions. A `durable` write outlasts a power cut. Raises OSError."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.draft")
    try:
        draft.touch(mode)
        with draft.open("wb") as file:
            file.writelines(pieces)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(path: Path, seconds: float = 0.0) -> Iterator[bool]:
    """Take the lock of that name, if it comes free in time, and give whether it did. Raises OSError.

    The system drops the lock when the process dies, so a killed run leaves none behind.
    """
    import fasteners

    among_threads = _thread_locks.setdefault(os.path.realpath(path), threading.Lock())
    among_processes = fasteners.InterProcessLock(path)
    with contextlib.ExitStack() as held:
        if acquired := among_threads.acquire(timeout=seconds):
            held.callback(among_threads.release)
            try:
                acquired = among_processes.acquire(blocking=bool(seconds), timeout=seconds or None)
            except RuntimeError as error:
                raise OSError(0, str(error)) from None
        if acquired:
            held.callback(among_processes.release)
        yield acquired
