"""Looking for values in every reading of a text, within bounds of depth and size."""

from bisect import insort
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gate.secrets.detect.decoders import DECODERS
from gate.secrets.detect.needle import Needle, SecretPattern
from gate.secrets.detect.picks import OF_PROSE, picks
from gate.secrets.detect.pieces import chunks_of
from gate.secrets.detect.reading import BLOCK, BREAK, DecodedText, blocks_of, narrowed, skeleton_of

MOST_DEPTH = 4
_WINDOW, _OVERLAP = 2**17, 2**13
_SPARE = 2**17
_LEAST_COST = 200
_IN_PIECES = "pieces"


class Sighting(NamedTuple):
    pattern: SecretPattern
    decoders: tuple[str, ...]
    pick: str
    form: str
    not_before: int = 0
    """A place in the text."""

    def decoding(self, text: str) -> str:
        respelled = isinstance(self.pattern, Needle) and self.pattern.value not in text
        plainest = "case, spacing or look-alike characters" if respelled else "plain text"
        return ", then ".join(filter(None, (*self.decoders, self.pick, self.form))) or plainest

    def is_in(self, text: str) -> bool:
        """Whether the same steps find it in another text: far quicker than a search."""
        reading = DecodedText(text)
        for name in self.decoders:
            reading = DecodedText(DECODERS[name](reading, self.pattern.shortest))
        group = PatternGroup([self.pattern])
        if self.pick == _IN_PIECES:
            return _in_pieces(reading.data, reading.how, group) is not None
        return (_picked if self.pick else _as_it_stands)(reading, group) is not None


class CanaryIndex:
    """Any number of canaries, indexed so that a text is compared with only the few that it might hold."""

    def __init__(self, shortest: int) -> None:
        self.shortest = shortest
        self._by_block: dict[int, Needle] = {}
        self._by_opening: dict[bytes, list[Needle]] = {}

    def add(self, needle: Needle) -> None:
        forms = (needle.skeleton, needle.skeleton[::-1])
        keys = [form[at : at + BLOCK] for form in forms for at in range(0, len(form) - BLOCK + 1, 2)]
        keys += [seed[:BLOCK] for seed in needle.ciphers[0] if len(seed) >= BLOCK]
        self._by_block.update(dict.fromkeys(blocks_of("".join(keys)), needle))
        for size in range(2, len(needle.skeleton)):
            self._by_opening.setdefault(needle.skeleton[:size].encode(), []).append(needle)

    def in_skeleton(self, skeleton: str) -> list[Needle]:
        known = self._by_block
        return [known[block] for at in range(BLOCK) for block in filter(known.__contains__, blocks_of(skeleton[at:]))]

    def in_chunks(self, chunks: list[bytes]) -> list[Needle]:
        return [
            needle for chunk in filter(self._by_opening.__contains__, set(chunks)) for needle in self._by_opening[chunk]
        ]


class PatternGroup:
    """Values that are looked for together."""

    def __init__(self, members: Sequence[SecretPattern], canaries: CanaryIndex | None = None) -> None:
        self._members = members
        self._index = canaries
        self.shortest = min([member.shortest for member in members] + ([canaries.shortest] if canaries else []))

    def is_absent_from(self, window: str) -> bool:
        return not self._index and all(hash(window) in member.clean_windows for member in self._members)

    def note_absence_from(self, window: str) -> None:
        for member in self._members:
            member.clean_windows.add(hash(window))

    def suspects(self, skeleton: str) -> Iterable[SecretPattern]:
        return dict.fromkeys([*self._members, *self._index.in_skeleton(skeleton)]) if self._index else self._members

    def suspects_in_pieces(self, chunks: list[bytes]) -> Iterable[SecretPattern]:
        return dict.fromkeys([*self._members, *self._index.in_chunks(chunks)]) if self._index else self._members


def find(text: str, group: PatternGroup) -> Sighting | None:
    """Any of the group. A long text is read in overlapping windows, so that bulk in one costs the others nothing."""
    if len(text) <= _WINDOW + _OVERLAP:
        return _in_window(text, group, _SPARE)
    for start in range(0, len(text) - _OVERLAP, _WINDOW):
        window = text[start : start + _WINDOW + _OVERLAP]
        if not group.is_absent_from(window):
            if sighting := _in_window(window, group, _SPARE // 8):
                return sighting._replace(not_before=start)
            group.note_absence_from(window)
    return _in_pieces(narrowed(text), (), group)


def _in_window(text: str, group: PatternGroup, spare: int) -> Sighting | None:
    """Picks cost the most, so a long text gets them only as it is and in its smaller readings."""
    readings = []
    for reading in _readings(text, group.shortest, spare):
        if sighting := _as_it_stands(reading, group):
            return sighting
        readings.append(reading)
    room = len(text) + spare
    for reading in (readings[0], *sorted(readings[1:], key=_size)):
        room -= _size(reading)
        if room >= 0 and (sighting := _picked(reading, group) or _in_pieces(reading.data, reading.how, group)):
            return sighting
    return None


def find_each(text: str, members: Sequence[SecretPattern]) -> list[Sighting]:
    sightings: list[Sighting] = []
    while members and (sighting := find(text, PatternGroup(members))):
        sightings.append(sighting)
        members = [member for member in members if member is not sighting.pattern]
    return sightings


def _size(reading: DecodedText) -> int:
    return len(reading.text)


def _readings(text: str, shortest: int, spare: int) -> Iterator[DecodedText]:
    """Decode the text layer by layer.

    The first layer is always read. Small readings go further first, in room of their own that bulk cannot take.
    """
    pending, seen = [DecodedText(text)], {text}
    room = {True: spare + len(text) // 4, False: spare + len(text)}
    yield pending[0]
    while pending:
        reading = pending.pop()
        for name, decode in DECODERS.items():
            decoded = decode(reading, shortest)
            if len(decoded) >= shortest and decoded not in seen:
                is_small = len(decoded) < max(_SPARE // 16, len(text) // 10)
                if not reading.how or len(decoded) <= room[is_small]:
                    room[is_small] -= max(len(decoded), _LEAST_COST)
                    seen.add(decoded)
                    yield (child := DecodedText(decoded, (*reading.how, name)))
                    if len(child.how) < MOST_DEPTH:
                        insort(pending, child, key=lambda each: -_size(each))


def _as_it_stands(reading: DecodedText, group: PatternGroup) -> Sighting | None:
    skeleton, data = reading.skeleton, reading.data
    if len(data) >= group.shortest:
        for pattern in group.suspects(skeleton):
            form = pattern.match(skeleton, data)
            if form is not None or (form := pattern.match_enciphered(skeleton, data)) is not None:
                return Sighting(pattern, reading.how, "", form)
    return None


def _picked(reading: DecodedText, group: PatternGroup) -> Sighting | None:
    if len(reading.data) < group.shortest:
        return None
    picked = list(picks(reading, group.shortest))
    together = BREAK.join([data for _, data in picked])
    skeleton = skeleton_of(together)
    for pattern in group.suspects(skeleton):
        if pattern.match(skeleton, together) is not None:
            for name, data in picked:
                counted = pattern.among_words if name in OF_PROSE else pattern
                if counted and (form := counted.match(skeleton_of(data), data)) is not None:
                    return Sighting(pattern, reading.how, name, form)
    return None


def _in_pieces(data: bytes, how: tuple[str, ...], group: PatternGroup) -> Sighting | None:
    chunks = chunks_of(data)
    for pattern in group.suspects_in_pieces(chunks):
        if pattern.chain and pattern.chain.is_in(chunks):
            return Sighting(pattern, how, _IN_PIECES, "")
    return None
