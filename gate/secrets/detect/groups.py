"""Values that are looked for together, and the indexes that spare a text from being compared with each."""

from collections.abc import Iterable, Iterator, Sequence

from gate.secrets.detect.needle import Form, Needle, SecretPattern
from gate.secrets.detect.reading import BLOCK, blocks_of
from gate.substrings import SubstringIndex


class _Openings:
    """Needles by what their first piece may be."""

    def __init__(self, least: int) -> None:
        self._least = least
        self._needles: dict[bytes, list[Needle]] = {}

    def add(self, needle: Needle) -> None:
        for size in range(self._least, len(needle.skeleton) if needle.chain else 0):
            self._needles.setdefault(needle.skeleton[:size].encode("latin-1"), []).append(needle)

    def among(self, chunks: set[bytes]) -> list[Needle]:
        return [needle for chunk in self._needles.keys() & chunks for needle in self._needles[chunk]]


class CanaryIndex:
    """Any number of canaries. It is small for each, and passes over a few near matches."""

    def __init__(self, shortest: int) -> None:
        self.shortest = shortest
        self.openings = _Openings(2)
        self._by_block: dict[int, Needle] = {}

    def add(self, needle: Needle) -> None:
        forms = (needle.skeleton, needle.skeleton[::-1])
        keys = [form[at : at + BLOCK] for form in forms for at in range(0, len(form) - BLOCK + 1, 2)]
        keys += [seed[:BLOCK] for seed in needle.ciphers[0] if len(seed) >= BLOCK]
        self._by_block.update(dict.fromkeys(blocks_of("".join(keys)), needle))
        self.openings.add(needle)

    def in_skeleton(self, skeleton: str) -> list[Needle]:
        known = self._by_block
        return [known[block] for at in range(BLOCK) for block in filter(known.__contains__, blocks_of(skeleton[at:]))]


class NeedleIndex:
    """Any number of needles, by their seeds. It passes over nothing that a needle would find alone."""

    def __init__(self) -> None:
        self.needles: set[SecretPattern] = set()
        self.openings = _Openings(1)
        self._plain, self._enciphered = (SubstringIndex[tuple[Needle, Form, int]]() for _ in range(2))
        """By seed: a needle, a form and the place of the seed in it."""
        self._as_written = SubstringIndex[Needle]()

    def add(self, patterns: Iterable[SecretPattern]) -> None:
        for needle in patterns:
            if isinstance(needle, Needle) and needle not in self.needles:
                for index, seeds in ((self._plain, needle.seeds), (self._enciphered, needle.ciphers[0])):
                    for seed, places in seeds.items():
                        for form, offset in places:
                            index.add(seed.encode("latin-1"), (needle, form, offset))
                for written in needle.ciphers[1]:
                    self._as_written.add(written, needle)
                self.openings.add(needle)
                self.needles.add(needle)

    def suspects(self, skeleton: str, data: bytes, ciphers: bool) -> list[Needle]:
        """The needles that may be in a text. Among many seeds some turn up by chance, with nothing else around them."""
        solid = skeleton.encode("latin-1")
        found = self._plain.places_in(solid) + (self._enciphered.places_in(solid) if ciphers else [])
        suspects = list(self._as_written.found_in(data)) if ciphers else []
        for seeds, places in found:
            for needle, form, offset in seeds:
                if places is None or any(form.window_at(at - offset, skeleton) for at in places):
                    suspects.append(needle)
        return suspects


class PatternGroup:
    """Values that are looked for together, in their order. `index` may hold any of them, and others."""

    def __init__(
        self, members: Sequence[SecretPattern], canaries: CanaryIndex | None = None, index: NeedleIndex | None = None
    ) -> None:
        self.members = {member: rank for rank, member in enumerate(dict.fromkeys(members))}
        self.shortest = min([member.shortest for member in members] + ([canaries.shortest] if canaries else []))
        self._canaries = canaries
        self._index = index
        self._unindexed = [member for member in self.members if not (index and member in index.needles)]

    def led_by(self, patterns: Sequence[SecretPattern]) -> "PatternGroup":
        return PatternGroup([*patterns, *self.members], self._canaries, self._index)

    def is_absent_from(self, window: str) -> bool:
        return not self._canaries and all(hash(window) in member.clean_windows for member in self.members)

    def note_absence_from(self, window: str) -> None:
        for member in self.members:
            member.clean_windows.add(hash(window))

    def matches(self, skeleton: str, data: bytes, ciphers: bool) -> Iterator[tuple[SecretPattern, str]]:
        """Each value that is in a text, with the name of its form."""
        indexed = self._index.suspects(skeleton, data, ciphers) if self._index else ()
        for pattern in self._suspects(indexed, self._canaries.in_skeleton(skeleton) if self._canaries else ()):
            form = pattern.match(skeleton, data)
            if form is None and ciphers:
                form = pattern.match_enciphered(skeleton, data)
            if form is not None:
                yield pattern, form

    def suspects_in_pieces(self, chunks: set[bytes]) -> Iterable[SecretPattern]:
        indexed, canaries = (each.openings.among(chunks) if each else () for each in (self._index, self._canaries))
        return self._suspects(indexed, canaries)

    def _suspects(self, indexed: Iterable[SecretPattern], canaries: Sequence[Needle]) -> Iterable[SecretPattern]:
        members = self._unindexed
        if indexed:
            members = sorted({*members, *filter(self.members.__contains__, indexed)}, key=self.members.__getitem__)
        return dict.fromkeys([*members, *canaries]) if canaries else members
