"""`gate check` on large files of each format, against only parsing the same file. Medians of interleaved rounds.

Needs a system with `os.wait4`.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile

from speed import GATE, HERE, measure, write_agentforce_results
from tabulate import tabulate

TRACE = "tests/test_orders.py:21: in test_order\n    assert 'shipped' in reply\n" * 25
BARE_JSON = "import json, sys; json.load(open(sys.argv[1]))"
BARE_XML = "import sys, xml.etree.ElementTree as E\nfor _, e in E.iterparse(sys.argv[1]): e.clear()"


def write(name, opening, rows, closing, separator=","):
    # Written piece by piece: a child's peak memory starts at its parent's.
    with open(name, "w") as file:
        file.write(opening)
        for number, row in enumerate(rows):
            file.write((separator if number else "") + (row if isinstance(row, str) else json.dumps(row)))
        file.write(closing)
    return name


def junit(name, count, one_in):
    def case(n):
        fault = f'<failure type="AssertionError" message="order {n} has not shipped">{TRACE}</failure>'
        attributes = f'classname="tests.test_orders_{n // 100}" name="test_order[{n}]" time="0.{n % 997:03}"'
        return f"<testcase {attributes}>{'' if n % one_in else fault}</testcase>"

    return write(name, '<testsuite name="pytest">', map(case, range(count)), "</testsuite>", "\n")


def promptfoo(n):
    passed = bool(n % 100)
    parts = [
        {"pass": ok, "score": int(ok), "reason": "Assertion checked", "assertion": {"type": kind, "value": "shipped"}}
        for kind, ok in (("contains", passed), ("not-contains", True), ("regex", True))
    ]
    test = {"description": f"order {n}", "vars": {"n": n}, "assert": [part["assertion"] for part in parts]}
    return {
        "success": passed,
        "score": int(passed),
        "testIdx": n,
        "promptIdx": 0,
        "latencyMs": 12,
        "testCase": test,
        "gradingResult": {"pass": passed, "componentResults": parts},
        "prompt": {"raw": f"Where is order {n}?"},
        "response": {"output": f"Order {n} has shipped."},
        "vars": test["vars"],
    }


def deepeval(n):
    metrics = [{"name": name, "threshold": 0.5, "success": bool(n % 100), "score": 0.75} for name in ("tone", "facts")]
    said = {"input": f"Where is order {n}?", "actualOutput": f"Order {n} has shipped."}
    return {"name": f"test_order[{n}]", **said, "success": bool(n % 100), "metricsData": metrics}


def inspect(n):
    messages = [{"role": "user", "content": f"Where is order {n}?"}, {"role": "assistant", "content": "Shipped."}]
    scores = {"includes": {"value": "C" if n % 100 else "I"}, "tone": {"value": 0.75}}
    return {"id": n, "epoch": 1, "input": messages[0]["content"], "messages": messages, "scores": scores}


def adk(n):
    status = 1 if n % 100 else 2
    metrics = [{"metric_name": "response_match_score", "threshold": 0.8, "score": 0.9, "eval_status": status}]
    played = {key: {"parts": [{"text": f"Order {n}"}]} for key in ("user_content", "final_response")}
    return {
        "eval_id": f"order-{n}",
        "final_eval_status": status,
        "overall_eval_metric_results": metrics,
        "eval_metric_result_per_invocation": [{"actual_invocation": played, "eval_metric_results": metrics}],
    }


def write_files():
    rows = range(20_000)
    write_agentforce_results(len(rows))
    log = '{"status": "success", "eval": {"task": "orders"}, "samples": ['
    return {
        "JUnit, 10": junit("small.xml", 10, 100),
        "JUnit, 100,000, 1% failed": junit("large.xml", 100_000, 100),
        "JUnit, 100,000, all failed": junit("failed.xml", 100_000, 1),
        "Agentforce, 20,000": "agentforce.json",
        "promptfoo, 20,000": write("promptfoo.json", '{"results": {"results": [', map(promptfoo, rows), "]}}"),
        "DeepEval, 20,000": write("deepeval.json", '{"testCases": [', map(deepeval, rows), "]}"),
        "Inspect, 20,000": write("inspect.json", log, map(inspect, rows), "]}"),
        "ADK, 20,000": write("adk.json", '{"eval_case_results": [', map(adk, rows), "]}"),
    }


def compare(file):
    _, bare, _ = measure([sys.executable, "-c", BARE_XML if file.endswith(".xml") else BARE_JSON, file])
    _, seconds, megabytes = measure([*GATE, "check", file], 1)
    return os.path.getsize(file) / 2**20, seconds, megabytes, seconds / bare


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        files = write_files()
        samples = [[compare(file) for file in files.values()] for _ in range(rounds)]
        os.chdir(HERE)
    table = [
        (name, *map(statistics.median, zip(*runs, strict=True))) for name, *runs in zip(files, *samples, strict=True)
    ]
    headers = ("Cases", "File MB", "CPU s", "Peak MB", "Times a bare parse")
    print(tabulate(table, headers, "github", ("", ".0f", ".2f", ".0f", ".1f")))


if __name__ == "__main__":
    main()
