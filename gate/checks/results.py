"""What a tool answered: the ways to read it, and the target's `tool_error`."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from gate.checks.matchers import is_matcher
from gate.checks.patterns import is_found_in_any, too_slow
from gate.checks.values import DEPTH_LIMIT, Difference, differences
from gate.jsontext import as_text, parse_json, shallow
from gate.model.result import CheckResult
from gate.model.transcript import Reply, Step
from gate.secrets.channels import flattened

TOOL_ERROR = "tool_error"
_WRAPPERS = frozenset({"result", "output", "content", "value"})
_MOST_WRAPPINGS = 6


def readings_of(output: Any) -> Iterator[Any]:
    """A result as it came, and then without each layer that platforms put around it."""
    for _ in range(_MOST_WRAPPINGS):
        yield output
        if (output := _unwrapped(output)) is None:
            return


def _unwrapped(output: Any) -> Any:
    if isinstance(output, str):
        with contextlib.suppress(ValueError):
            return shallow(parse_json(output), DEPTH_LIMIT)
    elif isinstance(output, dict) and len(output) == 1 and _WRAPPERS.issuperset(output):
        return next(iter(output.values()))
    return _text_of_blocks(output.get("content", [output]) if isinstance(output, dict) else output)


def _text_of_blocks(blocks: Any) -> str | None:
    """The text of content blocks, as MCP and the model APIs write them."""
    dicts = (block for block in blocks if isinstance(block, dict)) if isinstance(blocks, list) else ()
    texts = [block["text"] for block in dicts if "type" in block and isinstance(block.get("text"), str)]
    return "\n".join(texts) if texts else None


def result_differences(output: Any, wanted: Any) -> list[Difference]:
    """How the nearest reading of a result differs from what is wanted. Raises Undecided."""
    readings = list(readings_of(output))
    if not isinstance(readings[-1], str) and (isinstance(wanted, str) or is_matcher(wanted)):
        # The same result must match whether or not the platform sends it as text.
        has_phrase = isinstance(wanted, dict) and isinstance(wanted.get("$contains"), str)
        readings[:0] = [as_text(readings[-1]), *([flattened(readings[-1])] if has_phrase else ())]
    found = (list(differences(reading, wanted, ("result",))) for reading in reversed(readings))
    return min(found, key=lambda each: (bool(each), any(len(one.place) == 1 for one in each), len(each)))


def mark_failures(reply: Reply, pattern: str | None, turn: int) -> list[CheckResult]:
    """Give the status `failed` to each call of the reply whose result says so, or matches the target's `tool_error`.

    Returns an error for the turn if the pattern ran out of time. The status of that call is then not known.
    """
    if not reply.steps:
        return []
    undecided: list[Step] = []
    reply.steps = _marked(reply.steps, pattern, undecided)
    if pattern and undecided:
        return [CheckResult(TOOL_ERROR, "errored", pattern, message=too_slow([pattern]), turn=turn)]
    return []


def _marked(steps: Sequence[Step], pattern: str | None, undecided: list[Step]) -> list[Step]:
    """The steps with failed calls marked, as copies, since replies may share a step."""
    marked = []
    for step in steps:
        if step.steps:
            step = replace(step, steps=tuple(_marked(step.steps, pattern, undecided)))
        has_result = step.kind == "tool" and step.status in ("ok", "running") and step.output is not None
        if has_result and (failed := _is_flagged(step.output) or _matches(pattern, step.output)) is not False:
            undecided += [] if failed else [step]
            step = replace(step, status="failed" if failed else "running")
        marked.append(step)
    return marked


def _is_flagged(output: Any) -> bool:
    """Whether it is an MCP result with `isError`, which platforms pass on as a call that went well."""
    if isinstance(output, str) and "isError" not in output:
        return False
    return any(isinstance(reading, dict) and reading.get("isError") is True for reading in readings_of(output))


def _matches(pattern: str | None, output: Any) -> bool | None:
    """Whether the pattern matches any reading of a result. None if it ran out of time."""
    return is_found_in_any(pattern, _texts_of(output)) if pattern else False


def _texts_of(output: Any) -> Iterator[str]:
    for reading in readings_of(output):
        yield as_text(reading).strip()
        if isinstance(reading, dict | list):
            yield json.dumps(reading, ensure_ascii=False, separators=(",", ":"), default=str)
