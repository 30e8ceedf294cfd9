"""A trial that is to be played."""

from typing import NamedTuple

from gate.model.result import Trial
from gate.model.suite import Case


class Task(NamedTuple):
    position: int
    number: int
    case: Case
    unrated: Trial | None
    """What an earlier attempt played, and the judge has yet to rate."""
    reserved: int
    """The messages that the budget holds for it."""
    started: float
    """By the monotonic clock."""
