"""The options of a command, and the one place where their values are checked."""

import datetime
import os
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from gate.config.settings import MOST_CONCURRENCY, parse_time
from gate.errors import Invalid
from gate.model.result import CaseResult
from gate.model.suite import Count, Repeat

DEFAULT_OUT = "gate-results"


class LastRun(Struct, frozen=True):
    """What `--failed` took from the last run. Names are masked, as in its result."""

    failures: list[CaseResult]
    """Without their trials."""
    others: list[str]
    """Each as SUITE/ID."""


class Options(Struct, omit_defaults=True, frozen=True):
    """One field for each flag. None, False and empty mean that it was not given."""

    paths: Sequence[str] = ()
    leak: bool = False
    demo: bool = False
    broken: bool = False
    out: str | None = DEFAULT_OUT
    """With None, nothing is written."""
    config: str | None = None
    allowlist: str | None = None
    target: str | None = None
    target_org: str | None = None
    runner: str | None = None
    api_name: str | None = None
    no_deploy: bool = False
    agent_version: str | None = None
    only: Sequence[str] = ()
    tag: Sequence[str] = ()
    shard: str | None = None
    repeat: Repeat | None = None
    pass_rate: float | None = None
    ignore: Sequence[str] = ()
    rated: Literal["gate", "track"] | None = None
    empty_actions: Literal["none", "any"] | None = None
    exact_actions: bool = False
    history: str | None = None
    history_branch: str | None = None
    history_read_only: bool = False
    fail_on_drop: bool = False
    override: str | None = None
    concurrency: Annotated[int, Meta(ge=1, le=MOST_CONCURRENCY)] | None = None
    job: str | None = None
    wait: float | None = None
    """In seconds, as is `ready`."""
    ready: float | None = None
    max_calls: Count | None = None
    max_tokens: Count | None = None
    fail_fast: bool = False
    dry_run: bool = False
    resume: bool = False
    commit: str | None = None
    run: str | None = None
    baseline: str | None = None
    no_baseline: bool = False
    detect: float | None = None
    against: str | None = None
    measure: bool = False
    """The command is `gate baseline`."""
    update: bool = False
    from_results: bool = False
    flaky_seed: int = 0
    """For the demo: use the imperfect agent, whose slips this seeds."""
    expect_version: str | None = None
    failed: bool = False
    last_run: LastRun | None = None
    """No flag: it is read for `failed`, and the journal hands it on."""


THIS_ATTEMPT_ONLY = ("out", "wait", "max_calls", "max_tokens", "fail_fast", "dry_run", "resume")
"""Options that the journal does not hand on to `gate resume`."""
_READING = {"paths", "out", "config", "target", "wait", "ignore", "rated", "empty_actions", "exact_actions"}
_JUDGING = _READING | {"history", "history_branch", "history_read_only", "fail_on_drop"}
_COMPARING = {"baseline", "no_baseline", "detect"}
_REACHING = {
    "allowlist",
    "ready",
    "target_org",
    "runner",
    "api_name",
    "no_deploy",
    "concurrency",
    "max_calls",
    "max_tokens",
    "expect_version",
}
_SELECTING = {"only", "tag", "repeat", "agent_version", "dry_run", "resume"}
_RUNNING = _JUDGING | _REACHING | _SELECTING | {"fail_fast", "shard", "pass_rate", "failed"}
OPTIONS_OF = {
    "run": _RUNNING | _COMPARING | {"job", "leak", "against"},
    "leak": _RUNNING - {"paths"},
    "resume": (_JUDGING | _REACHING | _COMPARING | {"fail_fast", "job"}) - {"paths"},
    "check": _JUDGING | _COMPARING | {"run", "pass_rate", "override", "commit", "expect_version"},
    "baseline": _READING | _REACHING | _SELECTING | {"baseline", "update", "from_results"},
}
_EXCLUSIVE = [
    ("history", "history_branch"),
    *(("against", other) for other in ("baseline", "no_baseline", "job")),
    *(("failed", other) for other in ("shard", "job")),
    *(("no_baseline", other) for other in ("baseline", "detect")),
    *(("from_results", other) for other in ("update", "repeat", "only", "tag", "dry_run", "resume")),
]
_TYPES = {field.name: field.type for field in msgspec.structs.fields(Options)}


class BadOption(Invalid):
    """A value that an option cannot take. Each caller names the option in its own way."""

    def __init__(self, name: str, why: str) -> None:
        self.name, self.why = name, why
        super().__init__(f"{name}: {why}", code="usage")


def parse_options(given: Mapping[str, Any]) -> Options:
    """Make options from values as a command line, a workflow or a Python caller gives them. Raises BadOption."""
    values: dict[str, Any] = {}
    for name, value in given.items():
        try:
            values[name] = None if value is None else _parsed(name, value)
        except (ValueError, TypeError, msgspec.ValidationError) as error:
            raise BadOption(name, str(error)) from None
    options = Options(**{name: value for name, value in values.items() if value not in (None, ()) or name == "out"})
    for one, other in _EXCLUSIVE:
        if getattr(options, one) and getattr(options, other):
            flags = (f"--{name.removesuffix('_results').replace('_', '-')}" for name in (one, other))
            raise Invalid(f"give {' or '.join(flags)}, not both", code="usage")
    if options.override is not None and not options.override.strip():
        raise Invalid("--override needs a reason", code="usage")
    return options


def _parsed(name: str, value: Any) -> Any:
    if name in ("wait", "ready"):
        return value.total_seconds() if isinstance(value, datetime.timedelta) else parse_time(str(value))
    if _TYPES[name] == Sequence[str]:
        items = tuple(os.fspath(item) for item in ([value] if isinstance(value, str | os.PathLike) else value))
        if name == "ignore" and not all(item.strip() for item in items):
            raise ValueError("it must not be empty")
        return items
    value = msgspec.convert(os.fspath(value) if isinstance(value, os.PathLike) else value, _TYPES[name], strict=False)
    if name == "pass_rate" and not 0 < value <= 1:
        raise ValueError("it must be above 0 and at most 1")
    if name == "detect" and not 0.01 <= value < 1:
        raise ValueError("it must be a share from 0.01 to below 1, such as 0.2")
    if name in ("run", "commit", "expect_version") and not value.strip():
        raise ValueError("it must not be empty")
    if name in ("commit", "expect_version"):
        return value.strip()
    return _shard(value) if name == "shard" else value


def _shard(text: str) -> str:
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{text!r} is not a shard; write I/N, with I from 1 to N")
    return f"{int(match[1])}/{int(match[2])}"
