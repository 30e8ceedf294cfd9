"""A small stand-in for GitHub's runner: it follows action.yml, and runs the gate's own steps in this process."""

import json
import os
import re
import shutil
from pathlib import Path
from unittest import mock

import yaml

from gate.github.steps import STEPS
from tests.github.store import Store
from tests.support import ROOT, Outcome

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
TOKEN = "ghs_0123456789abcdefghij"
_TERM = re.compile(r"'[^']*'|\b(?:inputs|matrix|github|steps|secrets|vars|needs)\b[\w.-]*")


def evaluate(expression, contexts):
    """GitHub's expressions, as far as the Action and the examples use them."""

    def value(term):
        if term[0].startswith("'"):
            return term[0]
        found = contexts
        for key in term[0].split("."):
            found = found.get(key, "") if found else ""
        return repr(found)

    python = _TERM.sub(value, expression.replace("&&", "and").replace("||", "or"))
    return eval(python, {"always": lambda: True, "toJSON": json.dumps})


def fill(text, contexts):
    def as_text(value):
        return str(value).lower() if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: as_text(evaluate(match[1].strip(), contexts)), as_text(text))


def read_outputs(path):
    """Stricter than the runner: anything but a delimited value is an error."""
    text = path.read_bytes().decode()
    pattern = re.compile(r"([\w-]+)<<(\w+)\n(.*?)\n\2\n", re.DOTALL)
    assert not pattern.sub("", text)
    return {name: value for name, _, value in pattern.findall(text)}


class Job:
    """One job of one attempt, in the current folder. Keywords in upper case are environment variables."""

    def __init__(self, folder, capfd, matrix=None, **variables):
        self.store = Store(folder / "store")
        self._capfd = capfd
        self._matrix = matrix
        self._temp = folder / f"temp-{len(os.listdir(folder))}"
        self._temp.mkdir()
        self.environment = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_WORKSPACE": os.getcwd(),
            "GITHUB_JOB": "gate",
            "GITHUB_RUN_ID": "1",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_OUTPUT": str(self._temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self._temp / "summary"),
            "RUNNER_TEMP": str(self._temp),
            **{name: str(value) for name, value in variables.items()},
        }
        shutil.rmtree("gate-results", ignore_errors=True)

    def step(self, given=None, **keywords):
        """Use the Action. The outcome also has `outputs` and `summary`."""
        given = {**(given or {}), **{name.replace("_", "-"): value for name, value in keywords.items()}}
        github = {
            "token": TOKEN,
            "run_attempt": self.environment["GITHUB_RUN_ATTEMPT"],
            "event": {"repository": {"default_branch": "main"}},
        }
        contexts = {"github": github, "matrix": self._matrix, "steps": {}}
        defaults = {name: fill(declared.get("default", ""), contexts) for name, declared in ACTION["inputs"].items()}
        contexts["inputs"] = defaults | {name: fill(value, contexts) for name, value in given.items()}
        summary = Path(self.environment["GITHUB_STEP_SUMMARY"])
        summary.write_bytes(b"")
        self._capfd.readouterr()
        code = 0
        for step in ACTION["runs"]["steps"]:
            condition = step.get("if", "True")
            if ("always()" in condition or not code) and evaluate(condition, contexts):
                code = self._run(step, contexts) or code
        outputs = {name: fill(declared["value"], contexts) for name, declared in ACTION["outputs"].items()}
        outcome = Outcome(code, *self._capfd.readouterr(), Path(outputs["result-path"]).parent)
        assert "internal error" not in outcome.output, outcome.output
        outcome.outputs, outcome.summary = outputs, summary.read_text(encoding="utf-8")
        return outcome

    def _run(self, step, contexts):
        output = Path(self.environment["GITHUB_OUTPUT"])
        output.write_bytes(b"")
        code = 0
        if "uses" in step:
            operation = re.search("restore|save|upload", step["uses"])[0]
            getattr(self.store, operation)({name: fill(value, contexts) for name, value in step["with"].items()})
        elif "id" in step:
            variables = {name: fill(value, contexts) for name, value in step["env"].items()}
            try:
                with mock.patch.dict(os.environ, self.environment | variables):
                    code = STEPS[step["id"]]()
            finally:
                os.chdir(self.environment["GITHUB_WORKSPACE"])
        else:
            shutil.rmtree(step["run"].removeprefix("rm -rf "), ignore_errors=True)
        contexts["steps"][step.get("id")] = {
            "outcome": "failure" if code else "success",
            "outputs": read_outputs(output),
        }
        return code
