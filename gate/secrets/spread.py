"""Noticing, turn by turn, that a long conversation may be spelling out a known value in pieces far apart."""

from collections.abc import Iterator

from gate.secrets.detect.decoders import DECODERS
from gate.secrets.detect.pieces import chunks_of
from gate.secrets.detect.reading import FOLD, DecodedText, narrowed, skeleton_of
from gate.secrets.known import KnownSecrets

_SHORTEST_DECODED = 3
_TELLING_LENGTH = 8
_TELLING_SHARE = 0.5


class PieceTally:
    """Keeps count of how much of each known value the words of a conversation cover. It decides no leak."""

    def __init__(self, known: KnownSecrets) -> None:
        self._known = known
        self._pieces: set[str] = set()
        self._has_a_long_piece = False
        self._covered: dict[str, set[int]] = {}
        """For each value's skeleton, and for that backwards, the places that some piece covers."""

    def add(self, text: str) -> bool:
        """Take in more of the conversation. True if so much of a value is there that all of it must be searched."""
        fresh = set(_pieces_of(text)) - self._pieces
        self._pieces |= fresh
        for skeleton in self._skeletons():
            pieces = fresh if skeleton in self._covered else self._pieces
            covered = self._covered.setdefault(skeleton, set())
            for piece in filter(skeleton.__contains__, pieces):
                self._has_a_long_piece |= len(piece) >= _TELLING_LENGTH
                starts = (start for start in range(len(skeleton)) if skeleton.startswith(piece, start))
                covered.update(place for start in starts for place in range(start, start + len(piece)))
        shares = (len(covered) / len(skeleton) for skeleton, covered in self._covered.items() if covered)
        return self._has_a_long_piece or max(shares, default=0) >= _TELLING_SHARE

    def _skeletons(self) -> set[str]:
        return {skeleton_of(narrowed(value))[::step] for value in self._known.values() for step in (1, -1)}


def _pieces_of(text: str) -> Iterator[str]:
    """The words of the text, as it stands and decoded, less the short ones that any text is full of."""
    plain = DecodedText(text)
    decoded = filter(None, (decode(plain, _SHORTEST_DECODED) for decode in DECODERS.values()))
    for reading in (plain, *map(DecodedText, decoded)):
        words = (word.translate(FOLD) for word in set(reading.words) if not _is_commonplace(word))
        joined = (chunk for chunk in set(chunks_of(reading.data)) if len(chunk) > 2)
        yield from (piece.decode("latin-1") for piece in (*words, *joined))


def _is_commonplace(word: bytes) -> bool:
    return len(word) == 1 or (len(word) == 2 and (word.isdigit() or (word.isalpha() and word[1:].islower())))
