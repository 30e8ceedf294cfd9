"""The Action's bootstrap, as real processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from importlib import metadata
from itertools import product
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.github.act import copy_of_the_action, wheels
from tests.github.runner import ACTION, read_outputs
from tests.support import ROOT, suite, wait_until, write

LOCK = (ROOT / "action" / "requirements.txt").read_text()
PINS = [Requirement(line) for line in re.findall(r"^(\w.*) \\$", LOCK, re.MULTILINE)]
needs_bash = pytest.mark.skipif(os.name == "nt", reason="on Windows the repository's workflow runs the Action itself")


def unmet(requirements, environment, extra=""):
    def applies(requirement):
        return not requirement.marker or requirement.marker.evaluate({**environment, "extra": extra})

    versions = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in PINS if applies(pin)}
    return [
        str(wanted)
        for wanted in filter(applies, map(Requirement, requirements))
        if (name := canonicalize_name(wanted.name)) not in versions or versions[name] not in wanted.specifier
    ]


@pytest.mark.parametrize(("minor", "platform"), list(product((10, 11, 14), ("linux", "darwin", "win32"))))
def test_the_pins_cover_the_projects_dependencies(minor, platform):
    project = pytest.importorskip("tomllib").loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [item for name, items in project["optional-dependencies"].items() if name != "dev" for item in items]
    environment = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0", "sys_platform": platform}
    missing = unmet([*project["dependencies"], *extras], environment)
    assert not missing, "run the command at the top of action/requirements.txt"


def test_the_pins_are_names_versions_and_hashes_only():
    entry = r"[\w-]+==[\w.]+( ; [^\n\\]+)? \\\n( +--hash=sha256:[0-9a-f]{64}( \\)?\n)+"
    assert re.fullmatch(rf"(#[^\n]*\n)*({entry})+", LOCK)
    assert "://" not in LOCK


class Steps:
    """Runs a `run:` step of action.yml as the runner does."""

    def __init__(self, folder, action=ROOT, **variables):
        folder.mkdir()
        self.folder = folder
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))},
            "GITHUB_ACTION_PATH": str(action),
            "GITHUB_WORKSPACE": os.getcwd(),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "RUNNER_TEMP": str(folder),
            "GATE_INPUTS": json.dumps({"suite": "suite.yaml"}),
            "GATE_MATRIX": "null",
            "GATE_PYTHON": sys.executable,
            "PIP_NO_INDEX": "1",
            **{name: str(value) for name, value in variables.items()},
        }

    def start(self, step_id, **variables):
        (script,) = (step["run"] for step in ACTION["runs"]["steps"] if step.get("id") == step_id)
        write(self.folder / "output", "")
        command = [shutil.which("bash"), "-e", "-o", "pipefail", write(self.folder / "step.sh", f"{script}\n")]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(command, env=self.environment | variables, **pipes)

    def run(self, step_id, **variables):
        return self.finish(self.start(step_id, **variables))

    def finish(self, process):
        self.log = process.communicate(timeout=120)[0]
        self.outputs = read_outputs(self.folder / "output")
        return process.returncode


@needs_bash
@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"GATE_PYTHON": "/nowhere/python"}, "names no Python 3.10"),
        ({"GATE_PYTHON": "3.1"}, "such as '3.10', in quotes"),
        ({"GATE_PYTHON": "", "PATH": "/nowhere"}, "This runner has no Python"),
    ],
)
def test_with_no_python_the_step_says_so_and_leaves_no_stale_pass(tmp_path, variables, message):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("rm", "mv", "grep"):
        (tools / name).symlink_to(shutil.which(name))
    for name in ("result.json", "junit.xml"):
        write(f"my agent/reports/{name}", "pass")
    steps = Steps(
        tmp_path / "job", **variables | {"PATH": tools}, GATE_WORKING_DIRECTORY="my agent", GATE_OUT="reports"
    )
    assert steps.run("prepare") == 2
    assert message in steps.log and message in (steps.folder / "summary").read_text(encoding="utf-8")
    assert os.listdir("my agent/reports") == ["result.json.bak"]


@pytest.mark.interop
def test_a_wheel_with_another_hash_is_refused(tmp_path):
    action = copy_of_the_action(tmp_path / "action")
    write(action / "action/requirements.txt", re.sub(r"sha256:\w{64}", "sha256:" + "0" * 64, LOCK))
    steps = Steps(tmp_path / "job", action, PIP_FIND_LINKS=wheels())
    assert steps.run("prepare") == 2
    assert "DO NOT MATCH THE HASHES" in steps.log and "could not be set up" in steps.log


@pytest.mark.interop
def test_a_python_without_pip_from_the_tool_cache_is_left_untouched_and_gets_all_that_it_needs(tmp_path):
    version = "{}.{}".format(*sys.version_info)
    users = tmp_path / "tool cache" / "Python" / f"{version}.0" / "x64"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", users], check=True)
    before = sorted(users.rglob("*"))
    pip_settings = {"PIP_USER": 1, "PIP_REQUIRE_VIRTUALENV": 1, "PIP_CONSTRAINT": write(tmp_path / "c.txt", "click<1")}
    cache = {"RUNNER_TOOL_CACHE": tmp_path / "tool cache", "GATE_PYTHON": version}
    steps = Steps(tmp_path / "a job", PIP_FIND_LINKS=wheels(), **pip_settings, **cache)
    assert steps.run("prepare") == 0, steps.log
    assert steps.outputs["python"] == str(users / "bin" / "python")
    assert sorted(users.rglob("*")) == before
    packages = list(metadata.distributions(path=list(map(str, steps.folder.glob("agent-gate/*/site-*")))))
    assert len(packages) == len([pin for pin in PINS if not pin.marker or pin.marker.evaluate()])
    assert not unmet([item for package in packages for item in package.requires or ()], {}, extra="crypto")


@pytest.mark.interop
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_a_cancelled_or_killed_step_is_incomplete_and_its_journal_is_gathered(tmp_path, agent, ending):
    server = agent(lambda request: "hi" if len(server.requests) == 1 else server.closing.wait() and "hi")
    suite({"id": "hello", "say": "Hello", "repeat": 2, "expect": {"contains": "hi"}})
    steps = Steps(tmp_path / "job", PIP_FIND_LINKS=wheels())
    assert steps.run("prepare") == 0, steps.log
    step = steps.outputs["step"]
    process = steps.start("gate", GATE_STEP=step)
    wait_until(lambda: server.requests and '"trial"' in Path("gate-results/journal.jsonl").read_text())
    process.send_signal(getattr(signal, ending))
    assert steps.finish(process) == (3 if ending == "SIGINT" else -signal.SIGKILL)
    assert (steps.outputs["verdict"], steps.outputs["exit-code"]) == ("incomplete", "3")
    assert steps.run("gather", GATE_STEP=step, GATE_CONTINUES=steps.outputs["continues"]) == 0
    assert steps.outputs == {"journal": "true"}
    assert '"trial"' in Path(".agent-gate-cache/journal.jsonl").read_text()
