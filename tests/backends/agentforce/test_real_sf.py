"""The stand-in org, checked by the real client."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.backends.agentforce.sf_cli import QUIET, sf_path
from tests.backends.agentforce.specs import HELLO, ORDER, WRONG, scored, spec, studio_spec
from tests.support import write

pytestmark = pytest.mark.sf


@pytest.fixture
def sf(org, monkeypatch):
    """Runs sf, signed in to the stand-in under the alias `shop`."""
    for name, value in {**QUIET, "PATH": sf_path()}.items():
        monkeypatch.setenv(name, value)
    os.makedirs(os.environ["HOME"], exist_ok=True)

    def run(*args):
        command = [shutil.which("sf"), *args, "--json"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    run("org", "login", "access-token", "--instance-url", org.server.url, "--alias", "shop", "--no-prompt")
    return run


def test_sf_runs_and_resumes_what_the_gate_deployed_and_exits_0_where_the_gate_fails(gate, org, sf):
    statuses = {"1": "passed", "2": "passed", "3": "failed", "4": "failed"}
    assert (
        gate("run", spec(ORDER, HELLO, WRONG, {"utterance": "My order", "expectedTopic": "orders"})).statuses
        == statuses
    )
    common = ("--target-org", "shop", "--test-runner", "testing-center", "--result-format", "json")

    sf("agent", "test", "run", "--api-name", org.deploys[0], "--wait", "1", "--output-dir", "run", *common)
    checked = gate("check", "run")
    assert (checked.code, checked.statuses) == (1, statuses)

    started = sf("agent", "test", "run", "--api-name", org.deploys[0], *common)
    assert gate("check", write("started.json", started)).code == 3
    job = started["result"]["runId"]
    sf("agent", "test", "resume", "--job-id", job, "--output-dir", "resumed", *common)
    assert gate("check", "resumed").statuses == statuses
    assert gate("resume", "--job", job).statuses == statuses


def test_the_same_holds_for_studio(gate, org, sf):
    statuses = {"1": "passed", "2": "failed"}
    assert (
        gate(
            "run", studio_spec(scored("My order", "Hi", topic_sequence_match="orders", response_match="Helps"))
        ).statuses
        == statuses
    )
    flags = ("--test-runner", "agentforce-studio", "--result-format", "json", "--output-dir", "run")
    sf("agent", "test", "run", "--target-org", "shop", "--api-name", org.deploys[0], "--wait", "1", *flags)
    assert gate("check", "run").statuses == statuses


def test_the_stand_in_takes_a_deploy_from_salesforces_own_rest_client(gate, org, monkeypatch):
    monkeypatch.setenv("PATH", sf_path())
    gate("run", spec(ORDER))
    [ours] = [request.body for request in org.server.requests if request.path.endswith("/deployRequest")]
    write("deploy.zip", ours[ours.index(b"PK\3\4") : ours.rindex(b"\r\n--")])
    deployed, org.definitions = org.definitions, {}
    script = """
        const { Connection } = require(process.argv[1]);
        const { SF_INSTANCE_URL: instanceUrl, SF_ACCESS_TOKEN: accessToken } = process.env;
        const { metadata } = new Connection({ instanceUrl, accessToken, version: "66.0" });
        metadata.deployRest(require("fs").readFileSync("deploy.zip"), { singlePackage: true })
            .then((result) => console.log(result.id));
    """
    library = Path(shutil.which("sf")).resolve().parents[1] / "node_modules" / "@jsforce" / "jsforce-node"
    done = subprocess.run([shutil.which("node"), "-e", script, library], capture_output=True, text=True, timeout=60)
    assert (done.stdout.strip(), org.definitions) == ("0Af000000000001AAA", deployed), done.stderr


def test_the_gate_borrows_the_login(gate, org, sf, monkeypatch):
    monkeypatch.delenv("SF_ACCESS_TOKEN")
    monkeypatch.delenv("SF_INSTANCE_URL")
    outcome = gate("run", spec(ORDER), "--target-org", "shop")
    assert (outcome.code, org.token in outcome.everything) == (0, False), outcome.output
    assert "gave no login for other" in gate("run", "spec.yaml", "--target-org", "other").output
