"""`pytest --gate suites`. Without the flag, this file is all that pytest loads."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


class _PlainImports:
    """Imports the gate's modules from their byte code.

    pytest would compile each one anew, in every fresh job, to rewrite its assertions as it does for any plug-in.
    """

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("gate.") else None


def pytest_addoption(parser: "pytest.Parser") -> None:
    group = parser.getgroup("gate", "Agent Gate")
    group.addoption(
        "--gate", action="append", metavar="SUITE", help="Run these suites once, with a test for each case."
    )
    group.addoption(
        "--gate-option",
        action="append",
        metavar="NAME=VALUE",
        help="A flag of `gate run`, such as target=staging, repeat=5 or out=gate-results.",
    )


def pytest_configure(config: "pytest.Config") -> None:
    if config.getoption("gate"):
        sys.meta_path.insert(0, finder := _PlainImports())
        config.add_cleanup(lambda: sys.meta_path.remove(finder))
        from gate.pytest_cases import GatePlugin

        config.pluginmanager.register(GatePlugin(config), "gate-cases")
