"""`pytest --gate suites`. Without the flag, this file is all that pytest loads."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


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
        from gate.pytest_cases import GatePlugin

        config.pluginmanager.register(GatePlugin(config), "gate-cases")
