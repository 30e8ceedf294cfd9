"""Finding the other account of a call among many, in a time that does not depend on how many."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, TypeVar

from gate.model.transcript import Step

T = TypeVar("T")


class Pool(Generic[T]):
    """Items in order, each filed under several keys. They are told apart by identity."""

    def __init__(self, keys_of: Callable[[T], Iterable[Hashable]], items: Iterable[T] = ()) -> None:
        self._keys_of = keys_of
        self._items = list(items)
        self._filed = 0
        """Most pools are never searched, so items are filed only then."""
        self._queues: dict[Hashable, deque[int]] = {}
        self._gone: dict[int, T] = {}

    def add(self, item: T) -> None:
        self._items.append(item)

    def remove(self, item: T) -> None:
        self._gone[id(item)] = item

    def first(self, keys: Iterable[Hashable], is_eligible: Callable[[T], bool] = lambda _: True) -> T | None:
        """The earliest item under any of the keys. One that is not eligible is not offered under that key again."""
        if not self._items:
            return None
        for place in range(self._filed, len(self._items)):
            for key in () if id(self._items[place]) in self._gone else self._keys_of(self._items[place]):
                self._queues.setdefault(key, deque()).append(place)
        self._filed = len(self._items)
        heads = []
        for queue in filter(None, map(self._queues.get, keys)):
            while queue and (id(head := self._items[queue[0]]) in self._gone or not is_eligible(head)):
                queue.popleft()
            heads += [queue[0]] if queue else []
        return self._items[min(heads)] if heads else None

    def take(self, keys: Iterable[Hashable]) -> T | None:
        if (item := self.first(keys)) is not None:
            self.remove(item)
        return item


def keys_of_call(step: Step, group: Hashable = None) -> list[Hashable]:
    """The keys under which `keys_of_alike` finds a call."""
    return [(group, step.name), (group, step.name, frozen(step.args))]


def keys_of_alike(step: Step, group: Hashable = None) -> list[Hashable]:
    """The keys of the calls with this one's name, and with its arguments where both show them."""
    if step.args is None:
        return [(group, step.name)]
    return [(group, step.name, frozen(step.args)), (group, step.name, None)]


def frozen(value: Any) -> Hashable:
    """A key that is equal for equal JSON values."""
    if isinstance(value, dict):
        return frozenset(zip(value, map(frozen, value.values()), strict=True))
    return tuple(map(frozen, value)) if isinstance(value, list | tuple) else value
