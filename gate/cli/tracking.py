"""Comparing a decided run with its history and adding it. Trouble with the store warns, and changes no verdict."""

import io
from typing import TYPE_CHECKING

from msgspec.structs import replace

from gate.cli.provenance import now
from gate.errors import Invalid
from gate.history.compare import Comparison
from gate.history.lines import Lines
from gate.history.record import record_of
from gate.history.store import open_store
from gate.model.result import Problem, Run
from gate.verdict.decide import conclude

if TYPE_CHECKING:
    from gate.cli.session import Session

_PREFIX = "History "
"""Every note made here starts so, and those stored in a result are out of date once it is compared again."""
_NOTHING_TO_COMPARE = (
    "--fail-on-drop found no earlier rating of these cases to compare with, and this run is not recorded"
)
_EMPTY_CACHE = "the cache holds no earlier run. A cache lapses after a week without use; `history: branch` lasts."


class Tracker:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._options = options = session.options
        self._store = open_store(options.history, options.history_branch, session.invocation.git_environment)
        session.cleanup.callback(self._store.close)
        self._comparison: Comparison | None = None

    def compare(self, run: Run) -> Run:
        """The run with its drops, concluded again."""
        run = replace(run, notes=[note for note in run.notes if not note.startswith(_PREFIX)])
        run = conclude(replace(run, gaps=[gap for gap in run.gaps if gap.code != "history"]))
        if run.errors or run.refusals or not run.cases:
            return run
        if run.gaps or run.counts["pending"]:
            run.notes.append(f"{_PREFIX}leaves out an unfinished run.")
            return run
        if run.tested.shard not in ("", "1/1"):
            run.notes.append(f"{_PREFIX}leaves out a single shard: give it to `gate check` of all the shards' results.")
            return run
        self._record = record_of(run, now().isoformat())
        try:
            self._comparison = self._read(run)
        except (Invalid, OSError) as error:
            self._session.warn(
                run, f"{_PREFIX}cannot be read, so this run is not compared or recorded: {self._why(error)}"
            )
            if run.fail_on_drop:
                run.gaps = [Problem("history", "--fail-on-drop has no baseline, because history cannot be read")]
            return conclude(run)
        found = {(drop.suite, drop.metric): drop for drop in (*run.drops, *self._comparison.drops)}
        if run.fail_on_drop and self._options.history_read_only and not (found or self._comparison.compared_anything):
            run.gaps = [Problem("history", _NOTHING_TO_COMPARE)]
        return conclude(replace(run, drops=list(found.values())))

    def record(self, run: Run, overridden: bool = False) -> bool:
        """Store the run as it finally stands, and give it its trends. False if it should be stored and is not.

        A run that was just `overridden` is stored even where history is only read.
        """
        if self._comparison is None:
            return False
        time = self._comparison.first_recorded or self._record.time
        record = record_of(run, time) if run.drops or run.override else replace(self._record, time=time)
        if overridden or not self._options.history_read_only:
            try:
                self._store.add(record)
            except (Invalid, OSError) as error:
                self._session.warn(run, f"{_PREFIX}cannot be written, so this run is not recorded: {self._why(error)}")
                if overridden:
                    return False
                if run.fail_on_drop and not self._comparison.compared_anything:
                    run.gaps = [*run.gaps, Problem("history", _NOTHING_TO_COMPARE)]
        run.trends = self._comparison.trends(record)
        return True

    def _read(self, run: Run) -> Comparison:
        with self._store.read() or io.StringIO() as text:
            lines = Lines(text, self._store.name)
            comparison = Comparison(self._record, run.cases, lines)
        if lines.unreadable:
            self._session.warn(run, f"{_PREFIX}in {self._store.name} {lines.complaint}")
        if not lines.count:
            in_cache = self._session.invocation.history_in_cache
            why = _EMPTY_CACHE if in_cache else "no earlier run is recorded."
            run.notes.append(f"{_PREFIX}starts empty: {why}")
        return comparison

    def _why(self, error: Invalid | OSError) -> str:
        return f"{self._store.name}: {error.problems[0].message if isinstance(error, Invalid) else error.strerror}"
