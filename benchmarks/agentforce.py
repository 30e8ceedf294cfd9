"""Agentforce runs against the tests' stand-in org, beside a bare loop that makes the same Evaluation API requests."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from speed import ENVIRONMENT, GATE, HERE, measure
from tabulate import tabulate

BARE_LOOP = """
import concurrent.futures, json, os, requests
session = requests.Session()
session.headers["authorization"] = "Bearer " + os.environ["SF_ACCESS_TOKEN"]
url = os.environ["SF_INSTANCE_URL"] + "/einstein/evaluation/v1/tests"
with concurrent.futures.ThreadPoolExecutor(8) as pool:
    list(pool.map(lambda tests: session.post(url, json={"tests": tests}).json(), json.load(open("requests.json"))))
"""


def gate_run(count, *flags):
    case = "  - utterance: Where is order {}?\n    expectedTopic: orders\n    expectedActions: [find_order]\n"
    header = "name: Orders\nsubjectName: Shop\ntestCases:\n"
    Path(f"{count}.yaml").write_text(header + "".join(map(case.format, range(count))))
    return [*GATE, "run", f"{count}.yaml", *flags]


def main():
    sys.path.insert(0, str(HERE.parent))
    from tests.backends.agentforce.org import Org
    from tests.support import Server

    org = Org()
    server = Server(org)
    ENVIRONMENT.update(SF_INSTANCE_URL=server.url, SF_ACCESS_TOKEN=org.token)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("gate.allow.json").write_text(json.dumps({"agents": {"Shop": {"granted": ["talk", "deploy"]}}}))
        rows = {
            "bare loop, 1,000 cases": [sys.executable, "-c", BARE_LOOP],
            "evaluation, 1,000 cases": gate_run(1000, "--runner", "evaluation"),
            "testing-center, 1,000 cases": gate_run(1000),
            "testing-center, 10 cases": gate_run(10),
        }
        measure(rows["evaluation, 1,000 cases"])
        Path("requests.json").write_text(json.dumps(org.evaluations))
        samples = [{name: measure(command) for name, command in rows.items()} for _ in range(5)]
        os.chdir(HERE)
    server.stop()
    cpu = {name: statistics.median(sample[name][1] for sample in samples) for name in rows}
    table = [(name, seconds, seconds / cpu["bare loop, 1,000 cases"]) for name, seconds in cpu.items()]
    print(tabulate(table, ("", "CPU seconds", "Ratio"), "github", ".2f"))


if __name__ == "__main__":
    main()
