"""A trial that is to be played."""

from typing import NamedTuple

from gate.model.result import Trial
from gate.model.suite import Case


class Task(NamedTuple):
    position: int
    number: int
    case: Case
    unrated: Trial | None
    """What an earlier attempt played, and could not have rated."""
    reserved: int
    """The messages that the budget holds for it."""
    started: float
    """By the monotonic clock."""
