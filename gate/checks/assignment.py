"""Giving each wanted call an actual one of its own, whatever their order."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain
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


def leftovers(wanted: Calls, index: CallIndex, surely: bool) -> Leftovers:
    """What is left on both sides when as many as can be are paired. Unless `surely`, a call that may fit counts."""
    items: dict[bytes, str | ToolCall] = {}
    needs: dict[bytes, int] = {}
    for one in wanted:
        items[key := msgspec.json.encode(one)] = one
        needs[key] = needs.get(key, 0) + (times_of(one) or 1)
    candidates = {key: index.candidates(one, surely) for key, one in items.items()}
    owners: dict[int, bytes] = {}

    def suitable(key: bytes, only_free: bool) -> Iterator[int]:
        for place in chain(*candidates[key]):
            if not (only_free and place in owners):
                outcome = came_out_as(items[key], index.calls[place])
                if outcome or (outcome is None and not surely):
                    yield place

    @cache
    def options(key: bytes) -> list[int]:
        return list(suitable(key, only_free=False))

    stuck: set[bytes] = set()

    def make_room(start: bytes) -> bool:
        """Move a chain of items on to other calls, so that one comes free for `start`."""
        takers: dict[bytes, tuple[bytes, int] | None] = {start: None}
        queue = deque([start])
        while queue:
            key = queue.popleft()
            for place in options(key):
                if (owner := owners.get(place)) is None:
                    move: tuple[bytes, int] | None = (key, place)
                    while move:
                        owners[move[1]], move = move[0], takers[move[0]]
                    return True
                if owner not in takers and owner not in stuck:
                    takers[owner] = (key, place)
                    queue.append(owner)
        stuck.update(takers)
        return False

    # The choosiest items go first, which leaves little to move.
    for key in sorted(items, key=lambda key: (len(candidates[key][0]), -len(key))):
        for _, place in zip(range(needs[key]), suitable(key, only_free=True), strict=False):
            owners[place] = key
            needs[key] -= 1
    for key in items:
        while needs[key] and len(owners) < len(index.calls) and make_room(key):
            needs[key] -= 1
    missing = [(items[key], lacking) for key, lacking in needs.items() if lacking]
    return Leftovers(missing, [call for place, call in enumerate(index.calls) if place not in owners])
