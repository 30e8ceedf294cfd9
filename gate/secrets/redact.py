"""The one place where secrets are masked. It runs before any text is cut or escaped."""

import base64
import html
import json
import re
import threading
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

import msgspec

from gate.escape import MASK
from gate.model.result import CheckResult, Run
from gate.secrets.channels import flattened
from gate.secrets.known import KnownSecrets
from gate.secrets.pii import with_kinds_for_values
from gate.secrets.searchable import is_searchable

_OUR_OWN_WORDS = frozenset({"status", "verdict", "kind", "code", "state", "counts"})
_OUR_CHECK = re.compile(
    r"(never\.)?(contains|matches|equals|route|visited|tools|pii)"
    "|leak|held|outcome|grounded|turns|effects|order|json|schema|tool_error"
)
_SHORTEST_IN_PART = 12
_FOREIGN_DATA = frozenset({"args", "output"})
_MOST_DEPTH = 100
T = TypeVar("T")


class Redactor:
    def __init__(self) -> None:
        self._forms: list[str] = []
        self._pieces: dict[str, list[tuple[str, int]]] = {}
        """Pieces of the random-looking secrets, one of which any large part holds, with their secrets and places."""
        self._signs: list[bytes] = []
        """In lower case, as JSON writes them. Text with none of these needs no masking."""
        self.known = KnownSecrets()
        """The values that are masked in disguise too."""
        self._adding = threading.Lock()

    def add(self, *secrets: str) -> None:
        """Mask these from now on. A very short value is a placeholder, and masking it would garble ordinary words."""
        kept = [text for secret in secrets if len(text := secret.strip()) >= (4 if re.search(r"\d", text) else 6)]
        with self._adding:
            self._add(kept)

    def _add(self, kept: list[str]) -> None:
        forms = {form for secret in kept for form in _written_forms(secret)}.difference(self._forms)
        pieces = dict(self._pieces)
        for secret in filter(_looks_random, forms.intersection(kept)):
            size = (_shortest_part(secret) + 1) // 2
            for start in range(0, len(secret) - size + 1, size):
                pieces[secret[start : start + size]] = [*pieces.get(secret[start : start + size], ()), (secret, start)]
        self._forms, self._pieces = sorted(forms.union(self._forms), key=len, reverse=True), pieces
        self._signs = list({msgspec.json.encode(sign.lower())[1:-1] for sign in (*self._forms, *pieces)})

    def add_secrets(self, *secrets: str) -> None:
        """Mask these in disguise too. To say one is no leak by itself."""
        self.add(*secrets)
        self.known.only_mask(*filter(is_searchable, secrets))

    def leave_parts_of(self, secrets: Collection[str]) -> None:
        """Mask these only whole or nearly so, for a conversation whose stored turns must still be searched together."""
        self._pieces = {piece: [at for at in places if at[0] not in secrets] for piece, places in self._pieces.items()}

    def text(self, text: str) -> str:
        return self.known.masked(with_kinds_for_values(self._as_written(text)))

    def _as_written(self, text: str) -> str:
        """Mask each secret in any case, and any half of a random one."""
        lower = text.lower()
        for form in self._forms:
            if form.lower() in lower:
                text = re.sub(re.escape(form), MASK, text, flags=re.IGNORECASE)
        for piece in filter(text.__contains__, self._pieces):
            for secret, start in self._pieces[piece]:
                text = _without_parts(text, secret, start, piece)
        return text

    def record(self, record: T, disguises: bool = False) -> T:
        """A masked copy of a record or of plain data, or the record itself when it holds no secret.

        Looking for disguises is too slow for a whole run, whose trials have each been through it already.
        """
        if not disguises:
            encoded = msgspec.json.encode(record) if self._forms else b""
            lower = encoded.lower() if encoded.isascii() else encoded.decode().lower().encode()
            if not any(sign in lower for sign in self._signs):
                return record
        return masked_by(self.text if disguises else self._as_written, record)


def masked_by(mask: Callable[[str], str], record: T) -> T:
    """A copy with `mask` applied to all of its text."""
    masked: T = _masked(record, mask)
    return masked


def _masked(value: Any, mask: Callable[[str], str], depth: int = 0) -> Any:
    """Mask a value. `depth` counts levels inside an agent's own data, where a number may be a secret too."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, msgspec.Struct):
        fields = (name for name in value.__struct_fields__ if not _is_our_word(value, name))
        changes = {name: _masked(getattr(value, name), mask, name in _FOREIGN_DATA) for name in fields}
        return msgspec.structs.replace(value, **changes)
    if depth > _MOST_DEPTH:
        return mask(flattened(value))
    if isinstance(value, dict):
        return {_masked(key, mask): _masked(item, mask, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)([_masked(item, mask, depth and depth + 1) for item in value])
    if depth and isinstance(value, int | float) and mask(str(value)) != str(value):
        return MASK
    return value


def _is_our_word(record: msgspec.Struct, field: str) -> bool:
    """Whether a field holds the gate's own wording, which a secret such as `passed` must not garble."""
    if isinstance(record, CheckResult) and field == "name":
        return bool(_OUR_CHECK.fullmatch(record.name))
    return field in _OUR_OWN_WORDS or (isinstance(record, Run) and field == "reason")


def _looks_random(text: str) -> bool:
    """Whether a part of this text would tell anything. Parts of words and addresses turn up by themselves."""
    is_one_token = len(text) >= _SHORTEST_IN_PART and not re.search(r"\s|://", text)
    return is_one_token and _is_mixed(text)


def _is_mixed(text: str) -> bool:
    return bool(re.search(r"\d|[a-z][A-Z].*[a-z][A-Z]|[A-Z]{2}[a-z]", text))


def _shortest_part(secret: str) -> int:
    return max(8, len(secret) // 2 - 2)


def _without_parts(text: str, secret: str, start: int, piece: str) -> str:
    """Mask each word that shares a long stretch with the secret, around the piece of it that starts at `start`."""
    head, tail = secret[:start][::-1], secret[start:]

    def masked(word: re.Match[str]) -> str:
        at = word[0].find(piece)
        while at >= 0:
            before = _shared_start(head, word[0][max(0, at - len(head)) : at][::-1])
            part = before[::-1] + _shared_start(tail, word[0][at : at + len(tail)])
            if len(part) >= _shortest_part(secret) and _is_mixed(part):
                return MASK
            at = word[0].find(piece, at + 1)
        return word[0]

    return re.sub(rf"[\w{re.escape(''.join(set(secret)))}]+", masked, text)


def _shared_start(one: str, other: str) -> str:
    return next((one[:at] for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), other)


def _written_forms(secret: str) -> Iterable[str]:
    secret = secret.encode(errors="replace").decode()
    in_json = json.dumps(secret)[1:-1]
    yield from (secret, in_json, in_json.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1])
    yield from (quote(secret, safe=""), quote_plus(secret), html.escape(secret), repr(secret)[1:-1])
    yield base64.b64encode(secret.encode()).decode().rstrip("=")
    if "\n" in secret:
        yield from (line.strip() for line in secret.splitlines() if len(line.strip()) >= 16)
