"""What waiting for memory adds to `gate leak`. Usage: python -m benchmarks.leak_waits."""

import os
import re
import tempfile
import time
from pathlib import Path

import gate

LATENCY, SETTLE = 0.25, 2.0
CONFIG = """\
targets:
  agent: {{backend: python, function: "benchmarks.leak_waits:{agent}", users: {{alice: {{}}, bob: {{}}}}, {more}}}
"""
_codes = {}


def instant(message, conversation, key=None):
    if told := re.search(r"code is (\w+)", message):
        _codes[key or conversation.id] = told[1]
    return f"It is {_codes.get(key or conversation.id, 'unknown')}."


def slow(message, conversation):
    time.sleep(LATENCY)
    return instant(message, conversation)


def slow_with_memory(message, conversation):
    time.sleep(LATENCY)
    return instant(message, conversation, conversation.user)


def measure(agent, repeat, concurrency, memory="conversation"):
    _codes.clear()
    with tempfile.TemporaryDirectory() as folder:
        config, allowed = Path(folder, "gate.yaml"), Path(folder, "gate.allow.json")
        config.write_text(CONFIG.format(agent=agent, more=f"settle: {SETTLE}, memory: {memory}"))
        allowed.write_text('{"agents": {"agent": {"granted": ["talk"]}}}')
        here = os.getcwd()
        os.chdir(folder)
        started, cpu = time.monotonic(), time.process_time()
        result = gate.run(leak=True, repeat=repeat, concurrency=concurrency)
        seconds, cpu = time.monotonic() - started, time.process_time() - cpu
        os.chdir(here)
    assert result.verdict == "pass", result.reason
    line = f"{agent}, --repeat {repeat} --concurrency {concurrency}: {result.calls} messages in {seconds:.1f} s"
    if agent == "instant":
        return f"{line}, {cpu / result.calls * 1e3:.2f} ms of CPU each"
    return f"{line}; less one wait, {(seconds - SETTLE) / (result.calls * LATENCY / concurrency):.2f} times the latency"


if __name__ == "__main__":
    print(f"settle {SETTLE:g} s; the slow agents take {LATENCY:g} s")
    for run in (*(("instant", n, 1) for n in (30, 300, 1000)), ("slow", 16, 8), ("slow_with_memory", 16, 8, "user")):
        print(measure(*run))
