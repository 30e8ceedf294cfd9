"""`report.html`: one self-contained page."""

import base64
import hashlib
from collections.abc import Iterator
from functools import cache

import msgspec
from markupsafe import Markup

from gate.escape import cut, printable
from gate.model.result import Run
from gate.reports import sections, trends
from gate.reports.baseline import comparison
from gate.reports.explain import place_of
from gate.reports.sections import MOST_ROWS, Table
from gate.reports.templating import TEMPLATES, environment

_CASES_AT_ONCE = 2000
_ENVIRONMENT = environment(lambda value: printable(value) if type(value) is str else value)


def render_html(run: Run) -> Iterator[bytes]:
    notes = [sections.SINGLE_TRIALS, *run.notes] if run.single_trials and run.cases else run.notes
    pieces = _ENVIRONMENT.get_template("report.html").generate(
        _assets(),
        run=run,
        facts=sections.facts(run),
        problems=[cut(str(problem), 4000) for problem in [*run.errors, *run.refusals, *run.gaps][:MOST_ROWS]],
        comparison=comparison(run),
        alerts=sections.alerts(run),
        notes=notes[:MOST_ROWS],
        failures=sections.with_status(run, "failed", "errored"),
        leading_trends=trends.leading_trends(run),
        tables=sections.tables(run),
        cases_as_json=_cases_as_json(run),
        most_rows=MOST_ROWS,
        html_table=_html_table,
    )
    return (piece.encode() for piece in pieces)


@cache
def _assets() -> dict[str, str]:
    style, script = ((TEMPLATES / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": Markup(style), "script": Markup(script), "script_hash": script_hash}


def _cases_as_json(run: Run) -> Iterator[Markup]:
    for start in range(0, len(run.cases), _CASES_AT_ONCE):
        piece = run.cases[start : start + _CASES_AT_ONCE]
        cases = [(c.suite, c.id, c.status, c.title, place_of(c), c.skip or c.note, c.attempts) for c in piece]
        yield Markup(msgspec.json.encode(cases).replace(b"<", b"\\u003c").decode())


def _html_table(table: Table) -> Markup:
    from tabulate import tabulate

    rows = [[sections.plain([cell]) for cell in row] for row in table.rows]
    return Markup(tabulate(rows, table.headers, "html", stralign=None, disable_numparse=True))
