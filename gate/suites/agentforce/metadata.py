"""`AiEvaluationDefinition` and `AiTestingDefinition` files."""

import json
from pathlib import Path
from typing import Any

import msgspec

from gate.config.document import SIZE_LIMIT
from gate.config.shape import nearest
from gate.errors import Invalid
from gate.files import read_bytes
from gate.suites.agentforce.definition import METADATA, Definition, Test
from gate.xmltext import XmlError, parse_xml

_SCORER = {"name": "name", "expectedValue": "value"}
# For each element that has children, their tags and the fields that they fill.
_CHILDREN: dict[str, dict[str, str]] = {
    "definition": {
        "name": "name",
        "description": "description",
        "fullName": "full_name",
        "testCase": "tests",
        "subjectName": "subject_name",
        "subjectType": "subject_type",
        "subjectVersion": "subject_version",
    },
    "testCase": {"number": "number", "inputs": "inputs", "expectation": "expectations", "scorer": "expectations"},
    "inputs": {
        "utterance": "utterance",
        "contextVariable": "variables",
        "conversationHistory": "history",
        "promptInput": "prompt_inputs",
    },
    "expectation": {**_SCORER, "label": "label", "parameter": "parameters"},
    "scorer": {**_SCORER, "scorerType": "scorer_type"},
    "parameter": {"name": "name", "value": "value", "isReference": "isReference"},
    "contextVariable": {"variableName": "name", "variableValue": "value"},
    "conversationHistory": {"role": "role", "message": "message", "topic": "topic", "index": "index"},
    "promptInput": {"referenceName": "referenceName", "value": "value"},
}


def read_definition(path: Path) -> Definition:
    file, source = path.as_posix(), read_bytes(path, SIZE_LIMIT)
    try:
        root = parse_xml(source)
    except XmlError as error:
        raise Invalid(str(error), file=file, line=error.line) from None
    variants = {kind.type: variant for variant, kind in METADATA.items()}
    if root.tag not in variants:
        raise Invalid(f"not a test definition: its root is <{root.tag}>, not {' or '.join(variants)}", file=file)
    fields = _fields(root, "definition", file)
    for tag in ("name", "subjectName"):
        if not fields.get(_CHILDREN["definition"][tag]):
            raise Invalid(f"the definition needs <{tag}>", file=file, line=root.line)
    header = (fields["name"], fields["subject_name"], fields.get("subject_type", "AGENT"))
    tests = [_test(test, position, file) for position, test in enumerate(fields.get("tests", ()), 1)]
    stem, _, suffix = path.name.partition(".")
    api_name = stem if suffix.lower().startswith(root.tag.lower()) else ""
    optional = (fields.get("subject_version") or None, fields.get("description"))
    # PowerShell re-encodes a file and leaves its declaration in place, so such bytes are no longer XML to the org.
    deployable = source if json.detect_encoding(source) == "utf-8" else None
    return Definition(variants[root.tag], *header, *optional, tests, api_name, deployable)


def _fields(element: Any, kind: str, file: str) -> dict[str, Any]:
    known = _CHILDREN[kind]
    fields: dict[str, Any] = {"line": element.line} if kind == "testCase" else {}
    for child in element:
        if child.tag not in known:
            message = f"unknown element <{child.tag}> in <{element.tag}>; {nearest(child.tag, known)}"
            raise Invalid(message, file=file, line=child.line)
        key = known[child.tag]
        if child.tag in _CHILDREN and child.tag != "inputs":
            fields.setdefault(key, []).append(_fields(child, child.tag, file))
        elif key in fields:
            raise Invalid(f"<{child.tag}> is given twice", file=file, line=child.line)
        elif len(child) and child.tag != "inputs":
            raise Invalid(f"<{child.tag}> must hold only text; write < as &lt;", file=file, line=child.line)
        else:
            fields[key] = _fields(child, "inputs", file) if child.tag == "inputs" else (child.text or "").strip()
    return fields


def _test(fields: dict[str, Any], position: int, file: str) -> Test:
    defaults: dict[str, Any] = {"number": position, "utterance": None, "expectations": []}
    try:
        return msgspec.convert({**defaults, **fields.get("inputs", {}), **fields}, Test, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"the test case cannot be read: {error}", file=file, line=fields["line"]) from None
