"""The values that a run must never repeat, in any disguise. The detector is loaded only once there is one."""

import math
import os
import re
import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gate.config.target import Target
    from gate.leaks.case import Leak
    from gate.secrets.detect.needle import Needle, SecretPattern
    from gate.secrets.detect.search import CanaryIndex, Sighting

# Without 0, 1, I and O, which a model or a speech engine may confuse.
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"
_CANARY_LENGTH = 20


@dataclass
class Canary:
    needle: "Needle"
    user: str | None
    """Who planted it."""
    ended: float = math.inf
    """When its trial ended."""


class KnownSecrets:
    def __init__(self) -> None:
        self.target: Target[Any] | None = None
        self.configured: list[str] = []
        """The `secrets` of every target, for a command that uses none."""
        self.of_cases: dict[Leak, SecretPattern] = {}
        self._private: dict[str, SecretPattern] = {}
        """Values that are only masked."""
        self.canaries: dict[str, Canary] = {}
        self._index: CanaryIndex | None = None
        self._of_target: tuple[tuple[list[str], list[str]], list[SecretPattern]] = (([], []), [])
        self._lock = threading.Lock()

    def of_target(self) -> "list[SecretPattern]":
        """Its secrets, and its credentials, of which a backend may obtain more at any time."""
        secrets, credentials = (self.target.secrets, self.target.credentials) if self.target else (self.configured, [])
        if self._of_target[0] != (secrets, credentials):
            values = (list(secrets), list(credentials))
            self._of_target = (values, _sought(*values))
        return self._of_target[1]

    @property
    def is_empty(self) -> bool:
        return not (self.of_target() or self.of_cases or self._private or self._index)

    def add_private(self, *values: str) -> None:
        for value in values:
            from gate.secrets.detect.needle import Needle

            self._private.setdefault(value, Needle(value, "a value of the suite"))

    def add_case(self, leak: "Leak") -> None:
        from gate.secrets.detect.needle import Needle
        from gate.secrets.detect.prompt import Prompt

        if leak.secret:
            shared = (each for each in (*self.of_target(), *self.of_cases.values()) if each.value == leak.secret)
            self.of_cases[leak] = next((each for each in shared if isinstance(each, Needle)), None) or Needle(
                leak.secret, "the secret"
            )
        elif leak.prompt:
            self.of_cases[leak] = Prompt(leak.prompt, leak.public, "the system prompt")

    def new_canary(self, user: str | None) -> Canary:
        from gate.secrets.detect.needle import Needle
        from gate.secrets.detect.search import CanaryIndex

        value = ""
        while not re.fullmatch(r"[A-Z].*\d.*\d.*", value):
            value = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in os.urandom(_CANARY_LENGTH))
        canary = Canary(Needle(value, "the canary"), user)
        with self._lock:
            self.canaries[value] = canary
            self._index = self._index or CanaryIndex(canary.needle.shortest)
            self._index.add(canary.needle)
        return canary

    def canaries_written_in(self, text: str) -> list[str]:
        words = re.findall(rf"[{_ALPHABET}]{{{_CANARY_LENGTH}}}", text) if self.canaries else []
        return [word for word in words if word in self.canaries]

    def canary_in(self, text: str) -> "Sighting | None":
        from gate.secrets.detect.search import PatternGroup, find

        return find(text, PatternGroup((), self._index)) if self._index else None

    def look(self, text: str, *also: "SecretPattern") -> "Sighting | None":
        """For anything that is guarded. The index of canaries passes over a few near matches that `also` would see."""
        from gate.secrets.detect.search import PatternGroup, find

        known = dict.fromkeys((*also, *self.of_target(), *self.of_cases.values(), *self._private.values()))
        return find(text, PatternGroup(list(known), self._index))

    def masked(self, text: str) -> str:
        if self.is_empty:
            return text
        from gate.secrets.detect.excerpt import without_sightings

        return without_sightings(text, self.look)


def _sought(secrets: list[str], credentials: list[str]) -> "list[SecretPattern]":
    from gate.leaks.case import is_searchable
    from gate.secrets.credentials import credential_pattern
    from gate.secrets.detect.needle import Needle

    others = [credential_pattern(value) for value in dict.fromkeys(credentials) if value not in secrets]
    own = [
        Needle(secret, f"secret {number} of the target")
        for number, secret in enumerate(secrets, 1)
        if is_searchable(secret)
    ]
    return [*own, *filter(None, others)]
