"""`--failed`."""

from pathlib import Path

import gate as agent_gate
from tests.app.test_baseline import Shop
from tests.app.test_running import case
from tests.support import suite, write


def test_only_the_last_failures_run_and_the_result_stays_a_part(gate, agent):
    agent(shop := Shop(**{"b*": "0", "c": "e", "d": "0"}))
    path = suite(*map(case, ["a", "b*", "bb", "c", "d"]), pass_rate=1)
    assert [gate("run", path, "--failed").code, gate("run", path).code] == [2, 1]
    shop.becomes({"b*": "1", "c": "1"})
    assert (len(gate("run", "--failed", "--dry-run", "--json").json["result"]["cases"]), shop.heard) == (3, {})
    assert gate("run", "--failed", "--max-calls", 1, "--concurrency", 1).code == 3
    done = gate("resume")
    assert (done.code, done.statuses) == (1, {"b*": "passed", "c": "passed", "d": "failed"})
    assert done.result["left_out"] == ["Suite/a", "Suite/bb"]
    good = Path(path).read_text()
    write(path, "cases: [")
    assert gate("run", path, "--failed").code == 2
    write(path, good)
    assert gate("run", path, "--failde").code == 2
    shop.becomes({"d": "1"})
    done = gate("run", path, "--failed", "--history", "history.jsonl")
    assert (done.code, shop.heard, len(done.result["left_out"])) == (0, {"d": 1}, 4)
    assert not Path("history.jsonl").exists()
    for report in ("result.json", "junit.xml"):
        checked = gate("check", f"gate-results/{report}", "--out", "o")
        assert (checked.code, len(checked.result["left_out"])) == (3, 4)
    assert (gate("run", path, "--failed").code, shop.heard) == (3, {"d": 1})


def test_the_api_needs_the_folder_and_a_shard_cannot_choose():
    def run(**flags):
        return agent_gate.run(suite(case("yes"), case("no")), agent=lambda message, conversation: message, **flags)

    assert [run(failed=True).exit_code, run(out="o").exit_code] == [2, 1]
    assert [each.id for each in run(out="o", failed=True).cases] == ["no"]
    assert run(out="o", failed=True, shard="1/2").exit_code == 2
