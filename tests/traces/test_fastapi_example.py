"""The example, on FastAPI and the real OpenTelemetry exporter."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support import ROOT, free_port, write
from tests.tools import python_programs

pytestmark = pytest.mark.interop
EXAMPLE = ROOT / "examples" / "agents" / "fastapi"


def test_an_approved_refund_runs_once_and_a_rejected_one_never(gate, port, monkeypatch):
    programs = python_programs("fastapi-otel", *(EXAMPLE / "requirements.txt").read_text().split())
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    served = free_port()
    config = Path("gate.yaml").read_text().replace("8000", str(served))
    write("gate.yaml", config.replace("traces: true", f"traces: {{port: {port}}}"))
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)

    outcome = gate("run", "suite.yaml", "--repeat", 1)

    assert outcome.code == 0, outcome.output
    with closing(sqlite3.connect("shop.db")) as database:
        assert database.execute("select order_id from refunds").fetchall() == [("8",)]
