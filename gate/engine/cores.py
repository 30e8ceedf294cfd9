"""Keeping a run's workers on one core.

Only one of them runs Python at a time. Handing the interpreter from core to core costs a fifth more CPU.
"""

import contextlib
import os
import sys
import threading
import time
from pathlib import Path

_SECONDS_BETWEEN_LOOKS = 0.25
_PLACE_OF_THE_CORE = 36
"""Among the fields of `/proc/self/stat` that follow the program's name."""


class SharedCore:
    """The core of the process's first thread. That is left free, so the system keeps choosing an idle one for all."""

    def __init__(self) -> None:
        self._core: int | None = None
        self._next_look = 0.0
        self._of_this_thread = threading.local()

    def join(self) -> None:
        """Move the calling thread there, where the system allows it. Whatever it starts stays there too."""
        if sys.platform != "linux":
            return
        with contextlib.suppress(OSError):
            if (now := time.monotonic()) >= self._next_look:
                self._next_look = now + _SECONDS_BETWEEN_LOOKS
                self._core = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_PLACE_OF_THE_CORE])
            if (core := self._core) is not None and core != getattr(self._of_this_thread, "core", None):
                self._of_this_thread.core = core
                os.sched_setaffinity(0, {core})
