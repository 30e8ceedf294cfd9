import os
import subprocess

import pytest

from tests.github.act import GATE, copy_of_the_action, programs
from tests.support import ROOT, write
from tests.tools import python_programs

pytestmark = pytest.mark.interop

WORKFLOWS = sorted([*ROOT.glob("examples/workflows/*.yml"), *ROOT.glob(".github/workflows/*.yml")])


def lint(*command, cwd):
    environment = {**os.environ, "PATH": f"{programs()}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def test_actionlint_passes_and_knows_every_input_and_output_that_the_examples_use(workspace):
    """It reads the inputs and outputs of a local action only."""
    copy_of_the_action(workspace)
    (workspace / ".git").mkdir()
    for path in WORKFLOWS:
        write(f".github/workflows/{path.name}", path.read_text().replace(GATE, "./"))
    done = lint("actionlint", cwd=workspace)
    assert done.returncode == 0, done.stdout + done.stderr
    write(".github/workflows/typo.yml", WORKFLOWS[0].read_text().replace("suite:", "suit:"))
    assert 'input "suit" is not defined' in lint("actionlint", cwd=workspace).stdout


def test_zizmor_and_shellcheck_pass():
    zizmor = python_programs("zizmor", "zizmor") / "zizmor"
    for command in (
        [zizmor, "--offline", "--strict-collection", "--config", ".github/zizmor.yml", "action.yml", *WORKFLOWS],
        ["shellcheck", "action/setup.sh"],
    ):
        done = lint(*command, cwd=ROOT)
        assert done.returncode == 0, done.stdout + done.stderr
