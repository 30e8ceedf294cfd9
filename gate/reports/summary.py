"""`summary.md`, the job summary."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gate.escape import cut, fenced
from gate.model.result import CaseResult, Run
from gate.reports import sections, trends
from gate.reports.explain import transcript
from gate.reports.markdown import markdown_table, opening, render
from gate.verdict.grade import telling_trial

BYTE_BUDGET = 1_000_000
"""GitHub discards a summary over 1,048,576 bytes."""
_ROOM_FOR_THE_NOTICE = 2_000


class Section(NamedTuple):
    title: str
    blocks: Iterable[str]
    size: int
    """How many things it has to show; 0 leaves it out."""
    share: float = 1.0
    """How much of the remaining room it may take."""


def render_summary(run: Run, budget: int = BYTE_BUDGET) -> str:
    """Fill the budget with sections in order of importance. What does not fit is left out, and a notice says so."""
    problems = [cut(str(problem), 1000) for problem in [*run.errors, *run.refusals, *run.gaps][:30]]
    parts = [opening(run, problems)]
    room = budget - _ROOM_FOR_THE_NOTICE - len(parts[0].encode())
    left_out = []
    for section in _sections(run):
        if not section.size:
            continue
        kept_for_others = room * (1 - section.share)
        for shown, block in enumerate(section.blocks):
            text = block if shown else f"### {section.title}\n\n{block}"
            if (size := len(text.encode()) + 2) > room - kept_for_others:
                left_out.append(f"{section.size - shown} under “{section.title}”")
                break
            room -= size
            parts.append(text)
    if left_out:
        dropped = ", ".join(left_out)
        parts.append(f"> To stay under GitHub's size limit, this summary leaves out {dropped}. `report.html` has all.")
    return "\n\n".join(parts) + "\n"


def _sections(run: Run) -> Iterator[Section]:
    failures = sections.with_status(run, "failed", "errored")
    yield Section("Failures", map(_failure, failures), len(failures), share=0.75)
    for table in sections.tables(run):
        size = len(table.rows) + table.left_out
        yield Section(
            table.title, [render("folded.md", it=table, size=size) if table.is_folded else markdown_table(table)], size
        )
    blocks = [render("trend.md", trend=trend) for trend in trends.leading_trends(run)]
    if len(run.trends) > trends.MOST_TRENDS:
        blocks.append(f"`gate history` shows the other {len(run.trends) - trends.MOST_TRENDS:,} suites.")
    yield Section("Trends", blocks, len(blocks), share=0.9)
    yield Section("Notes", (fenced(cut(note, 1000)) for note in run.notes), len(run.notes))


def _failure(case: CaseResult) -> str:
    return render("failure.md", case=case, said=transcript(telling_trial(case.attempts)) if case.attempts else "")
