"""The models that work for a run: its judge and its simulated user."""

from typing import TYPE_CHECKING, Any, cast

from gate.app.context import Context
from gate.backends.base import Backend
from gate.config.settings import ModelRole
from gate.engine.plan import Plan
from gate.engine.vet import needs_judge, needs_simulator
from gate.http.address import origin_of
from gate.http.client import HttpClient
from gate.model.result import Spend

if TYPE_CHECKING:
    from gate.backends.demo import DemoBackend
    from gate.judge import Judge
    from gate.judge.model import ChatModel


class Models:
    """Each is None unless a case needs it. On a `demo` target, one with no url is the sandbox's own."""

    def __init__(self, context: Context, plan: Plan, http: HttpClient) -> None:
        self._context, self._plan, self._http = context, plan, http
        self.judge = self._open("judge") if any(needs_judge(case, plan.traits) for case in plan.cases) else None
        self.simulator = self._open("simulator") if any(map(needs_simulator, plan.cases)) else None
        self.rater: Judge | None = None
        if self.judge:
            from gate import judge

            self.rater = judge.Judge(self.judge, context.grader.thresholds)

    def make_ready(self, backend: Backend[Any]) -> None:
        """Call this once the policy has admitted the target, and before any message to it."""
        for model in filter(None, (self.judge, self.simulator)):
            model.settings.url = model.settings.url or f"{cast('DemoBackend', backend).url}/v1"

    def spent(self) -> list[Spend]:
        return [model.spend for model in (self.judge, self.simulator) if model and model.spend.calls]

    def _open(self, role: ModelRole) -> "ChatModel | None":
        config = self._context.config
        if not (settings := config.model(role)):
            return None
        if origin_of(settings.url) is None and (settings.url or self._plan.target.settings.backend != "demo"):
            key = config.key_of(role)
            raise config.error((key,), f"{key}: url must be an http or https address")
        from gate.judge.model import ChatModel

        return ChatModel(role, settings, self._http, self._context.redactor, config.path.parent)
