"""`report.html` in headless Chromium. A page of our own holds it in a frame, acts on it and posts what it saw."""

import os
import shutil
import subprocess

import pytest

from gate import process
from gate.model.result import CaseResult, CheckResult, Rule, Trial
from gate.model.transcript import Exchange, Reply, Step
from tests.history.runs import FAILED, PASSED, case, result, scored
from tests.support import Answer, wait_until

pytestmark = pytest.mark.interop

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    " --disable-component-update --disable-breakpad --no-proxy-server"
)
DRIVER = """<iframe src="/report.html" sandbox="%s" width="1100" height="800"></iframe><script>
onload = async () => {
  const page = frames[0].document, all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((found) => found.innerText);
  const names = () => texts("#cases .case > summary b");
  const click = (found) => (found.click(), new Promise((done) => setTimeout(done, 50)));
  const type = (text) => { all("input")[0].value = text; all("input")[0].dispatchEvent(new Event("input")); };
  const seen = await (async () => { %s })().catch((error) => ({ error: String(error) }));
  fetch("/seen", { method: "POST", body: JSON.stringify(seen) });
};
</script>"""


@pytest.fixture
def browse(serve, tmp_path):
    def run(done, script, sandbox="allow-same-origin allow-scripts"):
        pages = {"/": DRIVER % (sandbox, script), "/report.html": done.report("report.html")}
        server = serve(lambda request: Answer(pages.get(request.path, ""), headers={"content-type": "text/html"}))
        chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
        assert chromium, "the interop tests need Chromium on PATH"
        command = [chromium, *FLAGS.split(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        browser = process.start(
            [*command, f"--user-data-dir={tmp_path}/profile", server.url], stderr=subprocess.DEVNULL
        )
        try:
            wait_until(lambda: any(request.path == "/seen" for request in server.requests), 60)
        finally:
            process.end(browser)
        assert {request.path for request in server.requests} <= {*pages, "/seen", "/favicon.ico"}
        return next(request.json for request in server.requests if request.path == "/seen")

    return run


def test_conversations_steps_and_remarks_are_shown_as_text(gate, browse):
    markup = '</script><img src="/loaded"><!--'
    steps = [Step("delegation", "billing", steps=(Step("tool", "refund", args={"note": markup}),))]
    talk = [Exchange("Refund order 7", Reply(markup, "Refunds", steps=steps))]
    retried = [Trial([FAILED if number == 1 else PASSED], talk, number=number) for number in range(1, 6)]
    cases = [
        case("warned", PASSED, CheckResult("pii", "warning", message="a card number")),
        case("spurious", PASSED, CheckResult("route", "ignored")),
        case("known", CheckResult("route", "waived", blocking=False)),
        CaseResult.unjudged("Suite", "shaky", retried, rule=Rule(1, limit=6)),
    ]
    script = """
        const buttons = texts(".filter button");
        await click(all("#cases .case > summary")[0]);
        const opened = { trials: texts(".trial > summary").length, said: texts(".said > pre") };
        const nested = texts(".steps .steps li");
        await click(all("button.warning")[0]);
        return { buttons, ...opened, nested, warned: names(), images: all("img").length };
    """
    seen = browse(gate("check", result(1, *cases)), script)
    [nested] = seen.pop("nested")
    assert "refund" in nested
    assert "</script><img" in nested
    assert seen == {
        "buttons": ["flaky 1", "waived 1", "passed 2", "warning 1", "ignored 1"],
        "trials": 5,
        "said": ["Refund order 7", markup],
        "warned": ["Suite / warned"],
        "images": 0,
    }


def test_ten_thousand_cases_are_filtered_without_being_drawn(gate, browse):
    def numbered(number):
        talk = [Exchange("Hello", Reply(f"Parcel P{number}X"))]
        return case(f"c{number}", PASSED if number % 2500 else FAILED, exchanges=talk)

    script = """
        const start = [texts(".count")[0], names().length, all("*").length < 2000];
        await click(all("button.more")[0]);
        const more = names().length;
        type("parcel p9876x");
        const byText = names();
        type("c7");
        await click(all("button.failed")[0]);
        return { start, more, byText, byBoth: names() };
    """
    assert browse(gate("check", result(1, *map(numbered, range(10_000)))), script) == {
        "start": ["10,000 of 10,000 cases", 100, True],
        "more": 200,
        "byText": ["Suite / c9876"],
        "byBoth": ["Suite / c7500"],
    }


def test_the_verdict_failures_and_charts_need_no_script(gate, browse):
    for run in (1, 2):
        done = gate("check", result(run, case("order", FAILED), scored("a", run / 4)), "--history", "history.jsonl")
    script = 'return [page.body.innerText, all("polyline")[0].getBoundingClientRect().width, all("input").length];'
    text, chart_width, inputs = browse(done, script, sandbox="allow-same-origin")
    assert (chart_width > 100, inputs) == (True, 0)
    for shown in ("Agent Gate: fail", "Suite / order", "expected: Orders", "actual: Fallback", "coherence 0.50"):
        assert shown in text
