import json
import subprocess
from functools import partial

import pytest

from tests.github.runner import Job


@pytest.fixture
def job(tmp_path, capfd):
    """Start a job. All the jobs of a test share one cache and one set of artifacts."""
    return partial(Job, tmp_path / "runner", capfd)


@pytest.fixture
def origin(tmp_path):
    """Make the workspace a checkout of an empty repository. Gives the records on a branch of it."""
    bare = tmp_path / "origin.git"
    for arguments in (["init", "--bare", bare], ["init"], ["remote", "add", "origin", bare]):
        subprocess.run(["git", *arguments], check=True, capture_output=True)

    def records(branch="gate-history"):
        found = subprocess.run(["git", "-C", bare, "grep", "-h", "", branch], capture_output=True)
        return [json.loads(line) for line in found.stdout.splitlines()]

    return records
