import shutil
from pathlib import Path

import pytest
import yaml

from tests.github.act import GATE, Act, show
from tests.support import ROOT, suite, write

pytestmark = pytest.mark.interop

SANDBOX = {"backend": "demo", "url": "http://127.0.0.1:8765"}
HELLO = {"id": "hello", "say": "Hello there", "expect": {"route": "Greeting"}}
WRONG = {"id": "wrong", "say": "When are you open?", "expect": {"route": "Plant care"}}


@pytest.fixture
def act(tmp_path):
    return Act(tmp_path / "act")


def job(*steps, **keys):
    return {"runs-on": "ubuntu-latest", **keys, "steps": [{"uses": "actions/checkout@v7"}, *steps]}


def gate_step(label, **inputs):
    inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
    return [{"id": label, "if": "always()", "uses": GATE, "with": inputs}, show(label, f"steps.{label}")]


def test_plugins_and_a_python_target_import_what_the_job_installed(act):
    shutil.copytree(ROOT / "examples" / "plugins", ".", dirs_exist_ok=True)
    for name in ("shop.py", "checks.py"):
        write(name, f"import only_in_the_job\n{Path(name).read_text()}")
    install = """
        python3 -m venv --without-pip "$RUNNER_TEMP/venv"
        echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
        packages=$("$RUNNER_TEMP/venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')
        touch "$packages/only_in_the_job.py"
        echo 'raise SystemExit("the job shadowed a module")' >"$packages/yaml.py"
    """
    here = {"suite": "suite.yaml", "target": "shop"}
    steps = [*gate_step("before", **here), {"if": "always()", "run": install}, *gate_step("after", **here)]
    (ran,) = act.run(act.command({"gate": job(*steps)}))
    assert [ran.shown[label]["outputs"]["verdict"] for label in ("before", "after")] == ["invalid", "pass"], ran.log
    assert "checks.py:1: checks.py cannot be imported: ModuleNotFoundError" in ran.log


def test_green_red_refused_and_invalid_steps_in_one_job(act):
    write("my agent/gate.yaml", {"targets": {"test": SANDBOX, "live": {**SANDBOX, "agent": "nursery-live"}}})
    suite(HELLO, path="my agent/first suite.yaml")
    suite(WRONG, path="my agent/second.yaml", name="Second")
    write("my agent/yaml.py", "raise SystemExit('the workspace shadowed a module')")
    here = {"working_directory": "my agent", "target": "test"}
    steps = [
        *gate_step("green", suite="first suite.yaml", **here),
        *gate_step("red", suite="first suite.yaml\nsecond.yaml\n", **here),
        *gate_step("refused", suite="first suite.yaml", **here | {"target": "live"}),
        *gate_step("invalid", suite="first suite.yaml", fail_fast="ture", **here),
        *gate_step("no_python", suite="first suite.yaml", python="/nowhere/python", **here),
        {"if": "always()", "run": 'echo "left:" $(ls -A . "my agent/gate-results")'},
    ]
    (ran,) = act.run(act.command({"gate": job(*steps)}))

    assert ran.code == 1, ran.log
    seen = {label: (s["outcome"], s["outputs"]["verdict"], s["outputs"]["exit-code"]) for label, s in ran.shown.items()}
    assert seen == {
        "green": ("success", "pass", "0"),
        "red": ("failure", "fail", "1"),
        "refused": ("failure", "refused", "4"),
        "invalid": ("failure", "invalid", "2"),
        "no_python": ("failure", "invalid", "2"),
    }, ran.log
    red = ran.shown["red"]["outputs"]
    assert (red["passed"], red["failed"], red["pending"]) == ("1", "1", "0")
    assert red["junit-path"].endswith("/my agent/gate-results/junit.xml")
    verdicts = [summary.splitlines()[0].split()[-1] for summary in ran.summaries]
    assert verdicts == ["pass", "fail", "refused", "invalid", "invalid"]
    assert "Plant care" in ran.summaries[1]
    assert "nursery-live/chat" not in act.sandbox_log
    assert "file=my agent/second.yaml" in ran.log
    left = ran.log.rpartition("left:")[2].splitlines()[0].split()
    assert not {".agent-gate-cache", "junit.xml", "result.json", "summary.md", "report.html"} & set(left)
    for label, verdict in [("green", "pass"), ("red", "fail"), ("refused", "refused"), ("invalid", "invalid")]:
        artifact = act.store.artifacts / ran.shown[label]["outputs"]["artifact"]
        assert f"Agent Gate: {verdict}" in (artifact / "summary.md").read_text()


def test_a_second_attempt_finishes_the_remote_run_of_the_first(act):
    write("gate.yaml", {"targets": {"test": {**SANDBOX, "runner": "job", "job_seconds": 3}}})
    suite(HELLO)

    def attempt(number, wait):
        jobs = {"gate": job(*gate_step("gate", suite="suite.yaml", wait=wait))}
        return act.command(jobs, GITHUB_RUN_ID=7, GITHUB_RUN_ATTEMPT=number)

    first, second = act.run(attempt(1, "1s"), attempt(2, "1m"))

    before, after = (ran.shown["gate"]["outputs"] for ran in (first, second))
    assert (first.code, before["verdict"], before["pending"]) == (1, "incomplete", "1"), first.log
    assert (second.code, after["verdict"], after["passed"]) == (0, "pass", "1"), second.log
    assert before["job"] == after["job"] != ""
    assert before["job"] in first.summaries[0]
    assert len([line for line in act.sandbox_log.splitlines() if "POST" in line]) == 1


def test_the_sharded_example_gives_one_verdict_and_its_history_reaches_the_next_run(act):
    write("gate.yaml", {"targets": {"staging": SANDBOX}})
    suite(HELLO, WRONG, {**HELLO, "id": "again"}, path="suites/all.yaml")
    example = (ROOT / "examples/workflows/shards.yml").read_text()
    smaller = example.replace("[1, 2, 3, 4]", "[1, 2]").replace("}}/4", "}}/2").replace("history: branch", "")
    jobs = yaml.safe_load(smaller)["jobs"]
    only_the_merge = {"merge": {key: value for key, value in jobs["merge"].items() if key != "needs"}}
    first, second = act.run(act.command(jobs), act.command(only_the_merge, GITHUB_RUN_ID=2))

    assert len(first.summaries) == 3, first.log
    assert "2 passed, 1 failed" in first.summaries[-1]
    assert "starts empty" in first.summaries[-1]
    assert "2 passed, 1 failed" in second.summaries[0] and "starts empty" not in second.summaries[0]
