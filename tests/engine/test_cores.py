import os
import sys
import threading

import pytest

from tests.support import configure, suite, write

pytestmark = pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
COUNTS_CORES = """
import os, gate

def agent(message, conversation):
    return f"{len(os.sched_getaffinity(0))} cores"

@gate.check
def has_cores(chat, count):
    return len(os.sched_getaffinity(0)) == count
"""


def test_workers_that_only_call_an_address_keep_to_one_core_and_leave_the_caller_free(gate, agent):
    allowed, before = os.sched_getaffinity(0), set(threading.enumerate())

    def answer(_):
        sizes = {len(os.sched_getaffinity(thread.native_id)) for thread in set(threading.enumerate()) - before}
        return f"fewest: {min(sizes)}"

    agent(answer)
    assert gate("run", suite({"id": "a", "say": "Hi", "expect": {"equals": "fewest: 1"}}), "--concurrency", 1).code == 0
    assert os.sched_getaffinity(0) == allowed


def test_a_teams_own_agent_and_checks_have_every_core(gate, agent):
    cores = len(os.sched_getaffinity(0))
    write("own.py", COUNTS_CORES)
    configure({"backend": "python", "function": "own.py:agent"})
    assert gate("run", suite({"id": "a", "say": "Hi", "expect": {"equals": f"{cores} cores"}})).code == 0
    agent(lambda _: "Hello", config={"plugins": ["own.py"]})
    assert gate("run", suite({"id": "a", "say": "Hi", "expect": {"has_cores": {"count": cores}}})).code == 0
