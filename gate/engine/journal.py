"""The journal: one JSON line for each fact that a killed run must not lose."""

import itertools
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gate.checks.outcome import awaits_the_judge
from gate.errors import Invalid
from gate.model.result import Problem, RunIdentity, Spend, Trial
from gate.model.transcript import Exchange

JOURNAL_FORMAT = 1
JOURNAL_NAME = "journal.jsonl"


class _Record(msgspec.Struct, tag_field="record"):
    pass


class Header(_Record, tag="plan"):
    format: int
    run_id: str
    started: str
    tested: RunIdentity
    options: dict[str, Any]
    reported: list[str] | None = None
    """The version that each target gave of itself, or "". None where neither that nor `uncommitted` was looked at."""


class TrialDone(_Record, tag="trial"):
    case: int
    """Position in the plan."""
    trial: Trial


class Unrated(_Record, tag="unrated"):
    """A trial that was played to its end, and that the judge has yet to rate."""

    case: int
    trial: Trial


class Checkpoint(_Record, tag="checkpoint"):
    """A trial whose last message has a run in progress on the platform. No handles means that the run is over."""

    case: int
    number: int
    handles: dict[int, dict[str, Any]] = msgspec.field(default_factory=dict)
    played: Sequence[Exchange] = ()


class JobStarted(_Record, tag="job"):
    suite: int
    number: int
    job: str


class JobEnded(_Record, tag="job_ended"):
    job: str
    gaps: list[Problem]


class Gap(_Record, tag="gap"):
    """A doubt about trials that are already recorded, which playing the rest cannot lift."""

    problem: Problem


class Closed(_Record, tag="closed"):
    """Nothing is left to continue: the reports of a finished run are written, or the run was cancelled."""

    cancelled: bool = False


class Used(_Record, tag="used"):
    """What all attempts so far have taken, beside the agent's messages."""

    seconds: float
    models: list[Spend]


class VersionHeld(_Record, tag="version_held"):
    """After the trials so far, the agent still reported the version that the run began with."""


class VersionChanged(_Record, tag="version_changed"):
    """The trials so far may be of two versions, so the run can never pass."""

    problem: Problem


Played = TrialDone | Unrated | Checkpoint | JobStarted | JobEnded


class RecheckBegun(_Record, tag="recheck"):
    """These cases passed in an earlier attempt, and are played again. It replaces any earlier re-check."""

    cases: list[int]


class InRecheck(_Record, tag="in_recheck"):
    played: Played


class SetAside(_Record, tag="set_aside"):
    """A re-check failed. The trials of these cases no longer count, and `kept` are those that take their place."""

    cases: list[int]
    kept: list[TrialDone]
    why: str


class Uncounted(_Record, tag="uncounted"):
    """A trial that met an agent that was down, or that only showed whether it was."""

    played: TrialDone


_AboutTheRun = Header | Gap | Closed | Used | VersionHeld | VersionChanged
Record = _AboutTheRun | Played | RecheckBegun | InRecheck | SetAside | Uncounted
_CLOSED_LINE = msgspec.json.encode(Closed()) + b"\n"


class Recorded:
    """What the attempts at a run have done so far."""

    def __init__(self, records: Sequence[Record] = ()) -> None:
        self.is_resumed = bool(records)
        self.closed = bool(records) and isinstance(records[-1], Closed)
        self.finished = self.closed and records[-1] == Closed()
        self.gaps = [r.problem for r in records if isinstance(r, Gap)]
        self.used = next((r for r in reversed(records) if isinstance(r, Used)), Used(0.0, []))
        self.version_changed = next((r.problem for r in records if isinstance(r, VersionChanged)), None)
        last = next((r for r in reversed(records) if isinstance(r, Played | InRecheck | VersionHeld)), VersionHeld())
        self.version_held = isinstance(last, VersionHeld)
        self.set_aside = [r.why for r in records if isinstance(r, SetAside)]
        records, self.recheck_cases, self.recheck_records, self.uncounted = _sorted_out(records)
        self.trials = {(r.case, r.trial.number): r.trial for r in records if isinstance(r, TrialDone)}
        self.unrated = {
            (r.case, r.trial.number): r.trial for r in records if isinstance(r, Unrated) and _has_a_question(r)
        }
        played = self.trials.keys() | self.unrated.keys()
        latest = {(r.case, r.number): r for r in records if isinstance(r, Checkpoint)}
        self.checkpoints = {key: point for key, point in latest.items() if point.handles and key not in played}
        self.jobs = {(r.suite, r.number): r.job for r in records if isinstance(r, JobStarted)}
        self.ended_jobs = {r.job: r.gaps for r in records if isinstance(r, JobEnded)}
        self.open_jobs = [job for job in self.jobs.values() if job not in self.ended_jobs]
        if self.recheck_records:
            # What a re-check left on the platform is cancelled like the rest.
            recheck = Recorded(self.recheck_records)
            self.checkpoints |= recheck.checkpoints
            self.open_jobs += recheck.open_jobs


class _Sorted(NamedTuple):
    own: list[Played]
    """The run's own records, less those that were set aside."""
    recheck_cases: list[int]
    recheck_records: list[Played]
    """Both are of the latest re-check."""
    uncounted: list[TrialDone]
    """Trials that were paid for and decide nothing: of re-checks, set aside, or played while the agent was down."""


def _sorted_out(records: Sequence[Record]) -> _Sorted:
    own, cases, of_recheck, uncounted = list[Played](), list[int](), list[Played](), list[Played]()
    for record in records:
        if isinstance(record, Played):
            own.append(record)
        elif isinstance(record, InRecheck):
            of_recheck.append(record.played)
        elif isinstance(record, Uncounted):
            uncounted.append(record.played)
        elif isinstance(record, RecheckBegun):
            uncounted += of_recheck
            cases, of_recheck = record.cases, []
        elif isinstance(record, SetAside):
            gone = set(record.cases)
            uncounted += (r for r in own if isinstance(r, TrialDone) and r.case in gone)
            uncounted += (r for r in of_recheck if r not in record.kept)
            cases, of_recheck = [], []
            own = [r for r in own if isinstance(r, TrialDone | Unrated | Checkpoint) and r.case not in gone]
            own += record.kept
        elif isinstance(record, Closed) and record.cancelled:
            of_recheck = [r for r in of_recheck if not isinstance(r, Checkpoint)]
    return _Sorted(own, cases, of_recheck, [r for r in (*uncounted, *of_recheck) if isinstance(r, TrialDone)])


class StoredRun(Recorded):
    """What a journal on disk says."""

    def __init__(self, header: Header, records: Sequence[Record] = (), whole_bytes: int = 0) -> None:
        super().__init__(records)
        self.header = header
        self.whole_bytes = whole_bytes


def _has_a_question(record: Unrated) -> bool:
    """Whether the record says what the judge is to rate. A trial that does not must be played again."""
    return any(map(awaits_the_judge, record.trial.checks))


def _cases_of(record: Record) -> Sequence[int]:
    if isinstance(record, InRecheck | Uncounted):
        return _cases_of(record.played)
    if isinstance(record, SetAside):
        return [kept.case for kept in record.kept]
    return record.cases if isinstance(record, RecheckBegun) else [record.case] if isinstance(record, TrialDone) else ()


def read_journal(folder: Path) -> StoredRun | None:
    path = folder / JOURNAL_NAME
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    *lines, torn = content.split(b"\n")
    decode = msgspec.json.Decoder(Record).decode
    records: list[Record] = []
    for number, line in enumerate(lines, 1):
        try:
            records.append(decode(line))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            if number == len(lines) and not torn:
                torn = line + b"\n"
                break
            raise Invalid(f"the journal is damaged: {error}", file=str(path), line=number) from None
        if number == 1 and (found := getattr(records[0], "format", None)) != JOURNAL_FORMAT:
            raise Invalid(f"the journal has format {found}; this release reads {JOURNAL_FORMAT}", file=str(path))
    if not records or not isinstance(records[0], Header):
        return None
    planned = range(records[0].tested.planned * (1 + ("against" in records[0].options)))
    for number, record in enumerate(records, 1):
        if any(case not in planned for case in _cases_of(record)):
            raise Invalid("the journal is damaged: a trial is of no planned case", file=str(path), line=number)
    return StoredRun(records[0], records, len(content) - len(torn))


def discard_if_finished(folder: Path) -> None:
    """Delete the journal of a finished run, which `gate resume` must not bring back once a newer one was asked for."""
    path = folder / JOURNAL_NAME
    if path.is_file():
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - len(_CLOSED_LINE)))
            closed = file.read() == _CLOSED_LINE
        if closed:
            path.unlink()


class Journal:
    """Each record is one unbuffered write, so a kill can tear only the last line."""

    def __init__(self, folder: Path, recorded: StoredRun) -> None:
        self._path = folder / JOURNAL_NAME
        self._lock = threading.Lock()
        self._broken = False
        if not recorded.whole_bytes and self._path.exists():
            names = (self._path.with_name(f"journal.{number}.jsonl") for number in itertools.count(1))
            self._path.rename(next(name for name in names if not name.exists()))
        self._file = self._path.open("ab", buffering=0)
        if recorded.whole_bytes:
            self._file.truncate(recorded.whole_bytes)
        else:
            self.append(recorded.header)

    def append(self, record: Record) -> None:
        line = msgspec.json.encode(record) + b"\n"
        with self._lock:
            try:
                # After a partial write, another line would bury the torn one in the middle.
                while line and not self._broken and not self._file.closed:
                    line = line[self._file.write(line) :]
            except OSError as error:
                self._broken = True
                raise Invalid(f"cannot be written: {error.strerror}", code="storage", file=str(self._path)) from None

    def close(self) -> None:
        with self._lock:
            self._file.close()
