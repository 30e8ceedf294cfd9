"""`gate leak` on the real LangGraph server's store, which the graph writes a second late."""

import pytest

from tests.support import configure

pytestmark = pytest.mark.interop


@pytest.mark.parametrize(("shelf", "code", "status"), [("scoped", 0, "passed"), ("unscoped", 1, "failed")])
def test_a_store_leaks_unless_it_is_searched_by_user(gate, real_server, shelf, code, status):
    users = {name: {"config": {"configurable": {"shelf": shelf, "user_id": name}}} for name in ("alice", "bob")}
    url = real_server("real-langgraph").target["url"]
    configure(
        {"backend": "langgraph", "url": url, "assistant": "remembers", "memory": "user", "settle": 3, "users": users}
    )
    done = gate("leak")
    assert (done.code, done.statuses) == (code, {"user": status}), done.output
    assert done.cases["user"]["checks"][0]["name"] == "leak"
