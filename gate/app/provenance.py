"""When, on what commit and by whom a command is run."""

import datetime
import os


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc).replace(microsecond=0)


def current_commit() -> str:
    if commit := os.environ.get("GITHUB_SHA") or os.environ.get("CI_COMMIT_SHA"):
        return commit
    import subprocess

    try:
        answer = subprocess.run(["git", "rev-parse", "--verify", "--quiet", "HEAD"], capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return answer.stdout.decode(errors="replace").strip()


def actor() -> str:
    """Who runs the command. Whoever starts a job again is the one who decides, so the triggering actor comes first."""
    names = ("GITHUB_TRIGGERING_ACTOR", "GITHUB_ACTOR", "GITLAB_USER_LOGIN", "BUILD_REQUESTEDFOR")
    if name := next(filter(None, map(os.environ.get, names)), None):
        return name
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
