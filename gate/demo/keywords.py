"""How the sandbox's scripted judge and user compare texts: by the stems of their longer words."""

import re

_FILLER = re.compile(
    "about|advises|agent|asks|confirms|customer|explains|from|gives|mentions|offers|reply|says|should|states|suggests"
    "|tells|than|that|their|them|then|they|this|user|what|when|which|will|with|your"
)
_STEM_LENGTH = 5


def keywords(text: str, shortest: int = 4) -> dict[str, str]:
    """From each stem to its word. A number is its own stem."""
    words = re.findall(rf"[^\W\d_]{{{shortest},}}|\d+", text.lower())
    return {_stem(word): word for word in words if not _FILLER.fullmatch(word)}


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?])\s+|\n", text) if sentence.strip()]


def _stem(word: str) -> str:
    return word if word.isdigit() else word.removesuffix("s")[:_STEM_LENGTH]
