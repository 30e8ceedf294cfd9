"""Reading the gate's own suite format."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from gate.checks.base import SectionName
from gate.config.document import Document, Location, Scalar
from gate.config.environment import Expander
from gate.config.shape import nearest, shape
from gate.errors import AgentError
from gate.jsontext import as_text
from gate.model.suite import TURN_KINDS, Case, Suite, Turn, Wanted, tool_name
from gate.plugins import NO_PLUGINS, Plugins
from gate.secrets.in_settings import credentials_in_variables
from gate.suites.leaks import LeakEntry, leak_case
from gate.suites.shape import CaseEntry, SuiteFile, TurnEntry, keys_given, models_for
from gate.suites.speakers import read_speaker
from gate.template import Template

_SOUNDS_FALSE = ("", "no", "n", "off", "false", "0", "none")
_MAY_HOLD_TEMPLATES = (
    *TURN_KINDS,
    *("expect", "never", "overall", "turns", "history", "variables"),
    *("speaker", "answers", "goal", "knows", "persona"),
)


def read_suite(document: Document, offline: bool, plugins: Plugins = NO_PLUGINS) -> Suite:
    root = document.root
    if not isinstance(root, dict):
        raise document.error((), "not a suite: expected a mapping with `cases` or `leaks`")
    entries, leaks = _listed(root.get("cases")), _listed(root.get("leaks"))
    forbidden, secrets = _expand_variables(document, entries, leaks, offline)
    file = shape(document, root, models_for(plugins)[0], blanks_ok=False)
    reader = _CaseReader(document, file, plugins)
    cases = [reader.case(entry, ("cases", index), entries[index]) for index, entry in enumerate(file.cases)]
    for index, leak in enumerate(file.leaks):
        at = ("leaks", index)
        cases.append(leak_case(document, leak, at, offline, plugins, **reader.common(leak, at, leaks[index].line)))
        secrets += [leak.secret] if leak.secret and not (offline and "${" in leak.secret) else []
    if not cases:
        raise document.error((), "the suite has no cases")
    return Suite(
        name=reader.suite, file=document.file, cases=cases, secrets=[*forbidden, *secrets], forbidden=forbidden
    )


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


class _CaseReader:
    """Turns the entries of one file into cases."""

    def __init__(self, document: Document, file: SuiteFile, plugins: Plugins) -> None:
        self.suite = file.name or Path(document.file).stem
        self._document = document
        self._folder = Path(document.file).parent
        self._error = document.error
        self._file = file
        self._plugins = plugins
        self._checks = plugins.checks

    def case(self, entry: CaseEntry, at: Location, written: Any) -> Case:
        case = self._as_written(entry, at, written.line)
        if case.fixtures:
            try:
                template = Template({key: written[key] for key in _MAY_HOLD_TEMPLATES if key in written}, whole=_scalar)
            except ValueError as error:
                raise self._error(at, str(error)) from None
            case.filled_with = partial(self._filled, template, at, written) if template.names else None
        return case

    def common(self, entry: CaseEntry | LeakEntry, at: Location, line: int) -> dict[str, Any]:
        """The fields that ordinary cases and leak cases share."""
        if isinstance(entry.skip, str) and entry.skip.strip().lower() in _SOUNDS_FALSE:
            raise self._error((*at, "skip"), f"skip: {entry.skip!r} would be a reason to skip; write true or false")
        file, known = self._file, self._plugins.fixtures
        fixtures = tuple(dict.fromkeys([*file.fixtures, *(entry.fixtures or ())]))
        for name in fixtures:
            if name not in known:
                place = ("fixtures",) if name in file.fixtures else (*at, "fixtures")
                raise self._error(place, f"no plug-in has a fixture {name!r}; {nearest(name, known)}")
        return {
            "suite": self.suite,
            "id": entry.id,
            "variables": entry.variables,
            "fixtures": fixtures,
            "user": entry.user,
            "tags": (*file.tags, *(entry.tags or ())),
            "skip": None if entry.skip is False else "skipped in the suite" if entry.skip is True else str(entry.skip),
            "repeat": entry.repeat or file.repeat,
            "pass_rate": entry.pass_rate or file.pass_rate,
            "file": self._document.file,
            "line": line,
        }

    def _filled(self, template: Template, at: Location, written: Any, values: Mapping[str, Any]) -> Case:
        for name in sorted(template.names - values.keys()):
            raise self._error(at, f"no fixture gave {name!r}; {nearest(name, values)}")
        try:
            data = {**written, **template.render(values)}
        except AgentError as error:
            raise self._error(at, str(error)) from None
        entry = shape(self._document, data, models_for(self._plugins)[1], at, blanks_ok=False)
        return self._as_written(entry, at, written.line)

    def _as_written(self, entry: CaseEntry, at: Location, line: int) -> Case:
        if entry.id is None:
            raise self._error(at, "the case needs an id")
        own = self._turn(entry, at)
        speaker = read_speaker(self._document, entry, own.expect, at, self._plugins)
        turns = self._turns(entry, replace(own, expect={} if speaker else own.expect, never={}), at)
        overall = self._wanted("overall", entry.overall, at)
        if not (overall or any(turn.expect or turn.never for turn in (own, *turns))):
            raise self._error(at, f"case {entry.id!r} has no check; give it `expect`, `overall` or `never`")
        history = [message for earlier in entry.history or () for message in earlier.messages()]
        return Case(
            turns=turns,
            never=own.never,
            overall=overall,
            speaker=speaker,
            history=history,
            **self.common(entry, at, line),
        )

    def _turns(self, entry: CaseEntry, in_place: Turn, at: Location) -> list[Turn]:
        if entry.turns is None:
            turns = [in_place] if in_place.kinds or not (entry.speaker or entry.goal) else []
        elif in_place.kinds or not entry.turns:
            raise self._error((*at, "turns"), "`turns` needs at least one turn, and no `say` beside it")
        else:
            turns = [self._turn(turn, (*at, "turns", number)) for number, turn in enumerate(entry.turns)]
            turns[-1].expect = self._joined(turns[-1].expect, in_place.expect, (*at, "expect"))
        for number, turn in enumerate(turns):
            if len(turn.kinds) != 1:
                raise self._error((*at, "turns", number), f"a turn needs exactly one of {', '.join(TURN_KINDS)}")
            if turn.say is None and turn.inputs is None:
                if number == 0:
                    raise self._error(
                        (*at, "turns", 0), f"`{turn.kind}` answers an earlier turn, so it cannot be first"
                    )
                before = turns[number - 1]
                before.expect = self._checks.in_order("expect", before.expect | _pause_before(turn, before.expect))
        return turns

    def _turn(self, entry: TurnEntry, at: Location) -> Turn:
        expect, never = self._wanted("expect", entry.expect, at), self._wanted("never", entry.never, at)
        return Turn(entry.say, entry.inputs, entry.approve, entry.reject, entry.respond, expect, never)

    def _wanted(self, section: SectionName, written: Any, at: Location) -> Wanted:
        wanted = keys_given(written)
        for key, value in wanted.items():
            try:
                wanted[key] = self._checks.sections[section][key].prepared(value, self._folder)
            except ValueError as error:
                raise self._error((*at, section, key), f"{key}: {error}") from None
        return wanted

    def _joined(self, own: Wanted, beside: Wanted, at: Location) -> Wanted:
        joined = dict(own)
        for key, value in beside.items():
            if self._checks.sections["expect"][key].wants_all and value and joined.get(key):
                joined[key] = [*joined[key], *(item for item in value if item not in joined[key])]
            elif joined.setdefault(key, value) != value:
                raise self._error((*at, key), f"`{key}` is given both here and in the last turn; keep one")
        return self._checks.in_order("expect", joined)


def _pause_before(answer: Turn, expected: Wanted) -> Wanted:
    """What a turn that answers a pause implies of the turn before it."""
    held = expected.get("held", [])
    if tool := answer.approve or answer.reject:
        return {} if tool in map(tool_name, held) else {"held": [*held, tool]}
    return {} if held else {"paused": True}


def _scalar(value: Any) -> Any:
    """A filled-in number as if it stood unquoted in the file, so that it is text where text is wanted."""
    if isinstance(value, list):
        return list(map(_scalar, value))
    return Scalar(as_text(value), value) if isinstance(value, int | float) else value
