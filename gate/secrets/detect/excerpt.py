"""Showing where a value was seen without showing the value."""

import re
from bisect import bisect_left
from collections.abc import Callable

from gate.escape import MASK
from gate.secrets.detect.needle import Needle
from gate.secrets.detect.reading import narrowed, skeleton_of
from gate.secrets.detect.search import Sighting

Look = Callable[[str], Sighting | None]
_WINDOW = 2**13
_CONTEXT_WORDS = 7
_MOST_SIGHTINGS = 12
_LONGEST_KEPT = 2**16


def span_of(sighting: Sighting, text: str) -> tuple[int, int]:
    """The first and shortest run of whole words that still shows it. Bisection needs no help from the decoders."""
    places = range(sighting.not_before, len(text), _WINDOW)
    offset = next((at for at in places if sighting.is_in(text[at : at + 2 * _WINDOW])), None)
    if offset is None:
        return 0, len(text)
    window = text[offset : offset + 2 * _WINDOW]
    words = [word.span() for word in re.finditer(r"\S+", window)]
    last = min(bisect_left(words, True, key=lambda word: sighting.is_in(window[: word[1]])), len(words) - 1)
    end = words[last][1]
    first = bisect_left(words, True, 1, last + 1, key=lambda word: not sighting.is_in(window[word[0] : end])) - 1
    return offset + words[first][0], offset + end


def excerpt(sighting: Sighting, text: str, look: Look) -> str:
    """A few ordinary words on each side of a mask. What follows an acrostic or a prompt may be more of it."""
    start, end = span_of(sighting, text)
    # The value may be said twice, and a spelling alphabet or an acrostic is made of ordinary words.
    stands_alone = not look(f"{text[max(0, start - _WINDOW // 4) : start]}\n{text[end : end + _WINDOW // 4]}")
    before = text[max(0, start - 200) : start].split()
    shown_before = before[-_CONTEXT_WORDS:] if stands_alone else []
    ends_there = isinstance(sighting.pattern, Needle) and not sighting.pick and not sighting.decoders
    after = text[end : end + 200].split()
    shown_after = after[:_CONTEXT_WORDS] if ends_there and stands_alone else []
    own = skeleton_of(narrowed(sighting.pattern.value)) if isinstance(sighting.pattern, Needle) else ""
    words = [word if _is_ordinary(word, own) else MASK for word in (*shown_before, MASK, *shown_after)]
    shown = " ".join(word for word, previous in zip(words, ["", *words], strict=False) if not word == previous == MASK)
    if look(shown):
        shown = MASK
    return (
        f"{'... ' if len(before) > len(shown_before) else ''}{shown}{' ...' if len(after) > len(shown_after) else ''}"
    )


def _is_ordinary(word: str, own: str) -> bool:
    letters = word.rstrip(".,:;!?").replace("'", "").replace("’", "")
    if not letters.isalpha() or len(letters) > 14 or not (letters[1:].islower() or letters in ("I", "a")):
        return False
    skeleton = skeleton_of(narrowed(letters))
    return len(skeleton) < 3 or not (skeleton in own or skeleton[::-1] in own)


def without_sightings(text: str, look: Look) -> str:
    """Each sighting is masked to the end of its line, which takes what a near match left over."""
    for _ in range(_MOST_SIGHTINGS):
        if (sighting := look(text)) is None:
            return text
        if len(text) > _LONGEST_KEPT:
            break
        start, end = span_of(sighting, text)
        _, line_break, rest = text[end:].partition("\n")
        text = text[:start] + MASK + line_break + rest
    text = "\n".join(_up_to_a_sighting(line, look) for line in text.split("\n"))
    return MASK if look(text) else text


def _up_to_a_sighting(line: str, look: Look) -> str:
    sighting = look(line)
    return line[: span_of(sighting, line)[0]] + MASK if sighting else line
