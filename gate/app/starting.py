"""What gets a team started: the files of `gate init`, and the sandbox of `gate demo --serve`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from gate.app.caller import Caller
from gate.config.load import DEFAULT_CONFIG
from gate.errors import Invalid
from gate.limits import RunLimits

_STARTER = Path(__file__).parent / "starter"
_DESTINATIONS = {
    "gate.yaml": "gate.yaml",
    "gate.allow.json": "gate.allow.json",
    "smoke.yaml": "suites/smoke.yaml",
    "workflow.yml": ".github/workflows/agent-gate.yml",
}
_CONFIG = """\
# The agents of `gate demo --serve`. They are scripted, not models.
targets:
  nursery-test:
    backend: demo
    url: {url}
    agent: nursery-test
    users: {{alice: {{}}, bob: {{}}}}
  nursery-live: # It has a phone number, so the gate refuses it.
    backend: demo
    url: {url}
    agent: nursery-live
"""
_ALLOWLIST = '{"agents": {"nursery-test": {"granted": ["talk"]}}}\n'


def write_starter_files(replaced: Mapping[str, str] = {}) -> dict[str, list[str]]:
    """Write those that are missing, some with `replaced` text. Returns which were `written` and which `kept`."""
    found: dict[str, list[str]] = {"written": [], "kept": []}
    for source, destination in _DESTINATIONS.items():
        content = replaced[source].encode() if source in replaced else (_STARTER / source).read_bytes()
        found["written" if _create(Path(destination), content) else "kept"].append(destination)
    return found


def serve_sandbox(caller: Caller, port: int, on_ready: Callable[[str], None], **settings: bool) -> str:
    """Serve until the caller stops it. Returns the address that it had."""
    from gate.demo.server import Sandbox, serving

    sandbox, limits = Sandbox(**settings), RunLimits()
    sandbox.on_request = caller.log
    try:
        with caller.stoppable(limits), serving(sandbox, port, partial(_write_sandbox_files, caller)) as url:
            on_ready(url)
            while not limits.aborted.wait(0.2):
                pass
    except OSError as error:
        raise Invalid(f"cannot listen on port {port}: {error.strerror}") from None
    return url


def _write_sandbox_files(caller: Caller, url: str) -> None:
    from gate.policy.allowlist import PROJECT_LIST, operator_list

    for path, content in ((PROJECT_LIST, _ALLOWLIST), (DEFAULT_CONFIG, _CONFIG.format(url=url))):
        try:
            caller.log(
                f"Wrote {path}." if _create(path, content.encode()) else f"Kept the {path} that is already here."
            )
        except OSError as error:
            caller.log(f"{path} cannot be written: {error.strerror}.")
    if operator_list().exists():
        caller.log(f"The allowlist in force is {operator_list()}.")


def _create(path: Path, content: bytes) -> bool:
    """Write a file unless it exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        return False
    return True
