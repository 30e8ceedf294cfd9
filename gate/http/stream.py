"""Server-sent events and NDJSON: the events in a body, and the moment at which a stream is over."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from gate.errors import AgentError
from gate.jsontext import TooDeep, parse_reply_json

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_JSON_LINES = re.compile("nd-?json|json-?l|stream\\+json", re.IGNORECASE)


class Event(NamedTuple):
    name: str
    data: str
    end: int = 0
    """How far into the text its data reaches."""

    @property
    def is_end_mark(self) -> bool:
        return self.data.strip() == "[DONE]"

    def json(self) -> Any:
        try:
            return parse_reply_json(self.data)
        except TooDeep as error:
            raise AgentError(f"an event of the stream cannot be read ({error}): {self.data}") from None
        except ValueError:
            raise AgentError(f"the stream holds an event that is not JSON: {self.data}") from None


IsLast = Callable[[Event], bool]


def is_sse(headers: Mapping[str, str]) -> bool:
    return "text/event-stream" in headers.get("content-type", "").lower()


def is_json_lines(headers: Mapping[str, str]) -> bool:
    return bool(_JSON_LINES.search(headers.get("content-type", "")))


def events_in(text: str, by_line: bool = False) -> Iterator[Event]:
    """The server-sent events of a text, or `by_line` one event for each line."""
    name, data, end = "message", list[str](), 0
    for match in _LINE.finditer(text):
        field, _, value = (line := match[1]).partition(":")
        if by_line:
            if line.strip():
                yield Event(name, line, match.end(1))
        elif field == "data":
            data.append(value.removeprefix(" "))
            end = match.end(1)
        elif field == "event":
            name = value.strip()
        elif not line:
            if data or name != "message":
                yield Event(name, "\n".join(data), end)
            name, data = "message", []


class EndWatch:
    """Tells, as a body grows, whether its latest event is one that ends the stream."""

    def __init__(self, is_last: IsLast | None, by_line: bool) -> None:
        self._is_last = is_last
        self._by_line = by_line
        self._read = 0
        self._is_over = False

    def is_over(self, content: bytearray, added: int) -> bool:
        since = max(self._read, len(content) - added - 3)
        separators = (b"\n",) if self._by_line else (b"\n\n", b"\r\n\r\n", b"\r\r")
        end = max(content.rfind(separator, since) for separator in separators)
        if content[-16:].rstrip().endswith(b"[DONE]"):
            end = len(content)
        if end > self._read:
            text, self._read = content[self._read : end].decode(errors="replace"), end
            for event in list(events_in(text, self._by_line))[-1:]:
                self._is_over = event.is_end_mark or bool(self._is_last and self._is_last(event))
        return self._is_over
