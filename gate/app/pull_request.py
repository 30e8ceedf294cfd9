"""Reading the baseline file from the branch that a pull request goes into."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from gate.app.caller import Caller
from gate.baselines.file import BaselineFile, parse_baseline
from gate.errors import Invalid
from gate.history.git import run_git
from gate.history.scratch import ScratchRepository


def baseline_of_base(branch: str, path: Path, caller: Caller) -> BaselineFile | None:
    """Read the baseline file from the base branch. None if it has no such file. Raises Invalid."""
    name = run_git("rev-parse", "--show-prefix", folder=path.parent) + path.name
    for ref in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"):
        with contextlib.suppress(Invalid):
            return _baseline_in(run_git, ref, name)
    # A CI checkout usually has one commit, and is not written to.
    with tempfile.TemporaryDirectory(prefix="gate-base-", ignore_cleanup_errors=True) as folder:
        scratch = ScratchRepository(Path(folder), caller.git_environment)
        scratch.git("fetch", "--quiet", "--depth=1", "--no-tags", "origin", f"refs/heads/{branch}")
        return _baseline_in(scratch.git, "FETCH_HEAD", name)


def _baseline_in(git: Callable[..., str], ref: str, name: str) -> BaselineFile | None:
    if not git("ls-tree", "--full-tree", ref, "--", name):
        return None
    return parse_baseline(os.fsencode(git("cat-file", "blob", f"{ref}:{name}")), f"{name} of the base branch")
