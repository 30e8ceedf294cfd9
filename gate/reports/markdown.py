"""Markdown in which foreign text appears only in code spans and fences."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from gate.escape import cell, code, fenced
from gate.model.result import Run
from gate.reports import sections
from gate.reports.baseline import comparison
from gate.reports.sections import Line, Table
from gate.reports.templating import environment


def markdown(line: Line) -> str:
    return "".join(piece if isinstance(piece, str) else code(*piece) for piece in line)


def markdown_table(table: Table) -> str:
    from tabulate import DataRow, TableFormat, tabulate

    def rule(widths: Sequence[int], _: Any) -> str:
        return f"|{' --- |' * len(widths)}"

    # Unpadded, since a summary's room is counted in bytes.
    row = DataRow("| ", " | ", " |")
    layout = TableFormat(None, rule, None, None, row, row, 0, None)
    rows = [[piece if isinstance(piece, str) else cell(*piece) for piece in line] for line in table.rows]
    text = tabulate(rows, table.headers, layout, stralign=None, disable_numparse=True)
    return text + (f"\n\nAnd {table.left_out:,} more in `report.html`." if table.left_out else "")


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(template).render(values).rstrip("\n")


def opening(run: Run, problems: Sequence[str]) -> str:
    """The verdict, and what a reader must not miss."""
    facts = {"alerts": sections.alerts(run), "facts": sections.facts(run), "single_trials": sections.SINGLE_TRIALS}
    return render("opening.md", run=run, problems=problems, comparison=comparison(run), marks=sections.MARKS, **facts)


_ENVIRONMENT = environment(
    lambda value: value if isinstance(value, Markup | int) else Markup(code(str(value))),
    code=lambda text, limit: Markup(code(text, limit)),
    fenced=lambda text: Markup(fenced(text)),
    line=lambda line: Markup(markdown(line)),
    table=lambda table: Markup(markdown_table(table)),
)
