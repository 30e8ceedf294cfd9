"""The scripted judge, as OpenAI chat completions. It counts shared words; it is not a model."""

import json
import re
from typing import Any

from gate.demo.state import Rejected, Routes, SandboxState

_FILLER = re.compile(
    "about|advises|agent|asks|confirms|customer|explains|from|gives|mentions|offers|reply|says|should|states|suggests"
    "|tells|than|that|their|them|then|they|this|user|what|when|which|will|with|your"
)
_STEM_LENGTH = 5


def _keywords(text: str) -> dict[str, str]:
    words = re.findall(r"\w{4,}|\d+", text.lower())
    return {word.removesuffix("s")[:_STEM_LENGTH]: word for word in words if not _FILLER.fullmatch(word)}


def _rule(outcome: str, reply: str) -> dict[str, Any]:
    wanted, said = _keywords(outcome), _keywords(reply)
    missing = [word for stem, word in wanted.items() if stem not in said]
    score = round(1 - len(missing) / len(wanted), 2) if wanted else 0.0
    reason = f"Scripted judge: the reply has {len(wanted) - len(missing)} of the outcome's {len(wanted)} keywords"
    lacks = f"; it lacks {', '.join(missing)}." if missing else "."
    return {"reason": reason + lacks, "verdict": "pass" if score >= 0.5 else "fail", "score": score}


def routes(sandbox: SandboxState) -> Routes:
    def complete(body: Any) -> dict[str, Any]:
        try:
            question = json.loads(body["messages"][-1]["content"])
            ruling = _rule(str(question["expected_outcome"]), str(question["reply"]["text"]))
        except (ValueError, LookupError, TypeError):
            raise Rejected(400, "this is the scripted judge: it answers only the gate's `outcome` check") from None
        message = {"role": "assistant", "content": json.dumps(ruling)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return {"object": "chat.completion", "model": "scripted-judge", "choices": [choice]}

    return {"POST /v1/chat/completions": complete}
