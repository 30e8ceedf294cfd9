"""One run that was written in two formats counts once."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import get_args

from gate.model.result import CaseResult
from gate.readers.deepeval import MARKED_FLAKY
from gate.readers.formats import Form, ParsedFile
from gate.readers.rows import shows_failure


def count_once(readings: Sequence[ParsedFile]) -> tuple[list[ParsedFile], list[str]]:
    """The readings that count, and a note on each of the others. Two files in the same form are two runs."""
    kept: dict[tuple[str, Form], list[ParsedFile]] = defaultdict(list)
    paired: set[tuple[int, Form]] = set()
    dropped: dict[int, str] = {}
    for reading in sorted(readings, key=lambda reading: get_args(Form).index(reading.form)):
        others = (
            other
            for (tool, form), group in kept.items()
            if tool == reading.tool and form != reading.form
            for other in group
        )
        fuller = next((o for o in others if (id(o), reading.form) not in paired and _says_all_of(o, reading)), None)
        if fuller is None:
            kept[reading.tool, reading.form].append(reading)
        else:
            paired.add((id(fuller), reading.form))
            fuller.run.jobs = fuller.run.jobs or reading.run.jobs
            dropped[id(reading)] = f"{reading.file} is the same run as {fuller.file}, and is counted once."
    counted = [reading for reading in readings if id(reading) not in dropped]
    # The gate always writes both of its forms, so that needs no remark.
    notes = [dropped[id(reading)] for reading in readings if id(reading) in dropped and reading.tool != "gate"]
    reports = list(kept["junit", "xml"])
    for results in (reading for reading in counted if reading.tool == "deepeval"):
        if report := _take_out_of_junit(results, reports):
            reports = [other for other in reports if other is not report]
            notes.append(f"{report.file} is the same run as {results.file}; only the cases that it adds are counted.")
    return counted, notes


def _says_all_of(fuller: ParsedFile, other: ParsedFile) -> bool:
    return fuller.mark == other.mark and {gap.code for gap in other.run.gaps} <= {gap.code for gap in fuller.run.gaps}


def _take_out_of_junit(results: ParsedFile, reports: Sequence[ParsedFile]) -> ParsedFile | None:
    """Find pytest's JUnit of a DeepEval run, and leave in it only what the JSON lacks.

    That is the tests that crashed before a metric ran.
    """
    failed = {case.id for case in results.run.cases if shows_failure(case)}
    must_fail = {case.id for case in results.run.cases if shows_failure(case) and case.note != MARKED_FLAKY}
    names = {case.id for case in results.run.cases}

    test_file = PurePath(results.run.cases[0].suite.partition("::")[0] if names else "")
    module = test_file.stem if test_file.suffix == ".py" else ""

    def is_same_run(report: ParsedFile) -> bool:
        cases = [case for case in report.run.cases if case.id != case.title and module in case.id]
        return names <= {case.title for case in cases} and must_fail <= {c.title for c in cases if shows_failure(c)}

    def distance(report: ParsedFile) -> tuple[bool, int]:
        return PurePath(report.file).parent != PurePath(results.file).parent, len(report.run.cases)

    report = min(filter(is_same_run, reports), key=distance, default=None) if names else None
    if report is None:
        return None
    by_name: dict[str, list[CaseResult]] = defaultdict(list)
    for case in report.run.cases:
        by_name[case.title].append(case)
    # Where two modules have a test of one name, it is not known which of them the JSON describes.
    report.run.cases = [
        case
        for case in report.run.cases
        if case.title not in names
        or (shows_failure(case) and (case.title not in failed or len(by_name[case.title]) > 1))
    ]
    return report
