"""URLs, read by the same parser that the connection uses."""

import ipaddress
from typing import NamedTuple

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        port = "" if self.port == _DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host.strip("[]")).is_loopback
        except ValueError:
            return self.host == "localhost"


def origin_of(url: str) -> Origin | None:
    """A URL's origin. None for anything but an http or https URL with a host."""
    try:
        parts = parse_url(url)
    except LocationParseError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not parts.host:
        return None
    return Origin(parts.scheme, parts.host, parts.port or _DEFAULT_PORTS[parts.scheme])


def ending_in(url: str, path: str) -> str:
    """An API's address for one operation, whether `url` is its base or names that path already."""
    base, mark, query = url.partition("?")
    return f"{base.rstrip('/').removesuffix(path)}{path}{mark}{query}"
