"""Refusing the formats of sf that cannot be judged."""

import re

from gate.errors import Invalid

_SF_JUNIT = re.compile(r"<testsuites\b[^>]*>\s*<property name=\"status\"")
_SF_TEXT = re.compile(
    r"^(?:Tap Version 14\s|(?:not )?ok \d+ (?:\d+|- \S+_case_\d+|\S+_case_\d+)\.\S|\W{0,9}(?:\d+m)?Test Case #\d"
    r"|\W{0,9}(?:\d+m)?Topic Pass %|# Agent Evaluation Results)",
    re.MULTILINE,
)


def refuse_junit(head: str, file: str) -> None:
    if _SF_JUNIT.search(head) and "<testcase" not in head:
        raise cannot_judge("JUnit", file)


def refuse_text(head: str, file: str) -> None:
    if _SF_TEXT.search(head):
        raise cannot_judge("TAP or table", file) from None


def cannot_judge(form: str, file: str) -> Invalid:
    why = "it loses what tells a spurious result from a real one"
    message = f"is sf's own {form} output, which cannot be judged: {why}. Run sf with `--result-format json`"
    return Invalid(message, code="cannot_judge", file=file)
