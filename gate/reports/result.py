"""`result.json`: the run's facts, then one case to a line."""

from collections.abc import Iterator

import msgspec

from gate.model.result import Run

_CASES_AT_ONCE = 250


def render_result(run: Run) -> Iterator[bytes]:
    encode = msgspec.json.Encoder().encode
    yield msgspec.json.format(encode(msgspec.structs.replace(run, cases=[])), indent=2).removesuffix(b"]\n}")
    for start in range(0, len(run.cases), _CASES_AT_ONCE):
        lines = b",\n".join(map(encode, run.cases[start : start + _CASES_AT_ONCE]))
        yield (b",\n" if start else b"\n") + lines
    yield b"]\n}\n"
