import os
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.tools import run_installer

pytestmark = pytest.mark.interop


def test_a_wheel_built_from_a_git_url_runs_the_demo_outside_the_checkout(tmp_path):
    venv, pip = tmp_path / "venv", (sys.executable, "-m", "pip")
    run_installer(*pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, f"git+{ROOT.as_uri()}")
    run_installer(sys.executable, "-m", "venv", "--without-pip", venv)
    [wheel] = tmp_path.glob("agent_gate-*.whl")
    run_installer(*pip, "--python", venv, "install", "--quiet", f"{wheel}[xlsx,inspect]")
    gate = venv / ("Scripts" if sys.platform == "win32" else "bin") / "gate"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    commands = (["demo"], ["demo", "--broken"], ["init"], ["run", "suites"], ["leak"])
    assert [subprocess.run([gate, *words], env=environment).returncode for words in commands] == [0, 1, 0, 0, 0]
    files = (path for path in venv.rglob("*") if path.is_file() and not path.is_symlink())
    assert sum(path.stat().st_size for path in files) <= 60 * 10**6
