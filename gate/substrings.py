"""Finding which of many strings a text holds, in a time that hardly depends on how many they are."""

import sys
from collections.abc import Iterator
from typing import Generic, Literal, TypeVar

T = TypeVar("T")
_SEARCHES_A_LOOKUP = 32
"""Looking up every place of a text costs about as much as searching it for this many strings, one by one."""
_LONGEST_STEP = 4
_CROWD = 4


def utf8(text: str) -> bytes:
    """The bytes by which to file or search a text, even one with half of a surrogate pair."""
    return text.encode(errors="surrogatepass")


class SubstringIndex(Generic[T]):
    """Strings, each with the values that were filed under it. One thread at a time may add, while any search."""

    def __init__(self) -> None:
        self._values: dict[bytes, list[T]] = {}
        self._long, self._short = _Blocks(8, "Q"), _Blocks(4, "I")
        self._tiny: list[bytes] = []

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, key: bytes, value: T) -> None:
        is_new = key not in self._values
        self._values.setdefault(key, []).append(value)
        if is_new:
            (self._long.add if len(key) >= 8 else self._short.add if len(key) >= 4 else self._tiny.append)(key)

    def found_in(self, data: bytes) -> Iterator[T]:
        """The values of each string that is in the data, in no particular order."""
        for key in filter(data.__contains__, (*self._long.likely(data), *self._short.likely(data), *self._tiny)):
            yield from self._values[key]


class _Blocks:
    """Strings filed under blocks of their bytes. As numbers, a text's blocks are looked up without a Python loop."""

    def __init__(self, width: int, code: Literal["Q", "I"]) -> None:
        self._width = width
        self._code: Literal["Q", "I"] = code
        self._keys: list[bytes] = []
        self._by_block: dict[int, list[bytes]] = {}
        self._step = _LONGEST_STEP
        """Every key is filed under this many neighbouring blocks, so only one place in as many is looked up."""

    def add(self, key: bytes) -> None:
        step = next(step for step in (_LONGEST_STEP, 2, 1) if step + self._width - 1 <= len(key))
        places = len(key) - self._width - step + 2
        # Keys and addresses tend to be alike at their ends, and numbered names in the middle.
        blocks = self._neighbours(key, (places - 1) // 2, step)
        if self._crowd_at(blocks) > _CROWD:
            blocks = min((self._neighbours(key, first, step) for first in range(places)), key=self._crowd_at)
        for block in blocks:
            self._by_block.setdefault(block, []).append(key)
        self._step = min(self._step, step)
        self._keys.append(key)

    def _neighbours(self, key: bytes, first: int, count: int) -> list[int]:
        return [int.from_bytes(key[at : at + self._width], sys.byteorder) for at in range(first, first + count)]

    def _crowd_at(self, blocks: list[int]) -> int:
        return max([len(self._by_block.get(block, ())) for block in blocks])

    def likely(self, data: bytes) -> list[bytes]:
        """The keys that the data may hold."""
        if len(self._keys) * self._step <= _SEARCHES_A_LOOKUP:
            return self._keys
        view, filed, width = memoryview(data), self._by_block, self._width
        seen: set[int] = set()
        for at in range(0, min(width, len(data)), self._step):
            seen |= filed.keys() & view[at : len(data) - (len(data) - at) % width].cast(self._code)
        return list({key for block in seen for key in filed[block]}) if seen else []
