"""Any JSON API, by configuration."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Import `BACKEND` on use, since other backends need only this package's paths."""
    if name != "BACKEND":
        raise AttributeError(name)
    from gate.backends.http.backend import HttpBackend

    return HttpBackend
