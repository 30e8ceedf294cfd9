"""Running workflows under the real act, in a network namespace that has only loopback."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.github.store import Store
from tests.support import ROOT, write
from tests.tools import conda_programs, installed, run_installer

_STAND_INS = {
    "actions/cache/restore": ("restore", ["path", "key", "restore-keys"]),
    "actions/cache/save": ("save", ["path", "key"]),
    "actions/upload-artifact": ("upload", ["name", "path", "include-hidden-files", "overwrite"]),
    "actions/download-artifact": ("download", ["name", "pattern", "path"]),
}
GATE = "OWNER/agent-gate@REF"


def programs():
    return conda_programs("actions", "act", "actionlint", "shellcheck")


def wheels():
    requirements = ROOT / "action" / "requirements.txt"

    def download(folder):
        run_installer(sys.executable, "-m", "pip", "download", "--no-deps", "-d", folder, "-r", requirements)

    return installed("action-wheels", (requirements.read_text(), sys.version_info[:2]), download)


def copy_of_the_action(folder):
    for part in ("action", "gate"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "action.yml", folder)
    return folder


@dataclass
class Ran:
    code: int
    log: str
    records: list

    @property
    def summaries(self):
        return [record["content"] for record in self.records if record.get("command") == "summary"]

    @property
    def shown(self):
        """What the steps made by `show` printed, by label."""
        lines = (record["msg"] for record in self.records if record.get("raw_output"))
        return dict(json.loads(line.removeprefix("shown ")) for line in lines if line.startswith("shown "))


def show(label, expression):
    """A step that hands a value to the test."""
    script = "import json, os; print('shown', json.dumps([os.environ['LABEL'], json.loads(os.environ['VALUE'])]))"
    environment = {"LABEL": label, "VALUE": f"${{{{ toJSON({expression}) }}}}"}
    return {"if": "always()", "env": environment, "run": shlex.join([sys.executable, "-S", "-c", script])}


class Act:
    """Runs workflows on the files in the current folder. Each run's jobs get fresh workspaces, as on GitHub."""

    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "store")
        self._repositories = {GATE: copy_of_the_action(folder / "agent-gate")}
        pinned = "\n".join(path.read_text() for path in [ROOT / "action.yml", *ROOT.glob("examples/workflows/*")])
        for action, (operation, inputs) in _STAND_INS.items():
            script = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("store.py"))])
            step = {
                "shell": "bash",
                "env": {"GIVEN": "${{ toJSON(inputs) }}"},
                # Matrix legs run at the same time.
                "run": f"flock {self.store.folder} {script} {self.store.folder} {operation}",
            }
            definition = {"inputs": {name: {} for name in inputs}, "runs": {"using": "composite", "steps": [step]}}
            write(folder / action / "action.yml", {"name": action, **definition})
            repository = "/".join(action.split("/")[:2])
            ref = re.search(rf"{action}(@\w+)", pinned)[1]
            self._repositories[repository + ref] = folder / repository

    def command(self, jobs, event="push", **environment):
        workflow = write(self.folder / f"{len(os.listdir(self.folder))}.yml", {"on": event, "jobs": jobs})
        for arguments in ("init --quiet --initial-branch=main", "add .", "commit --quiet --message=suite"):
            git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments.split()]
            subprocess.run(git, capture_output=True)
        variables = {"PIP_NO_INDEX": 1, "PIP_FIND_LINKS": wheels(), "GITHUB_API_URL": "http://127.0.0.1:9"}
        return [
            *(programs() / "act", event, "--workflows", workflow, "--json", "--defaultbranch", "main"),
            *("--platform", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--secret", "GITHUB_TOKEN=dummy"),
            *("--container-daemon-socket", "-", "--no-cache-server", "--artifact-server-addr", "127.0.0.1"),
            *(f"--env={name}={value}" for name, value in (variables | environment).items()),
            *(f"--local-repository={name}={path}" for name, path in self._repositories.items()),
        ]

    def run(self, *commands, sandbox=""):
        """Run the commands in turn, beside `gate demo --serve` with these flags. Its log is `sandbox_log`."""
        folder = shlex.quote(str(self.folder))
        lines = [
            "ip link set lo up",
            f"(cd {folder} && PYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.quote(sys.executable)} -m gate demo "
            f"--serve --port 8765 {sandbox} >/dev/null 2>sandbox.log) &",
            "server=$!",
            *(
                f"{shlex.join(map(str, command))} >{folder}/{number}.log 2>&1; echo $?"
                for number, command in enumerate(commands)
            ),
            "kill $server",
        ]
        environment = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/usr/sbin:/bin:/sbin",
            "HOME": str(self.folder / "home"),
            "ACT_DISABLE_VERSION_CHECK": "1",
            "DOCKER_HOST": f"unix://{self.folder}/none.sock",
        }
        script = ["unshare", "--map-root-user", "--net", "sh", "-c", "\n".join(lines)]
        done = subprocess.run(script, env=environment, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stderr
        self.sandbox_log = (self.folder / "sandbox.log").read_text()
        logs = [(self.folder / f"{number}.log").read_text() for number in range(len(commands))]
        return [_parse(int(code), log) for code, log in zip(done.stdout.split(), logs, strict=True)]


def _parse(code, log):
    records = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    plain = [line for line in log.splitlines() if not line.startswith("{")]
    return Ran(code, "\n".join([*(record["msg"].rstrip() for record in records), *plain]), records)
