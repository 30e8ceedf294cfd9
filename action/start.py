"""Starts one step of the Action with the pinned dependencies, which it installs under RUNNER_TEMP on first use.

Run with `python -I -S`, so that neither the workspace nor the user's packages can shadow the gate's own.
"""

import gc
import hashlib
import os
import re
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
_MOST_INSTALLERS = 4
# These have had so many releases that their index pages are several times as long as their hashes suggest.
_PAGE_FACTORS = {"regex": 5, "rapidfuzz": 5, "rpds-py": 2}
# `python -m pip` without the garbage collector, which saves a sixth of its time.
_PIP = "import gc, runpy; gc.disable(); runpy.run_module('pip', run_name='__main__', alter_sys=True)"
_PIP_FLAGS = ("--quiet", "--no-user", "--no-deps", "--no-compile", "--require-hashes", "--only-binary=:all:")
# The user's index settings apply. Those meant for the user's own environment do not.
_PIP_SETTINGS = {
    "PIP_CONSTRAINT": os.devnull,
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "PIP_NO_INPUT": "1",
}


def main() -> None:
    requirements = (HERE / "requirements.txt").read_text(encoding="utf-8")
    identity = hashlib.sha256(f"{requirements}{sys.executable}{sys.version}".encode()).hexdigest()[:12]
    folder = Path(os.environ["RUNNER_TEMP"], "agent-gate", f"packages-{identity}")
    if not (folder / "ready").exists():
        install(requirements, folder)
    sys.path += [str(HERE.parent), *map(str, folder.glob("site-*"))]
    # As in the `gate` command: a run builds many long-lived records and few cycles.
    gc.set_threshold(200_000, 50, 100)
    from gate.github.steps import STEPS
    from gate.process import leave

    if sys.argv[1] == "gate":
        add_the_jobs_packages()
    leave(STEPS[sys.argv[1]]())


def add_the_jobs_packages() -> None:
    """Let plug-ins and a `python` target import what the job has installed. The gate's own pins come first."""
    import site

    sys.path += filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    site.ENABLE_USER_SITE = not os.environ.get("PYTHONNOUSERSITE")
    site.main()


def install(requirements: str, folder: Path) -> None:
    """Install the pins into the folder. Several pips share the work, since each reads index pages on one core."""
    import subprocess
    from concurrent.futures import ThreadPoolExecutor

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    python = _python_with_pip(folder)
    environment = {**os.environ, **_PIP_SETTINGS, "TMPDIR": str(folder)}

    def run_pip(number: int, share: str) -> "subprocess.CompletedProcess[str]":
        listing = folder / f"requirements-{number}.txt"
        listing.write_text(share, encoding="utf-8")
        command = [python, "-I", "-c", _PIP, "install", *_PIP_FLAGS, f"--target={folder}/site-{number}"]
        return subprocess.run(
            [*command, f"--requirement={listing}"], env=environment, capture_output=True, text=True, errors="replace"
        )

    count = min(os.cpu_count() or 1, _MOST_INSTALLERS)
    with ThreadPoolExecutor(count) as pool:
        failures = [
            done.stderr for done in pool.map(run_pip, range(count), _shares(requirements, count)) if done.returncode
        ]
    if failures:
        sys.exit(failures[0])
    (folder / "ready").touch()


def _shares(requirements: str, count: int) -> list[str]:
    """Split the pins into shares of even length, since a package with many hashes has a long index page."""
    pins: dict[str, list[str]] = {}
    for entry, name in re.findall(r"^((\w[\w.-]*).*\n(?: .*\n)*)", requirements, re.MULTILINE):
        pins.setdefault(name, []).append(entry)
    shares, loads = [""] * count, [0] * count
    # Of a package's pins for different Pythons, only one is installed.
    weighed = ((max(map(len, entries)) * _PAGE_FACTORS.get(name, 1), entries) for name, entries in pins.items())
    for load, entries in sorted(weighed, reverse=True):
        least = loads.index(min(loads))
        shares[least] += "".join(entries)
        loads[least] += load
    return shares


def _python_with_pip(folder: Path) -> str:
    """A Python that has pip. An environment made by uv has none, but can make another that has."""
    import subprocess

    has_pip = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pip'))"
    if subprocess.run([sys.executable, "-I", "-c", has_pip]).returncode == 0:
        return sys.executable
    if subprocess.run([sys.executable, "-I", "-m", "venv", folder / "pip"], capture_output=True).returncode:
        sys.exit(f"{sys.executable} has neither pip nor ensurepip. Install pip, or add actions/setup-python.")
    return str(folder / "pip" / ("Scripts" if os.name == "nt" else "bin") / "python")


if __name__ == "__main__":
    main()
