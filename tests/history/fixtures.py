import json

import pytest

from tests.support import Answer, suite


@pytest.fixture
def rated(gate, serve, agent):
    """Run cases whose judge gives these scores. A score of 0 fails its case, and None errors it."""

    def judge(request):
        score = float(json.loads(request.json["messages"][1]["content"])["reply"]["text"].split()[-1])
        ruling = {"verdict": "pass" if score else "fail", "score": score, "reason": "Private reasoning."}
        return {"choices": [{"message": {"content": json.dumps(ruling)}}]}

    def answer(request):
        message = request.json["message"]
        return Answer("down", 500) if message == "None" else f"Private words {message}"

    agent(answer, config={"judge": {"url": serve(judge).url, "model": "rater", "controls": False}, "pass_rate": 1})

    def run(scores, *flags, history=("--history", "history.jsonl"), outcome="Helps", **top):
        cases = ({"id": id, "say": str(score), "expect": {"outcome": outcome}} for id, score in scores.items())
        return gate("run", suite(*cases, **top), *history, *flags)

    return run
