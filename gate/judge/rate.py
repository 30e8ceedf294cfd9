"""Answering the questions that a trial's checks pose."""

import threading
from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec.structs import replace

from gate.checks.outcome import GROUNDED, awaits_the_judge, not_rated
from gate.errors import Outage
from gate.jsontext import as_text
from gate.judge.controls import pass_controls
from gate.judge.model import ChatModel
from gate.judge.questions import Question, Scene, about_grounding, about_outcome
from gate.judge.ruling import Ruling, read_ruling
from gate.judge.sources import sources_of
from gate.limits import CallLimits, RunLimits
from gate.model.result import CheckResult, Trial
from gate.model.suite import PastMessage


class Judge:
    """Rates the `outcome` and `grounded` checks of trials, once it has passed its controls."""

    def __init__(self, model: ChatModel, thresholds: Collection[str]) -> None:
        """`thresholds` name the checks whose score will be compared, so that a verdict cannot stand in for it."""
        self._model = model
        self._thresholds = thresholds
        self._owes_controls = model.settings.controls
        self._distrust: Outage | None = None
        self._lock = threading.Lock()

    def earn_trust(self, limits: RunLimits) -> None:
        """Have the judge rule on the controls, the first time. Raises Outage if it failed them."""

        def ask_once(question: Question) -> Ruling:
            return self._model.ask_once(*self._request(question, "outcome"), CallLimits(limits))

        with self._lock:
            if self._owes_controls:
                try:
                    pass_controls(ask_once, limits)
                except Outage as error:
                    self._distrust = error
                self._owes_controls = False
        if self._distrust:
            raise self._distrust

    def rate(self, trial: Trial, history: Sequence[PastMessage], call: CallLimits) -> list[CheckResult]:
        """One result for each question that the trial's checks pose. Raises Outage when the judge gives no rating."""
        results = []
        for posed in filter(awaits_the_judge, trial.checks):
            scene = Scene(history, trial.exchanges[: posed.turn or None], is_whole=not posed.turn)
            if posed.name == GROUNDED:
                results.append(self._grounding(posed, scene, call))
            else:
                results.append(self._ruled(posed, about_outcome(scene, posed.expected), scene, call))
        return results

    def _grounding(self, posed: CheckResult, scene: Scene, call: CallLimits) -> CheckResult:
        sources = sources_of(scene)
        if not sources.has_a_result:
            hidden = f" (not shown: {sources.unseen})" if sources.unseen else ""
            why = f"nothing that was retrieved or returned by a tool is in sight{hidden}, so this cannot be checked"
            return not_rated(posed, why)
        if not scene.rated_text:
            return not_rated(posed, "the agent wrote no text, so this cannot be checked")
        result = self._ruled(posed, about_grounding(scene, sources.shown), scene, call)
        if result.status == "failed" and sources.unseen:
            why = f"a claim was not found, but the judge could not be shown {sources.unseen}. {result.message}"
            return replace(not_rated(posed, why.strip()), actual=result.actual)
        return result

    def _ruled(self, posed: CheckResult, question: Question, scene: Scene, call: CallLimits) -> CheckResult:
        self.earn_trust(call.limits)
        ruling = self._model.ask(*self._request(question, posed.name), call)
        return replace(
            posed,
            status="passed" if ruling.passed else "failed",
            actual="" if ruling.passed else scene.rated_text,
            message=ruling.reason,
            score=float(ruling.passed) if ruling.score is None else ruling.score,
            raw_score=ruling.raw_score,
        )

    def _request(self, question: Question, check: str) -> tuple[list[dict[str, str]], Callable[[str], Ruling]]:
        """The messages to send, and how to read the answer."""
        document = as_text(self._model.redactor.record(question.document))
        messages = [{"role": "system", "content": question.instructions}, {"role": "user", "content": document}]
        return messages, partial(_read, document=document, needs_score=check in self._thresholds)


def _read(answer: str, document: str, needs_score: bool) -> Ruling:
    ruling = read_ruling(answer, document)
    if needs_score and ruling.score is None:
        raise ValueError("it has no score from 0 to 1 to compare with the threshold")
    return ruling
