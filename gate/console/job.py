"""The CI job that this command runs in."""

import os

from gate.model.result import CiJob


def job_in_environment() -> CiJob | None:
    server, repository, run_id = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    url = f"{server or ''}/{repository}/actions/runs/{run_id}" if repository and run_id else None
    return CiJob(url) if (url := url or os.environ.get("CI_JOB_URL")) else None
