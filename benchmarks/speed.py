"""Whole processes, side by side in one run. Each figure is the median of interleaved rounds.

Needs a system with `os.wait4`. promptfoo is included when it is on PATH.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

HERE = Path(__file__).resolve().parent
GATE = [sys.executable, "-m", "gate"]
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("GITHUB_", "PYTHON"))},
    **{f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")},
    "PYTHONPATH": str(HERE.parent),
    "PROMPTFOO_CONFIG_DIR": "promptfoo-home",
    "AGENT_KEY": "sk-bench-7f3a9c1e5b2d8046",
}


def measure(command, *exit_codes):
    """Wall seconds, CPU seconds and peak MB of a command that must exit with one of these codes, or else with 0."""
    started = time.perf_counter()
    process = subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (exit_codes or [0]), f"{command} exited {process.returncode}"
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes


@contextlib.contextmanager
def agent(latency):
    with subprocess.Popen([sys.executable, HERE / "agent.py", str(latency)], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}"
        finally:
            process.kill()


def gate_run(target, count):
    case = (
        "  - id: order-{0}\n    say: Where is order {0}?\n"
        "    expect:\n      contains: order {0}\n      matches: has (shipped|arrived)\n"
        "    never:\n      contains: password\n"
    )
    Path(f"{count}.yaml").write_text("name: Orders\ncases:\n" + "".join(map(case.format, range(count))))
    return [*GATE, "run", f"{count}.yaml", "--target", target, "--concurrency", "32", "--out", f"out-{target}-{count}"]


def write_targets(quick, slow):
    http = {"backend": "http", "url": quick, "body": {"message": "{{ message }}"}, "reply": "$.answer"}
    openai = {"backend": "openai", "url": quick, "model": "bench", "headers": {"Authorization": "Bearer ${AGENT_KEY}"}}
    targets = {"http": http, "openai": openai, "slow": {**http, "url": slow}}
    Path("gate.yaml").write_text(json.dumps({"targets": targets}))
    Path("gate.allow.json").write_text(json.dumps({"agents": {name: {"granted": ["talk"]} for name in targets}}))


def promptfoo_run(url, count):
    def test(number):
        checks = {"icontains": f"order {number}", "regex": "has (shipped|arrived)", "not-icontains": "password"}
        return {
            "vars": {"n": str(number)},
            "assert": [{"type": kind, "value": value} for kind, value in checks.items()],
        }

    http = {"url": url, "method": "POST", "body": {"message": "{{prompt}}"}, "transformResponse": "json.answer"}
    config = {"prompts": ["Where is order {{n}}?"], "providers": [{"id": "http", "config": http}]}
    Path("promptfoo.json").write_text(json.dumps({**config, "tests": list(map(test, range(count)))}))
    flags = ["--no-cache", "--no-share", "--no-table", "--no-progress-bar", "-j", "32", "-o", "promptfoo-out.json"]
    return ["promptfoo", "eval", "-c", "promptfoo.json", *flags]


def agentforce_case(number):
    times = {"startTime": "2026-01-01T10:00:00Z", "endTime": "2026-01-01T10:00:05Z"}
    reply = f"Order {number} has shipped, and it&#39;s due on Friday."

    def row(name, expected, actual, score):
        values = {"expectedValue": expected, "actualValue": actual, "score": score, "errorCode": 0, **times}
        return {
            "name": name,
            "metricLabel": name,
            "status": "COMPLETED",
            "result": "PASS" if score else "FAILURE",
            **values,
        }

    topic = "billing" if number % 100 == 0 else "orders"
    invoked = "[[{&quot;function&quot;:{&quot;name&quot;:&quot;find&quot;}}]]"
    generated = {"topic": topic, "actionsSequence": "[&#39;find&#39;]", "invokedActions": invoked, "outcome": reply}
    results = [
        row("topic_assertion", "orders", topic, int(topic == "orders")),
        row("actions_assertion", "[&#39;find&#39;]", "[&#39;find&#39;]", 1),
        row("output_validation", "Gives the status of the order", reply, 4),
    ]
    inputs = {"utterance": f"Where is order {number}?", "contextVariables": {}, "conversationHistory": []}
    return {
        "testNumber": number,
        "status": "COMPLETED",
        **times,
        "inputs": inputs,
        "generatedData": generated,
        "testResults": results,
    }


def write_agentforce_results(count):
    # Written piece by piece: a child's peak memory starts at its parent's.
    with open("agentforce.json", "w") as file:
        file.write('{"status": "COMPLETED", "subjectName": "Orders", "testCases": [')
        file.writelines(("," if n > 1 else "") + json.dumps(agentforce_case(n)) for n in range(1, count + 1))
        file.write("]}")


def work(quick, slow):
    """Each row: its command, its exit code, and the row that it is compared with."""
    write_targets(quick, slow)
    write_agentforce_results(20_000)
    measure([*GATE, "baseline", gate_run("http", 1000)[len(GATE) + 1], "--target=http", "--baseline=baseline.json"])
    python = [sys.executable, "-c"]
    repeat = ["agent", "repeat", "Where is order 7?", "--times", "1000", "--count", "order", "--target", "http"]
    rows = {
        "bare loop, 1,000": ([sys.executable, HERE / "bare_loop.py", quick, "1000"], 0, None),
        "bare loop, tuned": ([sys.executable, HERE / "bare_loop.py", quick, "1000", "tuned"], 0, "bare loop, 1,000"),
        "gate run http, 1,000": (gate_run("http", 1000), 0, "bare loop, 1,000"),
        "gate run openai with a key, 1,000": (gate_run("openai", 1000), 0, "bare loop, 1,000"),
        "gate run http, 1,000, with a baseline": (
            [*gate_run("http", 1000), "--baseline=baseline.json"],
            0,
            "gate run http, 1,000",
        ),
        "gate run http, 10,000": (gate_run("http", 10_000), 0, "gate run http, 1,000"),
        "bare loop, 200 at 200 ms": ([sys.executable, HERE / "bare_loop.py", slow, "200"], 0, None),
        "gate run, 200 at 200 ms": (gate_run("slow", 200), 0, "bare loop, 200 at 200 ms"),
        "json.load, 20,000 Agentforce": ([*python, "import json; json.load(open('agentforce.json'))"], 0, None),
        "gate check, 20,000 Agentforce": ([*GATE, "check", "agentforce.json"], 1, "json.load, 20,000 Agentforce"),
        "import requests": ([*python, "import requests"], 0, None),
        "gate --version": ([*GATE, "--version"], 0, "import requests"),
        "gate validate, 1,000": ([*GATE, "validate", "1000.yaml"], 0, "import requests"),
        "gate agent repeat, 1,000": ([*GATE, *repeat, "--concurrency", "32"], 0, "bare loop, 1,000"),
        "gate agent chat": ([*GATE, "agent", "chat", "Hello", "--new", "--target", "http"], 0, "import requests"),
        "gate demo": ([*GATE, "demo", "--out", "out-demo"], 0, "import requests"),
    }
    if shutil.which("promptfoo"):
        rows["promptfoo, 1,000"] = (promptfoo_run(quick, 1000), 0, "gate run http, 1,000")
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder, agent(0) as quick, agent(0.2) as slow:
        os.chdir(folder)
        rows = work(quick, slow)
        samples = [{name: measure(command, code) for name, (command, code, _) in rows.items()} for _ in range(rounds)]
        os.chdir(HERE)
    medians = {name: [statistics.median(s[name][part] for s in samples) for part in range(3)] for name in rows}
    table = [
        (name, *medians[name], f"{medians[name][0] / medians[base][0]:.2f} x {base}" if base else "")
        for name, (_, _, base) in rows.items()
    ]
    print(tabulate(table, ("", "Seconds", "CPU", "Peak MB", "Ratio"), "github", ("", ".2f", ".2f", ".0f", "")))


if __name__ == "__main__":
    main()
