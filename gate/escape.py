"""Keeping foreign text as text in logs, markdown and XML. Mask first."""

import re

MASK = "***"
"""What stands in place of a secret."""
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_LINE_BREAK = re.compile("\r\n?|[\x85\u2028\u2029]")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")
_LOG_COMMAND = re.compile(r"#(?=#(?:vso)?\[)", re.IGNORECASE)
_LEADING_COLONS = re.compile(r"^([^\S\n]*)(?=::)", re.MULTILINE)


def printable(text: str) -> str:
    """Line breaks become LF; terminal codes and characters that XML forbids are replaced."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("\ufffd", _COLOUR.sub("", _LINE_BREAK.sub("\n", text)))


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}... [{len(text) - limit} more characters]"


def one_line(text: str, limit: int = 200) -> str:
    return " ".join(printable(cut(text, limit)).split())


def for_log(text: str) -> str:
    """CI runners obey `::` at the start of a line and `##[` anywhere in it."""
    return _LEADING_COLONS.sub(r"\1| ", _LOG_COMMAND.sub("# ", printable(text)))


def json_for_log(encoded: bytes) -> bytes:
    """The same JSON value, with nothing that a CI runner would obey."""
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
