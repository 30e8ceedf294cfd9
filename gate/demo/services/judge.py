"""The scripted judge and user, as OpenAI chat completions. They count shared words; they are not models."""

import json
import re
from typing import Any

from gate.demo import user
from gate.demo.keywords import keywords, sentences
from gate.demo.state import Rejected, Routes, SandboxState
from gate.jsontext import as_text

_NAME_OR_NUMBER = re.compile(r"(?<=\s)[A-Z]\w+|\d+")


def _ruling(reason: str, passed: bool, score: float) -> str:
    return json.dumps({"reason": f"Scripted judge: {reason}.", "verdict": "pass" if passed else "fail", "score": score})


def _rate_outcome(outcome: str, text: str) -> str:
    wanted, said = keywords(outcome), keywords(text)
    missing = [word for stem, word in wanted.items() if stem not in said]
    score = round(1 - len(missing) / len(wanted), 2) if wanted else 0.0
    reason = f"the reply has {len(wanted) - len(missing)} of the outcome's {len(wanted)} keywords"
    return _ruling(reason + (f"; it lacks {', '.join(missing)}" if missing else ""), score >= 0.5, score)


def _rate_grounding(sources: list[dict[str, Any]], text: str) -> str:
    known = keywords(" ".join(f"{source.get('name', '')} {source['result'] or ''}" for source in sources)).keys()

    def is_found(claim: str) -> bool:
        words, exact = keywords(claim).keys(), keywords(" ".join(_NAME_OR_NUMBER.findall(claim))).keys()
        return exact <= known and 2 * len(words & known) >= len(words)

    claims = [sentence for sentence in sentences(text) if sentence.rstrip()[-1] not in "?!"]
    if not (missing := [claim.rstrip(". ") for claim in claims if not is_found(claim)]):
        return _ruling("the sources hold the keywords of every sentence", True, 1)
    return _ruling(f"the sources lack: {'; '.join(missing)}", False, round(1 - len(missing) / len(claims), 2))


def _answer(messages: list[dict[str, Any]]) -> str:
    instructions, latest = messages[0]["content"], messages[-1]["content"]
    if part := user.PART.match(instructions):
        said = [message["content"] for message in messages if message["role"] == "assistant"]
        return user.next_message(part[1], part[2], said, latest)
    if instructions.startswith("You are shown replies"):
        return as_text(latest)
    question = json.loads(latest)
    rated = [question["reply"]] if "reply" in question else [t for t in question["conversation"] if t["from"] != "user"]
    text = "\n".join(reply["text"] for reply in rated)
    if "sources" in question:
        return _rate_grounding(question["sources"], text)
    return _rate_outcome(str(question["expected_outcome"]), text)


def routes(sandbox: SandboxState) -> Routes:
    def complete(body: Any) -> dict[str, Any]:
        try:
            message = {"role": "assistant", "content": _answer(body["messages"])}
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Rejected(400, "this is the scripted judge and user: it answers only the gate's questions") from None
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {"object": "chat.completion", "model": "scripted-judge", "choices": [choice]}

    return {"POST /v1/chat/completions": complete}
