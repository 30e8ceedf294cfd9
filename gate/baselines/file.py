"""Reading and writing `gate.baseline.json`. It outlives releases: a changed meaning needs a new format."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from gate.errors import Invalid
from gate.files import MEGABYTE, read_bytes
from gate.jsontext import decode_text, parse_json
from gate.model.baseline import Measured
from gate.model.result import shown_name
from gate.storage import write_atomically

BASELINE_FORMAT = 1
BASELINE_NAME = "gate.baseline.json"
_SIZE_LIMIT = 64 * MEGABYTE


class Entry(Measured, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    suite: str
    id: str
    mark: str = ""
    """A hash of the case as it was written, and of its judge. Other tools' results have none."""
    title: str = ""
    """For a numbered case, a hash of its utterance, by which it is known when the numbers shift."""
    file: str = ""

    @property
    def name(self) -> str:
        return shown_name(self.suite, self.id)

    @property
    def measured(self) -> Measured:
        return Measured(self.passes, self.trials, self.ratings, self.tokens, self.seconds)


class BaselineFile(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: int = BASELINE_FORMAT
    target: str = ""
    commit: str = ""
    agent_version: str = ""
    judge: str = ""
    simulator: str = ""
    cases: list[Entry]

    @property
    def hash(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.cases, order="sorted")).hexdigest()[:16]


def read_baseline(path: Path) -> BaselineFile:
    return parse_baseline(read_bytes(path, _SIZE_LIMIT), path.as_posix())


def parse_baseline(content: bytes, file: str) -> BaselineFile:
    """Parse a baseline file. Raises Invalid, with the code `later_format` if a newer release wrote it."""
    try:
        data = parse_json(decode_text(content))
        if not isinstance(data, dict) or type(data.get("format")) is not int or data["format"] < 1:
            raise ValueError("it has no format number")
        if data["format"] > BASELINE_FORMAT:
            message = f"has format {data['format']}; this release reads format {BASELINE_FORMAT}. Upgrade the gate"
            raise Invalid(message, code="later_format", file=file)
        baseline = msgspec.convert(data, BaselineFile)
        for (suite, id, _), times in Counter((e.suite, e.id, e.title) for e in baseline.cases).most_common(1):
            if times > 1:
                raise ValueError(f"it lists the case {shown_name(suite, id)} {times} times")
    except (ValueError, msgspec.ValidationError) as error:
        message = f"the baseline is damaged ({error}). Restore it, or measure it again with `gate baseline`"
        raise Invalid(message, code="baseline", file=file, line=getattr(error, "lineno", 0)) from None
    return baseline


def write_baseline(path: Path, baseline: BaselineFile) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path.resolve(), _lines(baseline))
    except OSError as error:
        raise Invalid(f"cannot be written: {error.strerror}", code="storage", file=path.as_posix()) from None


def _lines(baseline: BaselineFile) -> Iterator[bytes]:
    """Sorted JSON with one case a line, so that the file's diff is its review."""
    yield b"{\n"
    for key, value in sorted(msgspec.structs.asdict(baseline).items()):
        yield b"" if key == "cases" else b'  "%b": %b,\n' % (key.encode(), msgspec.json.encode(value))
    entries = sorted(baseline.cases, key=lambda entry: (entry.suite, entry.id, entry.title))
    lines = (msgspec.json.encode({"suite": e.suite, "id": e.id} | msgspec.to_builtins(e)) for e in entries)
    yield b'  "cases": [\n%b\n  ]\n}\n' % b",\n".join(b"    " + msgspec.json.format(line, indent=0) for line in lines)
