"""The user of `answers`, who needs no model."""

import re
from collections.abc import Sequence

from gate.model.suite import Case, Speaker, tool_name
from gate.model.transcript import Exchange, Reply
from gate.model.visible import VisibleText
from gate.users.speaking import SpeakingUser

_AFTER_A_SENTENCE = re.compile(r"(?<=[.!?])\s+|(?<=[。！？؟\n])")
_QUESTION_MARK = re.compile("[?？؟]")


class AnsweringUser(SpeakingUser):
    """Answers the first phrase that a reply holds. One that it has not answered yet goes before those that it has."""

    def __init__(self, case: Case, takes_history: bool, speaker: Speaker) -> None:
        super().__init__(case, takes_history)
        self._answers: dict[str, str] = speaker.arguments
        self._last_words: list[str] = speaker.expect.get("contains", [])
        self._changes = {
            tool_name(each) for wanted in (case.overall, speaker.expect) for each in wanted.get("effects", ())
        }
        self._answered: set[str] = set()

    def next_message(self, transcript: Sequence[Exchange]) -> str | None:
        reply = transcript[-1].reply
        held = list(filter(VisibleText(reply.text).says, self._answers))
        new = [phrase for phrase in held if phrase not in self._answered]
        again = [] if new else _asked_for(held, reply.text) or ([] if self._is_an_ending(reply) else held)
        if not (phrases := new or again):
            return None
        self._answered.add(phrases[0])
        return self._answers[phrases[0]]

    def _is_an_ending(self, reply: Reply) -> bool:
        """Whether a reply only repeats a phrase as it reports its work: "Order number 7 is booked"."""
        if self._last_words:
            return all(map(VisibleText(reply.text).says, self._last_words))
        return any(call.status == "ok" and call.name in self._changes for call in reply.tool_calls())


def _asked_for(phrases: Sequence[str], text: str) -> list[str]:
    questions = [VisibleText(part) for part in _AFTER_A_SENTENCE.split(text) if _QUESTION_MARK.search(part)]
    return [phrase for phrase in phrases if any(question.says(phrase) for question in questions)]
