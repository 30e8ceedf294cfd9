"""Giving each wanted call an actual one of its own, whatever their order."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from gate.checks.matchers import is_number
from gate.checks.matching import Calls, args_of, came_out_as, times_of
from gate.checks.values import Place, plain_values
from gate.model.suite import ToolCall, tool_name
from gate.model.transcript import Step


class Leftovers(NamedTuple):
    missing: list[tuple[str | ToolCall, int]]
    """Each wanted item that lacks calls, with how many it lacks."""
    extra: list[Step]


class _Column:
    """The calls of one tool by what they have at one place in their arguments."""

    def __init__(self) -> None:
        self.by_value: dict[Any, list[int]] = {}

    @cached_property
    def _by_size(self) -> tuple[list[float], list[int]]:
        numbers = sorted(value for value in self.by_value if isinstance(value, int | float) and value == value)
        return [n for n in numbers for _ in self.by_value[n]], [place for n in numbers for place in self.by_value[n]]

    def near(self, wanted: Any) -> Sequence[int] | None:
        """At least the calls that fit a plain value or a matcher. None if that could be any."""
        if not isinstance(wanted, dict):
            return self.by_value.get(wanted, ())
        if isinstance(choices := wanted.get("$one_of"), list) and not any(isinstance(c, dict | list) for c in choices):
            return [place for choice in dict.fromkeys(choices) for place in self.by_value.get(choice, ())]
        least, most = wanted.get("$min", -math.inf), wanted.get("$max", math.inf)
        if wanted.keys().isdisjoint(("$min", "$max")) or not (is_number(least) and is_number(most)):
            return None
        numbers, places = self._by_size
        return places[bisect_left(numbers, least) : bisect_right(numbers, most)]


class CallIndex:
    """Finds the few calls that an item may describe, by their names and arguments."""

    def __init__(self, calls: Sequence[Step]) -> None:
        self.calls = calls
        self._named: dict[str, list[int]] = {}
        self._without_args: dict[str, list[int]] = {}
        self._columns: dict[str, defaultdict[Place, _Column]] = {}
        for place, call in enumerate(calls):
            self._named.setdefault(call.name, []).append(place)
            if not isinstance(call.args, dict):
                self._without_args.setdefault(call.name, []).append(place)

    def candidates(self, wanted: str | ToolCall, surely: bool = False) -> tuple[Sequence[int], Sequence[int]]:
        """The places of the calls that have its rarest argument, and unless `surely`, of those that show none."""
        name = tool_name(wanted)
        found = (self._columns_of(name)[at].near(value) for at, value in plain_values(args_of(wanted) or {}, True))
        if (fewest := min((places for places in found if places is not None), key=len, default=None)) is None:
            return self._named.get(name, ()), ()
        return fewest, () if surely else self._without_args.get(name, ())

    def outcomes(self, wanted: str | ToolCall) -> list[bool | None]:
        return [came_out_as(wanted, self.calls[place]) for place in chain(*self.candidates(wanted))]

    def _columns_of(self, name: str) -> defaultdict[Place, _Column]:
        if name not in self._columns:
            columns = self._columns[name] = defaultdict(_Column)
            for place in self._named.get(name, ()):
                for at, value in plain_values(args) if isinstance(args := self.calls[place].args, dict) else ():
                    columns[at].by_value.setdefault(value, []).append(place)
        return self._columns[name]


class _Pairing:
    """A maximum matching of wanted items with calls. Items that are written alike share one key."""

    def __init__(self, wanted: Calls, index: CallIndex, surely: bool) -> None:
        self._calls = index.calls
        self._surely = surely
        self._items: dict[bytes, str | ToolCall] = {}
        self._needs: dict[bytes, int] = {}
        for one in wanted:
            self._items[key := msgspec.json.encode(one)] = one
            self._needs[key] = self._needs.get(key, 0) + (times_of(one) or 1)
        self._candidates = {key: index.candidates(one, surely) for key, one in self._items.items()}
        self._owners: dict[int, bytes] = {}
        self._options: dict[bytes, list[int]] = {}
        self._stuck: set[bytes] = set()

    def leftovers(self) -> Leftovers:
        self._take_free_calls()
        for key in self._items:
            while self._needs[key] and len(self._owners) < len(self._calls) and self._make_room(key):
                self._needs[key] -= 1
        missing = [(self._items[key], lacking) for key, lacking in self._needs.items() if lacking]
        return Leftovers(missing, [call for place, call in enumerate(self._calls) if place not in self._owners])

    def _take_free_calls(self) -> None:
        last = -1
        # The choosiest items go first, which leaves little to move.
        for key in sorted(self._items, key=lambda key: (len(self._candidates[key][0]), -len(key))):
            # Items are mostly listed in the order of their calls, so the search goes on where the last one ended.
            places, without_args = self._candidates[key]
            start = bisect_right(places, last)
            round_from_start = map(places.__getitem__, range(start - len(places), start))
            free = (place for place in chain(round_from_start, without_args) if place not in self._owners)
            for last in islice((place for place in free if self._suits(key, place)), self._needs[key]):
                self._owners[last] = key
                self._needs[key] -= 1

    def _make_room(self, start: bytes) -> bool:
        """Move a chain of items on to other calls, so that one comes free for `start`."""
        takers: dict[bytes, tuple[bytes, int] | None] = {start: None}
        queue = deque([start])
        while queue:
            key = queue.popleft()
            for place in self._options_of(key):
                if (owner := self._owners.get(place)) is None:
                    move: tuple[bytes, int] | None = (key, place)
                    while move:
                        self._owners[move[1]], move = move[0], takers[move[0]]
                    return True
                if owner not in takers and owner not in self._stuck:
                    takers[owner] = (key, place)
                    queue.append(owner)
        self._stuck.update(takers)
        return False

    def _options_of(self, key: bytes) -> list[int]:
        if key not in self._options:
            self._options[key] = [place for place in chain(*self._candidates[key]) if self._suits(key, place)]
        return self._options[key]

    def _suits(self, key: bytes, place: int) -> bool:
        outcome = came_out_as(self._items[key], self._calls[place])
        return not self._surely if outcome is None else outcome


def leftovers(wanted: Calls, index: CallIndex, surely: bool) -> Leftovers:
    """What is left on both sides when as many as can be are paired. Unless `surely`, a call that may fit counts."""
    return _Pairing(wanted, index, surely).leftovers()
