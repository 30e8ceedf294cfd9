"""What a command tells its caller while it works."""

from collections.abc import Callable

from msgspec import Struct


class PlayStarted(Struct, frozen=True):
    cases: int
    """Those that are not skipped."""


class CaseDecided(Struct, frozen=True):
    failed: bool


class JobAwaited(Struct, frozen=True):
    job: str


class PlayEnded(Struct, frozen=True):
    pass


class Message(Struct, frozen=True):
    """A line for the log. It is not masked yet."""

    text: str


Event = PlayStarted | CaseDecided | JobAwaited | PlayEnded | Message
Emit = Callable[[Event], None]
"""May be called from any thread."""
