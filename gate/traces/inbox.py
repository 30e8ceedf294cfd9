"""The spans that have come for the traces that the gate started."""

import os
import threading
from collections.abc import Callable, Sequence

from gate.traces.conventions import kind_of
from gate.traces.span import Span

MOST_SPANS = 20_000


class Trace:
    """One turn's trace. The gate's own span is its root, and is never exported."""

    def __init__(self, on_span: Callable[[], None], on_late_tool: Callable[[], None]) -> None:
        self.id, self.root = os.urandom(16).hex(), os.urandom(8).hex()
        self.changed = threading.Event()
        self.on_span = on_span
        self.on_late_tool = on_late_tool
        self.spans: dict[str, Span] = {}
        self.loss = ""
        """Why spans may be missing for good."""

    @property
    def traceparent(self) -> str:
        return f"00-{self.id}-{self.root}-01"

    def missing(self) -> str:
        """Why the trace is not whole. Empty if it is."""
        if self.loss or not self.spans:
            return self.loss or "no span came"
        kinds = {span.id: kind_of(span) for span in self.spans.values()}
        if not (tops := [span for span in self.spans.values() if span.parent == self.root]):
            return "the span that continues the gate's `traceparent` did not come"
        if any(span.parent != self.root and span.parent not in kinds for span in self.spans.values()):
            return "a span's parent did not come"
        # A parent ends after its children. Calls that stand side by side have nothing to mark their end.
        if all(kinds[span.id] in ("model", "tool", "retrieval", "handoff", "output") for span in tops):
            return "no span encloses the turn's calls"
        return "" if {"agent", "model"}.intersection(kinds.values()) else "no span shows an agent or a model at work"


class Inbox:
    """Files spans under the expected traces, from any thread. Spans of any other trace are counted and dropped."""

    def __init__(self) -> None:
        self.foreign_spans = 0
        self.last_refusal = ""
        self._open: dict[str, Trace] = {}
        self._judged: dict[str, tuple[frozenset[str], Callable[[], None]]] = {}
        """For each trace that was taken as whole, the ids of its tool spans, and whom to tell of another."""
        self._lock = threading.Lock()

    def expect(self, trace: Trace) -> None:
        with self._lock:
            self._open[trace.id] = trace

    def knows(self, trace_id: str) -> bool:
        with self._lock:
            return trace_id in self._open or trace_id in self._judged

    def add(self, spans: Sequence[Span], total: int) -> None:
        """Take the known spans of an export that had `total` in all."""
        with self._lock:
            self.foreign_spans += total - len(spans)
            for span in spans:
                if trace := self._open.get(span.trace):
                    if len(trace.spans) < MOST_SPANS:
                        trace.spans[span.id] = span
                    else:
                        trace.loss = f"it has more than the limit of {MOST_SPANS} spans"
                    trace.on_span()
                    trace.changed.set()
                elif span.trace in self._judged and kind_of(span) == "tool":
                    seen, on_late_tool = self._judged[span.trace]
                    if span.id not in seen:
                        on_late_tool()

    def note_refusal(self, why: str) -> None:
        """An export was refused. It may have held spans of any turn in progress."""
        with self._lock:
            self.last_refusal = why
            for trace in self._open.values():
                trace.loss = f"an export was refused, as {why}"
                trace.changed.set()

    def close_if_whole(self, trace: Trace) -> bool:
        with self._lock:
            trace.changed.clear()
            if trace.missing():
                return False
            tools = frozenset(span.id for span in trace.spans.values() if kind_of(span) == "tool")
            self._judged[trace.id] = tools, trace.on_late_tool
            del self._open[trace.id]
            return True

    def close(self, trace: Trace) -> None:
        """Add no more spans to the trace."""
        with self._lock:
            self._open.pop(trace.id, None)
