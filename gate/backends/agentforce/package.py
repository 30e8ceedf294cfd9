"""A definition as the metadata XML that Salesforce's own converter writes, and as a zip to deploy."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from gate.suites.agentforce.definition import (
    ACTIONS,
    METADATA,
    OUTCOME,
    TOPIC,
    Definition,
    Expectation,
    Test,
    Variant,
)

_NAMESPACE = "http://soap.sforce.com/2006/04/metadata"
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;", "\r": "&#13;"})
_SCORER_NAMES = {"route": TOPIC, "tools": ACTIONS, "outcome": OUTCOME}
_Element = dict[str, Any]
"""Children in order. A list repeats its tag, and None leaves it out."""


def package(definition: Definition, tests: Sequence[Test], variant: Variant, api_name: str, api_version: str) -> bytes:
    kind = METADATA[variant]
    content = definition_xml(definition, tests, variant, api_name)
    manifest = {"types": {"members": api_name, "name": kind.type}, "version": api_version}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("package.xml", _document("Package", manifest))
        archive.writestr(f"{kind.suffix}s/{api_name}.{kind.suffix}", content)
    return buffer.getvalue()


def definition_xml(definition: Definition, tests: Sequence[Test], variant: Variant, api_name: str) -> bytes:
    as_committed = len(tests) == len(definition.tests) and variant == definition.variant and definition.source
    return as_committed or _document(METADATA[variant].type, _definition(definition, tests, variant, api_name))


def _definition(definition: Definition, tests: Sequence[Test], variant: Variant, api_name: str) -> _Element:
    converted = variant != definition.variant
    return {
        # Studio is stricter about both than Testing Center.
        "description": None if converted else definition.description or None,
        "name": api_name if converted else definition.name,
        "subjectName": definition.subject_name,
        "subjectType": definition.subject_type,
        "subjectVersion": definition.subject_version,
        "testCase": [_studio_test(test, converted) if variant == "studio" else _test(test) for test in tests],
    }


def _test(test: Test) -> _Element:
    return {"expectation": list(map(_expectation, test.expectations)), "inputs": _inputs(test), "number": test.number}


def _expectation(expectation: Expectation) -> _Element:
    parameters = [{"name": p.name, "value": p.value, "isReference": p.is_reference} for p in expectation.parameters]
    named = {"expectedValue": expectation.value, "name": expectation.name}
    return {**named, "label": expectation.label, "parameter": parameters}


def _studio_test(test: Test, converted: bool) -> _Element:
    def scorer(given: Expectation) -> _Element:
        name = _SCORER_NAMES.get(given.check, given.name) if converted else given.name
        value = None if given.is_metric else given.value
        return {"name": name, "expectedValue": value, "scorerType": given.scorer_type or None}

    return {"number": test.number, "inputs": _inputs(test), "scorer": list(map(scorer, test.declared))}


def _inputs(test: Test) -> _Element:
    history = [
        {
            "role": turn.role,
            "message": turn.message,
            "topic": turn.topic if turn.role == "agent" else None,
            "index": place if turn.index is None else turn.index,
        }
        for place, turn in enumerate(test.history)
    ]
    return {
        "utterance": test.utterance,
        "contextVariable": [{"variableName": given.name, "variableValue": given.value} for given in test.variables],
        "conversationHistory": history,
        "promptInput": [{"referenceName": given.reference_name, "value": given.value} for given in test.prompt_inputs],
    }


def _document(root: str, children: _Element) -> bytes:
    opening = ('<?xml version="1.0" encoding="UTF-8"?>', f'<{root} xmlns="{_NAMESPACE}">')
    return "\n".join([*opening, *_lines(children, "    "), f"</{root}>\n"]).encode()


def _lines(children: _Element, indent: str) -> Iterator[str]:
    for tag, content in children.items():
        for value in content if isinstance(content, list) else [content]:
            if isinstance(value, dict):
                yield f"{indent}<{tag}>"
                yield from _lines(value, indent + "    ")
                yield f"{indent}</{tag}>"
            elif value is not None:
                text = value.translate(_ESCAPES) if isinstance(value, str) else str(value).lower()
                yield f"{indent}<{tag}>{text}</{tag}>"
