"""Finding which of many strings a text holds, in a time that hardly depends on how many they are."""

import struct
import sys
from collections.abc import Iterator
from itertools import compress, count
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
Places = set[int] | None
"""None where the strings are so few that each was simply searched for."""
_SEARCHES_A_LOOKUP = 32
"""Looking up every place of a text costs about as much as searching it for this many strings, one by one."""
_LONGEST_STEP = 4
_CROWD = 4
_Code = Literal["Q", "I", "B"]
_BLOCK_CODES: dict[int, _Code] = {11: "Q", 8: "Q", 4: "I", 1: "B"}
"""For strings of at least each length, the type of number as which their blocks are read."""


def utf8(text: str) -> bytes:
    """The bytes by which to file or search a text, even one with half of a surrogate pair."""
    return text.encode(errors="surrogatepass")


class SubstringIndex(Generic[T]):
    """Strings, each with the values that were filed under it. One thread at a time may add, while any search."""

    def __init__(self) -> None:
        self._values: dict[bytes, list[T]] = {}
        self._by_least_length: dict[int, _Blocks] = {}
        """A short string makes the search slower, so it is kept apart from the long ones."""

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, key: bytes, value: T) -> None:
        is_new = key not in self._values
        self._values.setdefault(key, []).append(value)
        if is_new:
            least = next(least for least in _BLOCK_CODES if len(key) >= least)
            blocks = self._by_least_length.get(least) or _Blocks(_BLOCK_CODES[least])
            blocks.add(key)
            self._by_least_length = self._by_least_length | {least: blocks}

    def found_in(self, data: bytes) -> Iterator[T]:
        """The values of each string that is in the data, in no particular order."""
        for values, _ in self.places_in(data):
            yield from values

    def places_in(self, data: bytes) -> list[tuple[list[T], Places]]:
        """For each string that is in the data, its values and where it starts."""
        found = []
        for blocks in self._by_least_length.values():
            for key, places in blocks.places_in(data).items():
                found.append((self._values[key], places))
        return found


class _Blocks:
    """Strings filed under blocks of their bytes. As numbers, a text's blocks are looked up without a Python loop."""

    def __init__(self, code: _Code) -> None:
        self._width = struct.calcsize(code)
        self._code: _Code = code
        self._keys: list[bytes] = []
        self._by_block: dict[int, list[tuple[bytes, int]]] = {}
        """Keys, each with the place of the block in it."""
        self._step = _LONGEST_STEP
        """Every key is filed under this many neighbouring blocks, so only one place in as many is looked up."""

    def add(self, key: bytes) -> None:
        step = next(step for step in (_LONGEST_STEP, 2, 1) if step + self._width - 1 <= len(key))
        places = len(key) - self._width - step + 2
        # Keys and addresses tend to be alike at their ends, and numbered names in the middle.
        first = (places - 1) // 2
        if self._crowd_at(key, first, step) > _CROWD:
            first = min(range(places), key=lambda first: self._crowd_at(key, first, step))
        for at in range(first, first + step):
            self._by_block.setdefault(self._block(key, at), []).append((key, at))
        self._step = min(self._step, step)
        self._keys.append(key)

    def _block(self, key: bytes, at: int) -> int:
        return int.from_bytes(key[at : at + self._width], sys.byteorder)

    def _crowd_at(self, key: bytes, first: int, step: int) -> int:
        return max([len(self._by_block.get(self._block(key, at), ())) for at in range(first, first + step)])

    def places_in(self, data: bytes) -> dict[bytes, Places]:
        if len(self._keys) * self._step <= _SEARCHES_A_LOOKUP:
            # `in` first tries the key as a number, which costs more than a short search.
            return {key: None for key in self._keys if data.find(key) >= 0}
        view, filed, width = memoryview(data), self._by_block, self._width
        found: dict[bytes, set[int]] = {}
        for start in range(0, min(width, len(data)), self._step):
            blocks = view[start : len(data) - (len(data) - start) % width].cast(self._code)
            for number in () if filed.keys().isdisjoint(blocks) else compress(count(), map(filed.__contains__, blocks)):
                for key, offset in filed[blocks[number]]:
                    if (at := start + number * width - offset) >= 0 and data.startswith(key, at):
                        found.setdefault(key, set()).add(at)
        return {**found}
