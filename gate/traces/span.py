"""A span, free of its encoding."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct


class Span(Struct, frozen=True, kw_only=True):
    """One timed piece of an agent's work. Ids are lower-case hex, and times are nanoseconds on the sender's clock."""

    trace: str
    id: str
    parent: str
    name: str
    start: int
    end: int
    attributes: Mapping[str, Any]
    events: Mapping[str, Mapping[str, Any]]
    """The attributes of the last event of each name."""
    error: str | None
    """The status message, which may be empty, of a span that failed."""
    lost_attributes: bool

    def first(self, *keys: str) -> Any:
        """The value of the first of these attributes that the span has."""
        for key in keys:
            if (value := self.attributes.get(key)) is not None:
                return value
        return None
