"""Keeping foreign text as text in logs, markdown, XML and the page. Mask first."""

import json
import re

MASK = "***"
"""What stands in place of a secret."""
_CONTROLS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u206f\ud800-\udfff\ufff9-\ufffb\ufffe\uffff"
_DIRECTION_MARKS = "\u061c\u200e\u200f"
_TAGS = "\U000e0000-\U000e007f"
"""Invisible copies of ASCII. They spell the region of a flag such as Scotland's, and can hide any other text."""
_FLAG = "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,6}\U000e007f"
_UNPRINTABLE = re.compile(f"({_FLAG})|[{_CONTROLS}{_TAGS}]")
_UNSAFE = re.compile(f"[\u2028\u2029{_CONTROLS}{_DIRECTION_MARKS}{_TAGS}]")
_LINE_BREAK = re.compile("\r\n?|[\x85\u2028\u2029]")
_DROPPED = re.compile(rf"\x1b\[[0-9;?]{{0,32}}[A-Za-z]|[{_DIRECTION_MARKS}]")
"""Colours, and the marks that are common in right-to-left text, where a sign for each would spoil the reading."""
_LOG_COMMAND = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)
_LEADING_COLONS = re.compile(r"^([^\S\n]*)(?=::)", re.MULTILINE)


def is_plain(text: str) -> bool:
    """Whether the text has none of the characters that `printable` looks at."""
    return text.isprintable() or not _UNSAFE.search(text)


def printable(text: str) -> str:
    """Line breaks become LF; terminal codes, direction controls and characters that XML forbids are replaced."""
    if is_plain(text):
        return text
    return _UNPRINTABLE.sub(lambda found: found[1] or "\ufffd", _DROPPED.sub("", _LINE_BREAK.sub("\n", text)))


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... [{len(text) - limit} more characters]"


def one_line(text: str, limit: int = 200) -> str:
    return " ".join(printable(cut(text, limit)).split())


def for_log(text: str) -> str:
    """CI runners obey `::` at the start of a line and `##[` anywhere in it."""
    return _LEADING_COLONS.sub(r"\1| ", _LOG_COMMAND.sub("# ", printable(text)))


def json_for_log(encoded: bytes) -> bytes:
    """The same JSON value, with nothing that a CI runner or a terminal would obey."""
    if not encoded.isascii() or b"\x7f" in encoded:
        encoded = _UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], encoded.decode()).encode()
    return encoded.replace(b"##", b"#\\u0023")


def code(text: str, limit: int = 200) -> str:
    """A markdown code span, in which nothing is a link, a mention or a tag."""
    line = one_line(text, limit)
    return "`{}`".format(line.replace("`", "'")) if line else ""


def cell(text: str, limit: int = 80) -> str:
    return code(text, limit).replace("|", "\\|")


def fenced(text: str) -> str:
    # Renderers count only so many backticks, so no fence is longer than every possible run.
    text = re.sub("`{32}(?=`)", "\\g<0> ", printable(text))
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{ticks}text\n{text}\n{ticks}"
