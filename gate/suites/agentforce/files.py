"""Telling Agentforce specs from other files. The readers are loaded only for a spec."""

from pathlib import Path

from gate.config.document import Document
from gate.model.suite import ReadOptions, Suite

_DEFINITIONS = (".aievaluationdefinition", ".aitestingdefinition")
SUFFIXES = (*_DEFINITIONS, *(f"{suffix}-meta.xml" for suffix in _DEFINITIONS))
TOP_KEYS = frozenset({"testCases", "subjectName", "subjectType"})


def definition_in(path: Path, options: ReadOptions) -> Suite | None:
    """The suite in a file of metadata XML. None for any other file."""
    if not path.name.lower().endswith((".xml", *_DEFINITIONS)):
        return None
    from gate.suites.agentforce.cases import as_suite
    from gate.suites.agentforce.metadata import read_definition

    return as_suite(read_definition(path), path.as_posix(), options)


def spec_in(document: Document, is_meant: bool, options: ReadOptions) -> Suite | None:
    """The suite in a YAML test spec. None for other YAML. `is_meant` says that the file should hold tests."""
    keys = document.root.keys() if isinstance(document.root, dict) else set()
    if not keys & TOP_KEYS:
        if is_meant and "agentType" in keys:
            raise document.error((), "this describes an agent, not its tests: a test spec has `testCases`")
        return None
    from gate.suites.agentforce.cases import as_suite
    from gate.suites.agentforce.spec import read_spec

    return as_suite(read_spec(document), document.file, options)
