"""One short pull-request comment for each gate step, updated in place."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from gate.console.annotations import command
from gate.console.console import Console
from gate.errors import AgentError, GateError
from gate.escape import cut
from gate.http.client import HttpClient
from gate.jsontext import parse_json
from gate.limits import CallLimits, RunLimits
from gate.model.result import Run
from gate.reports import sections, trends
from gate.reports.explain import headline, name_of
from gate.reports.markdown import markdown, opening
from gate.reports.sections import Foreign
from gate.secrets.redact import Redactor

_SECONDS = 30.0
_PAGE_SIZE = 100
_MOST_PAGES = 30
_MOST_LINES = 5
_BYTE_LIMIT = 60_000
"""GitHub refuses a comment of over 65,536 characters."""


class _Comment(msgspec.Struct):
    id: int
    body: str | None = None


class _Forbidden(AgentError):
    pass


def post_comment(run: Run, token: str, key: str, console: Console) -> None:
    """Write or update this step's comment.

    `key` tells this step from others on the same pull request. Whatever goes wrong is a notice.
    """
    marker = f"<!-- agent-gate:{hashlib.sha256(key.encode(errors='replace')).hexdigest()[:12]} -->"
    try:
        if (number := _pull_request()) is None:
            return
        with contextlib.closing(HttpClient(1, ready=3.0)) as http:
            _Thread(http, token, number).write(marker, f"{marker}\n{render_comment(run)}")
    except (GateError, OSError, ValueError, msgspec.ValidationError) as error:
        redactor = Redactor()
        redactor.add(token)
        console.verbatim(command("notice", f"No comment was posted: {redactor.text(str(error))}", "Agent Gate"))


def render_comment(run: Run) -> str:
    problems = [cut(str(problem), 300) for problem in [*run.errors, *run.refusals, *run.gaps][:_MOST_LINES]]
    blocks, room = [], _BYTE_LIMIT
    for block in (opening(run, problems), "\n".join(f"- {markdown(line)}" for line in _news(run))):
        if block and (room := room - len(block.encode())) > 0:
            blocks.append(block)
    server, repository, run_id = (os.environ.get(f"GITHUB_{name}") for name in ("SERVER_URL", "REPOSITORY", "RUN_ID"))
    if run_id:
        blocks.append(f"[The full summary]({server or ''}/{repository}/actions/runs/{run_id})")
    return "\n\n".join(blocks) + "\n"


def _news(run: Run) -> Iterator[sections.Line]:
    failures = sections.with_status(run, "failed", "errored")
    for case in failures[:_MOST_LINES]:
        yield [f"{case.status} ", Foreign(name_of(case), 120), ": ", Foreign(headline(case), 120)]
    if len(failures) > _MOST_LINES:
        yield [f"and {len(failures) - _MOST_LINES:,} more"]
    for trend in trends.leading_trends(run)[:_MOST_LINES]:
        yield from ([Foreign(trend.suite, 60), ": ", *line] for line in trends.changes(trend, _MOST_LINES))


def _pull_request() -> int | None:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return None
    match parse_json(Path(path).read_bytes()):
        case {"pull_request": {"number": int(number)}} | {"issue": {"number": int(number), "pull_request": _}}:
            return number
        case {"workflow_run": {"pull_requests": [{"number": int(number)}, *_]}}:
            return number
    return None


class _Thread:
    def __init__(self, http: HttpClient, token: str, number: int) -> None:
        api, repository = os.environ.get("GITHUB_API_URL"), os.environ.get("GITHUB_REPOSITORY")
        if not (api and repository and token.strip()):
            raise AgentError("it needs a token, GITHUB_API_URL and GITHUB_REPOSITORY")
        self._http = http
        self._issues = f"{api.rstrip('/')}/repos/{repository}/issues"
        self._number = number
        self._headers = {"authorization": f"Bearer {token.strip()}", "accept": "application/vnd.github+json"}
        self._call = CallLimits(RunLimits(_SECONDS))

    def write(self, marker: str, body: str) -> None:
        if (ours := self._find(marker)) is not None:
            # It may have been deleted since, or be a copy that someone else pasted.
            with contextlib.suppress(_Forbidden):
                self._ask("PATCH", f"comments/{ours}", json={"body": body})
                return
        self._ask("POST", f"{self._number}/comments", json={"body": body})

    def _find(self, marker: str) -> int | None:
        """The latest comment that opens with the marker. One that quotes ours does not."""
        found = None
        for page in range(1, _MOST_PAGES + 1):
            listed = self._ask("GET", f"{self._number}/comments", params={"per_page": _PAGE_SIZE, "page": page})
            for comment in msgspec.convert(listed, list[_Comment]):
                found = comment.id if (comment.body or "").startswith(marker) else found
            if len(listed) < _PAGE_SIZE:
                break
        return found

    def _ask(self, method: str, path: str, **content: Any) -> Any:
        response = self._http.request(method, f"{self._issues}/{path}", self._call, headers=self._headers, **content)
        if response.status == 403 and "rate limit" in response.text.lower():
            raise AgentError("GitHub's rate limit is reached")
        if response.status in (401, 403, 404):
            raise _Forbidden(
                f"the token may not comment (HTTP {response.status}). The job needs `pull-requests: write`,"
                " and a pull request from a fork has a read-only token. The job summary has the results."
            )
        return response.json()
