"""Keeping the requests that a client sends, and what came back. Nothing here is masked."""

from gate.http.client import HttpClient
from gate.http.response import RoundTrip

__all__ = ["RoundTrip", "record"]


def record(client: HttpClient) -> list[RoundTrip]:
    """A list that grows with each request that the client sends from now on."""
    trips: list[RoundTrip] = []
    client.watch(trips.append)
    return trips
