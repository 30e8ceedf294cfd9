import re
import shlex

import pytest

from gate.demo.server import Sandbox
from tests.support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def exit_codes(gate, script):
    return [gate(*shlex.split(line, comments=True)[1:]).code for line in script.splitlines()]


def test_the_readme_gates_a_new_users_own_agent(gate, serve, monkeypatch):
    _, first_steps, own_agent = blocks("README.md", "sh")
    config, cases, _ = blocks("README.md", "yaml")
    assert exit_codes(gate, first_steps) == [0, 0]
    nursery = Sandbox().agent("nursery-test")
    server = serve(lambda request: {"answer": nursery.answer(request.json["thread"], "", request.json["message"]).text})
    monkeypatch.setenv("AGENT_KEY", "key-0123456789abcdef")
    write("gate.yaml", config.replace("http://127.0.0.1:8000", server.url) + "    settle: 0\n")
    write("suites/smoke.yaml", cases)
    assert exit_codes(gate, own_agent) == [0, 0]
    assert server.requests[0].headers["authorization"] == "Bearer key-0123456789abcdef"


def test_the_commands_for_long_runs(gate):
    gate("init")
    assert [exit_codes(gate, script) for script in blocks("docs/long-runs.md", "sh")] == [[3, 0], [0, 0, 0]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_suite_in_the_docs_is_valid_and_every_link_leads_somewhere(gate, page):
    for example in blocks(page, "yaml"):
        if re.search(r"^(cases|testCases):", example, re.MULTILINE):
            assert gate("validate", write("example.yaml", example)).code == 0, example
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
