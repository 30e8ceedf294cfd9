"""Files that an earlier release wrote. They are never regenerated: a new format needs a migration."""

import shutil
from pathlib import Path

STORED = Path(__file__).parent / "format-1"
DECIDED = {"tool": "passed", "known": "waived", "forbidden": "failed"}


def test_a_result_of_format_1_opens_whole(gate):
    done = gate("check", STORED / "result.json")
    assert (done.code, done.statuses) == (1, {**DECIDED, "later": "pending"})
    assert "search_care_notes" in done.report("report.html")
    assert "A stored waiver" in done.report("summary.md")


def test_a_journal_of_format_1_resumes(gate):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    done = gate("resume", "--out", ".", "--max-calls", 1)
    assert (done.code, done.statuses) == (1, {**DECIDED, "later": "passed"})


def test_a_baseline_of_format_1_still_knows_its_cases_and_its_run_keeps_its_verdict(gate):
    shutil.copytree(STORED.with_name("baseline-1"), ".", dirs_exist_ok=True)
    for command in (("check", "result.json"), ("run", "suite.yaml")):
        done = gate(*command)
        assert (done.code, done.statuses["weak"], done.result["baseline"]["edited"]) == (0, "known", [])
