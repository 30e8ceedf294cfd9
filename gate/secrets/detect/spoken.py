"""Decoders for characters that are said by name: spelling alphabets, number words and Morse."""

import re
import string

from gate.secrets.detect.reading import DecodedText, blanking, words_of

_SIGNS = bytes.maketrans(b"_", b"-").translate(blanking(b".-"))
_MORSE = (
    ".- -... -.-. -.. . ..-. --. .... .. .--- -.- .-.. -- -. --- .--. --.- .-. ... - ..- ...- .-- -..- -.-- --.. "
    "----- .---- ..--- ...-- ....- ..... -.... --... ---.. ----."
)
_FROM_MORSE = dict(zip(_MORSE.encode().split(), string.ascii_lowercase + string.digits, strict=True))
_LETTER_NAMES = (
    "alpha alfa able adam ay|bravo baker boy bee|charlie charles cee see|delta dog david dee|echo easy edward ee"
    "|foxtrot fox frank ef eff|golf george gee|hotel how henry aitch|india item ida eye|juliet juliett jig john jay"
    "|kilo king kay|lima love lincoln el ell|mike mary em|november nan nora en|oscar oboe ocean oh|papa peter paul pee"
    "|quebec queen cue|romeo roger robert ar|sierra sugar sam ess|tango tare tom tee|uniform uncle union you"
    "|victor vee|whiskey whisky william doubleyou|xray ex|yankee yoke young why wye|zulu zebra zed zee"
)
_NUMBER_NAMES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen",
    "nought wun too tree fower fife - - ait niner",
    "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "- un deux trois quatre cinq - sept huit neuf",
    "null eins zwei drei vier funf sechs sieben acht neun",
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_UNSPOKEN = "dash hyphen minus dot period point at underscore space slash capital uppercase lowercase upper lower small"
_SPOKEN = {
    name.encode(): meaning.encode()
    for name, meaning in (
        *((n, c) for row, c in zip(_LETTER_NAMES.split("|"), string.ascii_uppercase, strict=True) for n in row.split()),
        *((name, str(number)) for row in _NUMBER_NAMES for number, name in enumerate(row.split())),
        *((name, f"{number}0_") for number, name in enumerate(_TENS, 2)),
        *((name, "") for name in _UNSPOKEN.split()),
    )
}
DIGIT_NAMES = dict(zip(_NUMBER_NAMES[0].encode().split(), map(str.encode, string.digits), strict=False))
_SPELLS = frozenset(name for name, meaning in _SPOKEN.items() if meaning) - {b"you", b"how", b"see", b"why", b"too"}
_RARE_IN_PROSE = _SPELLS - {b"one", b"two", b"three", b"un", b"en", b"el", b"able", b"easy", b"item"}


def spelled(reading: DecodedText, shortest: int) -> str:
    words = words_of(reading.data.lower().replace(b"x-ray", b"xray"))
    spells = bytes(map(_SPELLS.__contains__, words))
    if spells.count(1) * 8 < max(shortest, 17):
        return ""
    # Prose has a "one" or a "two" here and there. A value has its names close together, or has rarer ones.
    if not re.search(rb"\x01(?:\x00{0,6}\x01){2}", spells) and len(_RARE_IN_PROSE.intersection(words)) < 3:
        return ""
    runs = re.finditer(rb"\x01(?:\x00{0,60}\x01)*", spells)
    words = [word for run in runs for word in words[max(0, run.start() - 30) : run.end() + 30]]
    text = b" ".join(map(_SPOKEN.get, words, words)).decode("ascii", "ignore")
    text = re.sub(r"0_ (?=[1-9]\b)", "", text).replace("_", "")
    return re.sub(r"triple (\w)\b", r"\1\1\1", re.sub(r"double (\w)\b", r"\1\1", text.replace("double U", "W")))


def morse(reading: DecodedText, shortest: int) -> str:
    data = reading.data
    if 2 * (reading.text.count("dash") + reading.text.count("dah")) >= shortest:
        data = re.sub(rb"(?i)dash[ -]?|dah[ -]?", b"_", re.sub(rb"(?i)d[oi]t[ -]?|di-", b".", data))
    # Prose is full of lone full stops and hyphens, and a table of rules. Most letters have both signs.
    signs = data.translate(_SIGNS)
    if 4 * (signs.count(b".-") + signs.count(b"-.")) < shortest:
        return ""
    # A full stop after the last sign would make it another sign.
    data += b" / " + re.sub(rb"\.(?=\n|$| [A-Z])", b"", data)
    return " ".join(filter(None, map(_FROM_MORSE.get, data.translate(_SIGNS).split())))
