"""The requests and responses of `gate agent chat --raw`, for people."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from gate.jsontext import as_text


def render_raw(trips: Sequence[dict[str, Any]]) -> str:
    return "\n\n".join("\n".join(_lines(trip["request"], trip["response"])) for trip in trips)


def _lines(request: dict[str, Any], response: dict[str, Any]) -> Iterator[str]:
    yield f"> {request['method']} {request['url']}"
    yield from _message(">", request)
    yield f"< HTTP {response['status']}" if response["status"] else "< The response did not arrive whole."
    yield from _message("<", response)
    if response["paths"]:
        yield "Paths into each event's data:" if response["stream"] else "Paths:"
    for path, value in response["paths"].items():
        yield f"  {path}  {json.dumps(value, ensure_ascii=False)}"


def _message(mark: str, message: dict[str, Any]) -> Iterator[str]:
    for name, value in message["headers"].items():
        yield f"{mark} {name}: {value}"
    body = message["body"]
    for document in body if message.get("stream") and isinstance(body, list) else [body]:
        yield from (f"{mark} {line}" for line in as_text(document).splitlines())
