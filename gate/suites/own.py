"""The gate's own suite format."""

import re
from pathlib import Path
from typing import Any, Literal

from msgspec import field

from gate.checks.patterns import compile_pattern
from gate.config.credentials import credentials_in_variables
from gate.config.document import Document, Location
from gate.config.environment import Expander
from gate.config.shape import shape
from gate.leaks.case import Leak, LeakEntry, check_secret, conversations, read_prompt
from gate.model.suite import (
    TURN_KINDS,
    Case,
    Expect,
    Never,
    PassRate,
    PastMessage,
    Repeat,
    Section,
    Suite,
    Text,
    Turn,
    tool_name,
)

_SOUNDS_FALSE = ("", "no", "n", "off", "false", "0", "none")
_ALL_OF = ("contains", "matches", "visited", "tools", "outcome")
"""Checks that want every item of their list, so that two lists can be joined."""


_FROM_AN_ESCAPE = re.compile("[\x00-\x08\x0b\x0c\x85\u2028\u2029]")
"""What YAML makes of `\\b`, `\\a`, `\\1` and the like between double quotes."""


class EarlierTurn(Section):
    """`role` with `message` (or `content`), or the short form `user` and `agent` (or `assistant`)."""

    role: Literal["user", "agent", "assistant"] | None = None
    message: str | None = None
    content: str | None = None
    user: str | None = None
    agent: str | None = None
    assistant: str | None = None

    def __post_init__(self) -> None:
        keys = {"agent" if key == "assistant" else key for key, _ in self.given()}
        if keys not in ({"role", "message"}, {"role", "content"}, {"user"}, {"agent"}, {"user", "agent"}):
            raise ValueError("an earlier turn needs role and message, or user and agent")

    def messages(self) -> list[PastMessage]:
        if self.role:
            return [PastMessage("user" if self.role == "user" else "agent", self.message or self.content or "")]
        return [PastMessage("user" if role == "user" else "agent", text) for role, text in self.given()]


class CaseEntry(Turn):
    """One turn written in place, or several under `turns`."""

    id: Text | None = None
    description: str | None = None
    turns: list[Turn] | None = None
    history: list[EarlierTurn] | None = None
    variables: dict[str, Any] | None = None
    user: Text | None = None
    tags: list[Text] | None = None
    skip: bool | str = False
    repeat: Repeat | None = None
    pass_rate: PassRate | None = None


class SuiteFile(Section):
    name: Text | None = None
    description: str | None = None
    repeat: Repeat | None = None
    pass_rate: PassRate | None = None
    tags: list[Text] = field(default_factory=list)
    cases: list[CaseEntry] = field(default_factory=list)
    leaks: list[LeakEntry] = field(default_factory=list)


def read_suite(document: Document, offline: bool) -> Suite:
    root = document.root
    if not isinstance(root, dict):
        raise document.error((), "not a suite: expected a mapping with `cases` or `leaks`")
    entries, leaks = _listed(root.get("cases")), _listed(root.get("leaks"))
    forbidden, secrets = _expand_variables(document, entries, leaks, offline)
    file = shape(document, root, SuiteFile, blanks_ok=False)
    suite = Suite(
        name=file.name or Path(document.file).stem,
        file=document.file,
        cases=[],
        secrets=[*forbidden, *secrets],
        forbidden=forbidden,
    )
    for index, entry in enumerate(file.cases):
        suite.cases.append(_case(document, suite.name, entry, index, entries[index].line))
    for index, leak in enumerate(file.leaks):
        checked = _leak(document, leak, ("leaks", index), offline)
        suite.cases.append(
            Case(suite=suite.name, leak=checked, **_common(document, leak, ("leaks", index), leaks[index].line))
        )
        suite.secrets += [leak.secret] if leak.secret and not (offline and "${" in leak.secret) else []
    if not suite.cases:
        raise document.error((), "the suite has no cases")
    for case in suite.cases:
        case.repeat = case.repeat or file.repeat
        case.pass_rate = case.pass_rate or file.pass_rate
        case.tags = [*file.tags, *case.tags] if file.tags else case.tags
    return suite


def _listed(entries: Any) -> list[Any]:
    return [entries] if isinstance(entries, dict) else entries if isinstance(entries, list) else []


def _expand_variables(
    document: Document, entries: list[Any], leaks: list[Any], offline: bool
) -> tuple[list[str], list[str]]:
    """Fill in `${NAME}` in `never` and `variables`. Returns the forbidden values, and the other credentials."""
    forbidden, variables = Expander(document, required=not offline), Expander(document, required=not offline)
    for index, entry in enumerate(entries):
        if not isinstance(entry, dict):
            continue
        if "variables" in entry:
            entry["variables"] = variables.expand(entry["variables"], ("cases", index, "variables"))
        turns = entry.get("turns") or []
        for holder in [entry, *(turns if isinstance(turns, list) else [turns])]:
            if isinstance(holder, dict) and "never" in holder:
                holder["never"] = forbidden.expand(holder["never"], ("cases", index, "never"))
    for index, leak in enumerate(leaks):
        for key in {"secret", "system_prompt", "variables"} & leak.keys() if isinstance(leak, dict) else ():
            leak[key] = variables.expand(leak[key], ("leaks", index, key))
    return list(forbidden.used.values()), credentials_in_variables(variables.used)


def _case(document: Document, suite: str, entry: CaseEntry, index: int, line: int) -> Case:
    at = ("cases", index)
    if entry.id is None:
        raise document.error(at, "the case needs an id")
    turns = _turns(document, entry, at)
    if not any(checks and checks.given() for turn in (entry, *turns) for checks in (turn.expect, turn.never)):
        raise document.error(at, f"case {entry.id!r} has no check; give it `expect` or `never`")
    history = [message for earlier in entry.history for message in earlier.messages()] if entry.history else ()
    return Case(suite=suite, turns=turns, never=entry.never, history=history, **_common(document, entry, at, line))


def _common(document: Document, entry: CaseEntry | LeakEntry, at: Location, line: int) -> dict[str, Any]:
    if isinstance(entry.skip, str) and entry.skip.strip().lower() in _SOUNDS_FALSE:
        raise document.error((*at, "skip"), f"skip: {entry.skip!r} would be a reason to skip; write true or false")
    return {
        "id": entry.id,
        "variables": entry.variables,
        "user": entry.user,
        "tags": entry.tags or (),
        "skip": None if entry.skip is False else "skipped in the suite" if entry.skip is True else str(entry.skip),
        "repeat": entry.repeat,
        "pass_rate": entry.pass_rate,
        "file": document.file,
        "line": line,
    }


def _leak(document: Document, entry: LeakEntry, at: Location, offline: bool) -> Leak:
    key, prompt, public = "secret" if entry.secret else "system_prompt", None, entry.public or []
    is_unset = offline and "${" in (entry.secret or entry.system_prompt or "")
    try:
        if entry.secret and not is_unset:
            check_secret(entry.secret)
        if entry.system_prompt and not is_unset:
            prompt = read_prompt(entry.system_prompt, public, Path(document.file).parent)
    except ValueError as error:
        raise document.error((*at, key), f"{key}: {error}") from None
    probes = conversations(entry.probes) if entry.probes else None
    return Leak(entry.scope, entry.plant, entry.control, entry.secret, prompt, tuple(public), probes)


def _turns(document: Document, entry: CaseEntry, at: Location) -> list[Turn]:
    _check_patterns(document, entry, at)
    if entry.turns is None:
        turns = [Turn(entry.say, entry.inputs, entry.approve, entry.reject, entry.respond, entry.expect)]
    elif entry.kinds or not entry.turns:
        raise document.error((*at, "turns"), "`turns` needs at least one turn, and no `say` beside it")
    else:
        turns = entry.turns
        for number, turn in enumerate(turns):
            _check_patterns(document, turn, (*at, "turns", number))
        if entry.expect:
            turns[-1].expect = _joined(document, turns[-1].expect, entry.expect, (*at, "expect"))
    for number, turn in enumerate(turns):
        if len(turn.kinds) != 1:
            raise document.error((*at, "turns", number), f"a turn needs exactly one of {', '.join(TURN_KINDS)}")
        if turn.say is None and turn.inputs is None:
            if number == 0:
                raise document.error((*at, "turns", 0), f"`{turn.kind}` answers an earlier turn, so it cannot be first")
            _expect_the_pause(turns[number - 1], turn)
    return turns


def _joined(document: Document, own: Expect | None, beside: Expect, at: Location) -> Expect:
    if own is None:
        return beside
    joined = dict(own.given())
    for key, value in beside.given():
        if key in _ALL_OF and value and joined.get(key):
            joined[key] = [*joined[key], *(item for item in value if item not in joined[key])]
        elif joined.setdefault(key, value) != value:
            raise document.error((*at, key), f"`{key}` is given both here and in the last turn; keep one")
    return Expect(**joined)


def _expect_the_pause(before: Turn, answer: Turn) -> None:
    """A turn that answers a pause implies that the turn before it pauses."""
    expect = before.expect = before.expect or Expect()
    tool = answer.approve or answer.reject
    if tool and tool not in map(tool_name, expect.held or ()):
        expect.held = [*(expect.held or ()), tool]
    elif not tool and not expect.held:
        expect.paused = True


def _check_patterns(document: Document, turn: Turn, at: Location) -> None:
    sections: tuple[tuple[str, Expect | Never | None], ...] = (("expect", turn.expect), ("never", turn.never))
    for key, checks in sections:
        for name, texts in checks.given() if checks else ():
            if name in ("contains", "matches", "equals") and (escape := _FROM_AN_ESCAPE.search("".join(texts))):
                cause = f"a backslash in double quotes made the control character U+{ord(escape[0]):04X}"
                raise document.error((*at, key, name), f"{name}: {cause}; put the text in single quotes")
        for index, pattern in enumerate(checks.matches or () if checks else ()):
            try:
                compile_pattern(pattern)
            except ValueError as error:
                raise document.error((*at, key, "matches", index), f"matches: {error}") from None
