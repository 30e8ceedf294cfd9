from contextlib import ExitStack

import pytest

from gate.demo.server import Sandbox, serving
from tests.support import configure

ALL_GRANTS = ("talk", "approve", "propose", "apply")


@pytest.fixture
def sandbox():
    """Serve the bundled sandbox, and make its test agent the only target."""
    with ExitStack() as servers:

        def start(granted=ALL_GRANTS, target=None, **options):
            served = Sandbox(**options)
            served.url = servers.enter_context(serving(served))
            configure({"backend": "demo", "url": served.url, **(target or {})}, granted=granted)
            return served

        yield start


@pytest.fixture
def step(gate):
    """Run `gate agent ...`, check the envelope and the exit code, and give the object."""

    def run(*args, code=0):
        done = gate("agent", *args)
        answer = done.json
        assert done.code == code, done.output
        assert list(answer) == ["ok", "command", "exit_code", "result", "errors"]
        assert (answer["ok"], answer["exit_code"], bool(answer["errors"])) == (code == 0, code, code != 0)
        done.value, done.codes = answer["result"], [error["code"] for error in answer["errors"]]
        return done

    return run
