import json
import re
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
