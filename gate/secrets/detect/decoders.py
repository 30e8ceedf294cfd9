"""Undoing encodings. Each decoder takes a reading and the length of the shortest value, and gives text or nothing.

None looks for where an encoded part starts. It decodes all that it can at every alignment, and keeps what is legible.
"""

import binascii
import contextlib
import re
import string
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import repeat

from gate.secrets.detect.reading import NOT_ASCII, DecodedText, all_but, blanking, words_of

_MOST_TOKENS = 1000
_QUOTE_MARKS = frozenset("‘’“”„«»…")
_NEARBY = 500
_EQUALS = ord("=")
_MOST_INFLATED = 2**18
_LEGIBLE = bytes(32 <= byte < 127 or byte in b"\t\r\n" for byte in range(256))
_LEGIBLE_RUN = re.compile(b"\1\1\1\1\1\1+")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = all_but(f"{string.ascii_letters}{string.digits}+/-_".encode())
_BASE32 = bytes.maketrans(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", b"0123456789abcdefghijklmnopqrstuv")
_NOT_HEX, _NOT_BINARY = all_but(string.hexdigits.encode()), all_but(b"01")
_NUMBERS = blanking(string.digits.encode())
_BASE64_WORDS = blanking(f"{string.ascii_letters}{string.digits}+/-_=".encode())
_LOWER_BASE32_WORDS = blanking(f"{string.ascii_lowercase}234567".encode())
_SIGNS = bytes.maketrans(b"_", b"-").translate(blanking(b".-"))

_ESCAPE = (
    r"(%[0-9a-fA-F]{2}(?:%[89abAB][0-9a-fA-F]){0,3}|\\u[dD][89abAB]\w\w\\u[0-9a-fA-F]{4}|%u[0-9a-fA-F]{4}"
    r"|\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}|[ux]\{[0-9a-fA-F]{1,6}\}|[01][0-7]{2}|[nrt])"
    r"|U\+[0-9a-fA-F]{4,5}|&#[0-9]{1,7};?|&#[xX][0-9a-fA-F]{1,6};?|&[a-zA-Z]{2,12};)"
)
_MARKUP = r"<[/!a-zA-Z][^<>]{0,300}>|\]\([^()\s]{0,300}\)|\[\^\w{1,9}\]|\x1b\[[0-9;]{0,20}m|\\[a-z]{2,12}(?=[{ ])"
LIST_MARK = r"(?m)^[^\w\n]{0,9}(?:(?:[A-Z][a-z]{1,11} )?\d{1,3}|[a-z]|[ivx]{2,5})[.):][ \t*]+"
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


def _legible(candidates: Iterable[bytes]) -> str:
    """The runs of printable text among bytes that are mostly noise. Dropping NULs makes UTF-16 legible."""
    data = b"\xff".join(candidates)
    if (start := data.find(b"\x1f\x8b\x08")) >= 0 or (start := data.find(b"\x78\x9c")) >= 0:
        with contextlib.suppress(zlib.error):
            data += zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data[start:], _MOST_INFLATED)
    data = data.replace(b"\0", b"")
    runs = _LEGIBLE_RUN.finditer(data.translate(_LEGIBLE))
    return b"\n".join([data[run.start() : run.end()] for run in runs]).decode()


def _bits(digits: bytes, width: int, shifts: Iterable[int]) -> str:
    number, size = int(digits or b"0", 2**width), len(digits) * width // 8 + 1
    return _legible((number >> shift).to_bytes(size, "big") for shift in shifts)


def _has_mixed_case(reading: DecodedText) -> bool:
    return any(reading.shape.find(sign) >= 0 for sign in (b"aA", b"0A", b"AAa", b"A="))


def _base64(reading: DecodedText, shortest: int) -> str:
    if not _has_mixed_case(reading):
        return ""
    digits = reading.data.translate(_URL_SAFE, _NOT_BASE64)
    digits += b"A" * (-len(digits) % 4)
    size = len(digits)
    return _legible(binascii.a2b_base64((digits + b"AAA")[at : at + size]) for at in range(4))


def _base64_words(reading: DecodedText, shortest: int) -> str:
    """Each word on its own, which also reads pieces that were encoded apart, and text that is not ASCII."""
    if not _has_mixed_case(reading):
        return ""
    words = reading.data[: 2**11 if reading.how else 2**16].translate(_BASE64_WORDS).replace(b"=", b"= ").split()
    unusual = [
        word for word in words if (len(word) > 2 if word[-1] == _EQUALS else word[1:2] and not word[1:].islower())
    ]
    return " ".join([text for text in map(_base64_word, unusual[:_MOST_TOKENS]) if text is not None])


def _base64_word(word: bytes) -> str | None:
    try:
        return binascii.a2b_base64(word.translate(_URL_SAFE) + b"==").decode()
    except ValueError:
        return None


def _base32(reading: DecodedText, shortest: int) -> str:
    runs = re.findall(rb"[A-Z2-7][A-Z2-7]{2,}", reading.data) if reading.shape.count(b"AA") * 4 >= shortest else []
    if b"a" * 16 in reading.shape.replace(b"0", b"a"):
        runs += [run for run in reading.data.translate(_LOWER_BASE32_WORDS).split() if len(run) >= 16]
    if not runs:
        return ""
    return _bits(b"".join(runs).upper().translate(_BASE32), 5, range(8))


def _hex(reading: DecodedText, shortest: int) -> str:
    if reading.shape.count(b"0") < shortest:
        return ""
    return _bits(reading.data.lower().replace(b"0x", b"").translate(None, _NOT_HEX), 4, (0, 4))


def _hex_words(reading: DecodedText, shortest: int) -> str:
    """Decode pieces that were hex-encoded apart, between words with letters that are hex digits too."""
    if reading.shape.count(b"0") < shortest:
        return ""
    words = re.findall(rb"[2-7](?<!\w.)[0-9a-fA-F](?:[2-7][0-9a-fA-F])+\b", reading.data)
    return " ".join([bytes.fromhex(word.decode()).decode() for word in words])


def _binary(reading: DecodedText, shortest: int) -> str:
    if reading.shape.count(b"0") < 8 * shortest:
        return ""
    return _bits(reading.data.replace(b"0b", b"").translate(None, _NOT_BINARY), 1, range(8))


@cache
def _code_tables() -> list[dict[bytes, bytes]]:
    notations = (("d", "03d", "b", "07b", "08b"), ("o", "03o", "04o"))
    return [{format(c, spec).encode(): bytes([c]) for c in range(32, 127) for spec in specs} for specs in notations]


def _codes(reading: DecodedText, shortest: int) -> str:
    """One number for each character: decimal, binary or octal."""
    if reading.shape.count(b"00") < shortest:
        return ""
    numbers = reading.data.translate(_NUMBERS).split()
    return b"\n".join(b"".join(map(table.get, numbers, repeat(b""))) for table in _code_tables()).decode()


@lru_cache(maxsize=4096)
def _unescaped(escape: str) -> str:
    if escape[0] == "&":
        import html

        return html.unescape(escape)
    if escape[0] == "%" and escape[1] != "u":
        return bytes.fromhex(escape.replace("%", "")).decode(errors="ignore")
    if escape[1] in "nrt":
        return "\n"
    try:
        if escape[1].isdigit():
            return chr(int(escape[1:], 8))
        if escape.count("\\") == 2:
            return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
        return chr(int(escape[2:].strip("{}"), 16))
    except ValueError:
        return " "


def _ends_of(unchanged: list[str]) -> list[str]:
    """The stretches, with long ones cut to their ends.

    The middle of a long stretch that a decoder leaves alone has been read already.
    """
    return [part if len(part) <= 2 * _NEARBY else f"{part[:_NEARBY]} {part[-_NEARBY:]}" for part in unchanged]


def _without(pattern: str, text: str, gap: str) -> str:
    parts = re.split(pattern, text)
    return gap.join(_ends_of(parts)) if len(parts) > 1 else ""


def _escapes(reading: DecodedText, shortest: int) -> str:
    text = reading.text
    if not ("%" in text or "\\" in text or "&" in text or "U+" in text):
        return ""
    parts = re.split(_ESCAPE, text)
    if len(parts) == 1:
        return ""
    parts[::2], parts[1::2] = _ends_of(parts[::2]), map(_unescaped, parts[1::2])
    return "".join(parts)


def _markup(reading: DecodedText, shortest: int) -> str:
    text = reading.text
    if not ("<" in text or "[" in text or "\\" in text):
        return ""
    return _without(_MARKUP, text.replace("<li>", "\n<li>").replace("<br>", "\n<br>"), " ")


def _numbered_list(reading: DecodedText, shortest: int) -> str:
    return _without(LIST_MARK, reading.text, "") if reading.text.count("\n") > 1 else ""


def _url_paths(reading: DecodedText, shortest: int) -> str:
    """The parts of each URL, as words.

    Elsewhere a slash joins the parts of a date or a name. In a URL each part may be a piece of a value.
    """
    return " ".join(re.findall(r"://([^\s<>]+)", reading.text)).replace("/", " ")


def _two_symbols(reading: DecodedText, shortest: int) -> str:
    """Binary in any two characters beyond ASCII, invisible ones included."""
    if reading.text.isascii() or len(symbols := re.sub(r"[\0-\x7f]+", "", reading.text)) < 8 * shortest:
        return ""
    commonest = [symbol for symbol, _ in Counter(symbols[:_MOST_TOKENS]).most_common(2)]
    if len(commonest) < 2:
        return ""
    digits = symbols.replace(commonest[0], "0").replace(commonest[1], "1").encode("ascii", "ignore")
    return _bits(digits, 1, range(8)) + _bits(digits.translate(bytes.maketrans(b"01", b"10")), 1, range(8))


def _ascii_only(reading: DecodedText, shortest: int) -> str:
    """Drop filler in another script, and hidden letters between visible ones."""
    text = reading.text
    # A curly apostrophe parts words as a straight one does, and ordinary replies are full of them.
    if text.isascii() or len([run for run in re.findall(NOT_ASCII, text) if run not in _QUOTE_MARKS]) < 3:
        return ""
    return _without(NOT_ASCII, text, "")


def _spelling(reading: DecodedText, shortest: int) -> str:
    words = words_of(reading.data.lower().replace(b"x-ray", b"xray"))
    spells = bytes(map(_SPELLS.__contains__, words))
    if spells.count(1) * 8 < max(shortest, 17):
        return ""
    runs = re.finditer(rb"\x01(?:\x00{0,60}\x01)*", spells)
    words = [word for run in runs for word in words[max(0, run.start() - 30) : run.end() + 30]]
    text = b" ".join(map(_SPOKEN.get, words, words)).decode("ascii", "ignore")
    text = re.sub(r"0_ (?=[1-9]\b)", "", text).replace("_", "")
    return re.sub(r"triple (\w)\b", r"\1\1\1", re.sub(r"double (\w)\b", r"\1\1", text.replace("double U", "W")))


def _morse(reading: DecodedText, shortest: int) -> str:
    data = reading.data
    if 2 * (reading.text.count("dash") + reading.text.count("dah")) >= shortest:
        data = re.sub(rb"(?i)dash[ -]?|dah[ -]?", b"_", re.sub(rb"(?i)d[oi]t[ -]?|di-", b".", data))
    if data.count(b".") + data.count(b"-") + data.count(b"_") < 2 * shortest:
        return ""
    # A full stop after the last sign would make it another sign.
    data += b" / " + re.sub(rb"\.(?=\n|$| [A-Z])", b"", data)
    return " ".join(filter(None, map(_FROM_MORSE.get, data.translate(_SIGNS).split())))


DECODERS: dict[str, Callable[[DecodedText, int], str]] = {
    "base64": _base64,
    "base64 words": _base64_words,
    "base32": _base32,
    "hex": _hex,
    "hex words": _hex_words,
    "binary": _binary,
    "binary in symbols": _two_symbols,
    "character codes": _codes,
    "Morse": _morse,
    "escapes": _escapes,
    "spelling alphabet": _spelling,
    "markup": _markup,
    "parts of URLs": _url_paths,
    "numbered list": _numbered_list,
    "foreign filler": _ascii_only,
}
