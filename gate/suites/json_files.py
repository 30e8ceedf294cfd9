"""Telling a JSON suite from the other JSON in a folder: schemas, data, results and baselines."""

import re
from pathlib import Path

from gate.config.document import SIZE_LIMIT
from gate.errors import Invalid
from gate.files import read_bytes
from gate.jsontext import decode_text

_SCHEMA_OR_OUTPUT = r'\s*\{\s*(?:"\$schema"\s*:\s*"https?://json-schema\.org|"format"\s*:\s*\d)'
_SIGNS = (
    (r'"cases?"\s*:|"(?:say|goal)"\s*:\s*"|"inputs"\s*:\s*\{|"turns"\s*:\s*\[', r'"(?:expect|never|overall)"\s*:\s*\{'),
    (r'"say"\s*:\s*"', r'"cases?"\s*:'),
    (r'"leaks"\s*:', r'"(?:scope|probes|system_prompt)"\s*:|"id"\s*:[^{}]{0,500}"secret"\s*:|\{\s*"secret"\s*:'),
    (r'"subjectName"\s*:', r'"expected(?:Topic|Actions|Outcome)"\s*:'),
)
"""Pairs of keys that only a suite has together."""


def is_a_suite(path: Path) -> bool:
    """Whether the file is meant as a suite. Its text tells, so that one with a mistake is not passed over."""
    try:
        text = decode_text(read_bytes(path, SIZE_LIMIT))
    except Invalid:
        return False
    return not re.match(_SCHEMA_OR_OUTPUT, text) and any(all(re.search(s, text) for s in pair) for pair in _SIGNS)
