import json
import re
import unicodedata
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from gate.escape import cell, code, fenced, for_log, json_for_log, printable

PIECES = [
    "::",
    "##[",
    "##vso[",
    "#",
    "error",
    "\r",
    "\n",
    " ",
    "\t",
    "\x1b[31m",
    "\x1b",
    "\0",
    "\x85",
    "\u2028",
    "\xa0",
]
PIECES += [
    "`",
    "```",
    "`" * 300,
    "|",
    "\\",
    "<b>",
    "</details>",
    "[a](b)",
    "www.a.example",
    "@name",
    "~~~",
    "\ud800",
    "\uffff",
]
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


def tags(markdown):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append(tag)
    parser.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE))
    return found


@given(HOSTILE)
def test_no_text_becomes_a_log_command(text):
    for line in re.split(r"\r|\n", for_log(text)):
        assert not line.lstrip().startswith("::")
        assert not re.search(r"##(vso)?\[|[\x00-\x08\x1b]", line)


@given(HOSTILE)
def test_json_keeps_its_value_and_holds_no_log_command(text):
    escaped = json_for_log(json.dumps(text).encode())
    assert (json.loads(escaped), b"##" in escaped) == (json.loads(json.dumps(text)), False)


@given(HOSTILE)
def test_printable_text_survives_xml(text):
    element = ElementTree.Element("a")
    element.text = printable(text)
    assert (ElementTree.fromstring(ElementTree.tostring(element, "unicode").encode()).text or "") == printable(text)


@given(HOSTILE)
def test_no_text_becomes_markdown(text):
    assert tags(f"{fenced(text)}\n\n*after*") == ["pre", "code", "p", "em"]
    assert tags(f"a {code('x' + text)} *after*") == ["p", "code", "em"]
    row = tags(f"| a | b |\n|---|---|\n| {cell('x' + text)} | *after* |")
    assert row[row.index("tbody") :] == ["tbody", "tr", "td", "code", "td", "em"]


def test_every_control_and_direction_character_is_neutralised():
    formats = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}
    controls = [
        character
        for character in map(chr, range(0x2100))
        if character not in "\t\n"
        and (unicodedata.category(character) == "Cc" or unicodedata.bidirectional(character) in formats)
    ]
    for character in (*controls, "\u200e", "\u200f", "\u061c", "\u206e", "\ufff9", "\U000e0041"):
        text = f"a{character}b"
        as_json = json_for_log(json.dumps(text, ensure_ascii=False).encode()).decode()
        assert json.loads(as_json) == text
        assert character not in "".join((printable(text), for_log(text), code(text), fenced(text), as_json))


def test_emoji_and_right_to_left_text_stay_readable():
    scotland = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
    for text in ("👩\u200d👩\u200d👧", "❤\ufe0f 1\ufe0f\u20e3 👍🏽 🇵🇹", scotland, "می\u200cخواهم", "שלום, עולם"):
        assert (printable(text), code(text)) == (text, f"`{text}`")
    assert printable("\u200fהמחיר: 12\u200e ₪") == "המחיר: 12 ₪"
    assert printable("\U0001f3f4" + "\U000e0061" * 20 + "\U000e007f") == "\U0001f3f4" + "\ufffd" * 21
