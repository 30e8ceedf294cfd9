from gate.traces.inbox import Inbox, Trace
from gate.traces.span import Span
from tests.traces.support import AGENT, tool


def test_a_trace_that_becomes_whole_as_its_wait_ends_is_still_watched_for_late_calls():
    inbox, late = Inbox(), []
    inbox.expect(trace := Trace(lambda: None, lambda: late.append(True)))
    rest = {"trace": trace.id, "name": "", "start": 1, "end": 2, "events": {}, "error": None, "lost_attributes": False}
    assert not inbox.close_if_whole(trace)
    inbox.add([Span(id="a", parent=trace.root, attributes=AGENT, **rest)], 1)
    inbox.close(trace)
    inbox.add([Span(id="b", parent="a", attributes=tool("refund"), **rest)], 1)
    assert (trace.missing(), late) == ("", [True])
