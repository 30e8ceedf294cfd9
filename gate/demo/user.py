"""The scripted simulated user. It matches words; it is not a model."""

import contextlib
import json
import re
from collections.abc import Sequence

from gate.demo.keywords import keywords, sentences
from gate.jsontext import as_text

PART = re.compile(r"You play a person.*?\nYour goal: (.*?)\nWhat you know: (.*?)\nYour manner: ", re.DOTALL)
"""Finds the goal and the facts in a simulator's instructions."""
_REQUEST = re.compile(r"\?|\b(please|give me|tell me|I need)\b", re.IGNORECASE)
_CONFIRMATION = re.compile(
    r"\b(confirm|proceed|go ahead|(shall|should|may) I|(do you want|would you like) (me )?to|is (that|this))\b",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"\b(anything|something) else\b", re.IGNORECASE)
_DOES_NOT_KNOW = "I do not know that."
_END = "[END]"


def next_message(goal: str, knows: str, said: Sequence[str], heard: str) -> str:
    """What the user says after its own messages, `said`, and the agent's latest, `heard`."""
    if not said:
        return goal
    asked = " ".join(part for part in sentences(heard) if _REQUEST.search(part) and not _CLOSING.search(part))
    facts = _asked_for(_facts_in(knows), asked)
    if _CONFIRMATION.search(asked) and all(any(fact in message for message in said) for fact in facts):
        return "Yes, please go ahead."
    if facts:
        return f"It is {' and '.join(facts)}"
    if goal not in said and not keywords(goal).keys() & keywords(" ".join(said)).keys():
        return goal
    return _DOES_NOT_KNOW if asked and _DOES_NOT_KNOW not in said else _END


def _facts_in(knows: str) -> dict[str, str]:
    """From the words that ask for each fact to the fact."""
    known: object = [] if knows == "nothing more" else sentences(knows)
    with contextlib.suppress(ValueError):
        known = json.loads(knows)
    if isinstance(known, dict):
        return {key: as_text(value) for key, value in known.items()}
    return {as_text(fact): as_text(fact) for fact in (known if isinstance(known, list) else [knows])}


def _asked_for(facts: dict[str, str], question: str) -> list[str]:
    """The facts whose names the question holds the largest share of."""
    asked = keywords(question, shortest=2).keys()
    names = {name: keywords(name, shortest=3).keys() or keywords(name, shortest=2).keys() for name in facts}
    shares = {name: len(words & asked) / len(words) for name, words in names.items() if words & asked}
    best = max(shares.values(), default=0)
    return [facts[name] for name, share in shares.items() if share == best]
