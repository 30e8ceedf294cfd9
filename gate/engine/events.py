"""What a command tells its caller while it works."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class PlayStarted:
    cases: int
    """Those that are not skipped."""


@dataclass(frozen=True)
class CaseDecided:
    failed: bool


@dataclass(frozen=True)
class JobAwaited:
    job: str


@dataclass(frozen=True)
class PlayEnded:
    pass


@dataclass(frozen=True)
class Message:
    """A line for the log. It is not masked yet."""

    text: str


Event = PlayStarted | CaseDecided | JobAwaited | PlayEnded | Message
Emit = Callable[[Event], None]
"""May be called from any thread."""
