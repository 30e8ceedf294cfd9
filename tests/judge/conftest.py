import pytest

from tests.judge.support import completion


@pytest.fixture
def judged(serve, agent):
    """Configure an agent and a judge that answers with this text, raw answer or function of the request.

    Gives both servers. The judge is put to no controls unless the settings say so.
    """

    def start(ruling, reply="Your refund is on its way.", config=None, target=None, **settings):
        def rule(request):
            answer = ruling(request) if callable(ruling) else ruling
            return completion(answer) if isinstance(answer, str) else answer

        judge = serve(rule)
        config = {
            "judge": {"url": f"{judge.url}/v1", "model": "rater", "controls": False, **settings},
            **(config or {}),
        }
        return agent(reply if callable(reply) else lambda _: reply, config=config, **(target or {})), judge

    return start
