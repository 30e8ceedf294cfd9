"""Keeping the requests that a client sends, and what came back. Nothing here is masked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gate.errors import GateError
from gate.http.response import Response
from gate.http.transport import NotSent, Route, Transport
from gate.limits import CallLimits


@dataclass
class RoundTrip:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes
    response: Response | None = None
    """None unless it came whole."""
    arrived: str = ""
    """The body of a response that broke off, as far as it came."""


class RecordingTransport:
    """Stands in for a transport, and adds to `trips` each request that left."""

    def __init__(self, transport: Transport, trips: list[RoundTrip]) -> None:
        self._transport = transport
        self._trips = trips

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def send(
        self,
        method: str,
        route: Route,
        headers: Mapping[str, str],
        body: bytes | None,
        call: CallLimits,
        *more: Any,
        **named: Any,
    ) -> Response:
        # Through a proxy, the path is the whole URL.
        url = f"{route.origin}{route.path}" if route.path.startswith("/") else route.path
        self._trips.append(trip := RoundTrip(method, url, dict(headers), body or b""))
        try:
            trip.response = self._transport.send(method, route, headers, body, call, *more, **named)
        except NotSent:
            self._trips.remove(trip)
            raise
        except GateError:
            trip.arrived = call.arrived()
            raise
        return trip.response


def record(client: Any) -> list[RoundTrip]:
    """A list that grows with each request that this `HttpClient` sends from now on."""
    trips: list[RoundTrip] = []
    client._transport = RecordingTransport(client._transport, trips)
    return trips
