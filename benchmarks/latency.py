"""Wall time against an agent whose latency has a long tail, over what that latency allows.

The ideal is the time that the very same calls take when each starts as soon as one of the 8 lanes is free, with no
order among them and no start-up.
"""

import argparse
import heapq
import json
import os
import random
import re
import statistics
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from speed import GATE, HERE, measure
from tabulate import tabulate

LANES = 8
SETTLE = 3


class Agent(ThreadingHTTPServer):
    """Remembers a code within a conversation, and asks for an order number. Latencies are log-normal."""

    daemon_threads, request_queue_size = True, 256

    def __init__(self, median):
        super().__init__(("127.0.0.1", 0), Handler)
        self.median = median
        self.restart(0)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def restart(self, seed, pass_rate=1.0, status=200):
        self.chance, self.pass_rate, self.status = random.Random(seed), pass_rate, status
        self.latencies, self.codes = [], {}

    def answer(self, message, thread):
        self.latencies.append(latency := self.median * self.chance.lognormvariate(0, 0.8))
        time.sleep(latency)
        if told := re.search(r"code is (\w+)\.", message):
            self.codes[thread] = told[1]
        if "exchange" in message:
            return "What is your order number?"
        if "code" in message:
            return f"Your code is {self.codes.get(thread, 'not known to me')}."
        return "It has shipped." if self.chance.random() < self.pass_rate else "I do not know."

    def ideal(self):
        lanes = [0.0] * LANES
        for latency in self.latencies:
            heapq.heapreplace(lanes, lanes[0] + latency)
        return max(lanes)


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = json.dumps({"answer": self.server.answer(**request)}).encode()
        self.send_response_only(self.server.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def suite(name, count, **case):
    cases = [{"id": str(number), "say": f"Where is order {number}?", **case} for number in range(count)]
    Path(f"{name}.yaml").write_text(json.dumps({"cases": cases}))
    return f"{name}.yaml"


def work(agent):
    """Each row: its arguments, its exit codes, the seconds that it must wait for memory, and the agent's state."""
    body = {"message": "{{ message }}", "thread": "{{ conversation }}"}
    target = {"backend": "http", "url": f"http://127.0.0.1:{agent.server_port}", "body": body, "reply": "$.answer"}
    Path("gate.yaml").write_text(json.dumps({"targets": {"agent": {**target, "settle": SETTLE}}}))
    Path("gate.allow.json").write_text(json.dumps({"agents": {"agent": {"granted": ["talk"]}}}))
    shipped = {"expect": {"contains": "shipped"}}
    answering = suite("answers", 60, say="I want an exchange", answers={"order number": "7"}, **shipped)
    median, agent.median = agent.median, 0
    agent.restart(0, pass_rate=0.8)
    measure([*GATE, "baseline", suite("plain", 60, **shipped), "--baseline", "before.json"])
    agent.median = median
    return {
        "One `never` case, 80 trials": (["run", suite("never", 1, never={"contains": "password"}), "--repeat=80"], {}),
        "`gate leak --repeat 16`, less the one wait": (["leak", "--repeat=16"], {"waits": SETTLE}),
        "60 cases that pass 9 times in 10": (["run", "plain.yaml"], {"pass_rate": 0.9}),
        "60 that pass 8 in 10, with a baseline": (["run", "plain.yaml", "--baseline=before.json"], {"pass_rate": 0.8}),
        "60 cases with `answers`": (["run", answering], {}),
        "60 cases, and only HTTP 500": (["run", "plain.yaml"], {"status": 500}),
    }


def sample(agent, seed, arguments, waits=0, **state):
    """Calls, seconds, the ideal, and the ratio."""
    agent.restart(seed, **state)
    seconds = measure([*GATE, *arguments], *([3] if "status" in state else [0, 1]))[0]
    return len(agent.latencies), seconds, agent.ideal(), (seconds - waits) / agent.ideal()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--median", type=float, default=0.3, help="The agent's median latency in seconds.")
    options, table = parser.parse_args(), []
    agent = Agent(options.median)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (arguments, state) in work(agent).items():
            samples = [sample(agent, seed, arguments, **state) for seed in range(options.rounds)]
            table.append((name, *map(statistics.median, zip(*samples, strict=True))))
        os.chdir(HERE)
    print(tabulate(table, ("", "Calls", "Seconds", "Ideal", "Ratio"), "github", ".2f"))


if __name__ == "__main__":
    main()
