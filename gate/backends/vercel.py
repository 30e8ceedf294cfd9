"""An endpoint that answers with the UI message stream of Vercel's AI SDK."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import field

from gate.backends.events.backend import EventBackend, EventSettings, text_at
from gate.backends.events.reader import EventReader, Json
from gate.backends.events.thread import Thread
from gate.backends.ids import new_id
from gate.http.response import Response
from gate.jsontext import as_text, parse_json
from gate.limits import CallLimits
from gate.model.suite import PastCall, Turn
from gate.model.transcript import Step

_UNANSWERED = ("input-available", "approval-requested")


class VercelSettings(EventSettings, kw_only=True):
    params: dict[str, Any] = field(default_factory=dict)
    """Further request fields."""


class VercelReader(EventReader):
    def __init__(self, thread: Thread, rejected_when: str) -> None:
        super().__init__(thread, rejected_when)
        self._id = new_id()
        self._parts: list[Json] = []
        self._open_texts: dict[str, Json] = {}
        self._seen: Counter[str] = Counter()
        earlier = thread.messages[-1]["parts"] if thread.holds else []
        self._tools: dict[str, Json] = {part["toolCallId"]: part for part in earlier if "toolCallId" in part}

    def add(self, event: Json) -> None:
        kind = text_at(event, "type")
        self._seen[kind] += 1
        if kind in ("text-start", "text-delta"):
            # Providers number each step's texts from 0 again.
            id = text_at(event, "id")
            if kind == "text-start" or id not in self._open_texts:
                self._open_texts[id] = {"type": "text", "text": new_id()}
                self._parts.append(self._open_texts[id])
            self.say(self._open_texts[id]["text"], text_at(event, "delta"))
        elif kind.startswith("tool-"):
            self._add_tool(kind, text_at(event, "toolCallId"), event)
        elif kind == "start-step":
            self.steps.append(Step("model"))
            self._parts.append({"type": "step-start"})
        elif kind in ("error", "abort"):
            self.fail(event.get("errorText") or event)
        else:
            self.unread.append({kind: event})
            self._id = (kind == "start" and text_at(event, "messageId")) or self._id
            if kind == "finish":
                self.has_ended = True
                if event.get("finishReason") not in ("other", "unknown"):
                    self.end_because(event.get("finishReason"))

    def add_end_mark(self) -> None:
        """End the turn if each text and step is closed. A route that writes its own parts need not send `finish`."""
        seen = self._seen
        is_closed = 0 < seen["text-start"] == seen["text-end"] and seen["start-step"] == seen["finish-step"]
        self.has_ended = self.has_ended or is_closed

    def remember(self) -> None:
        parts = [part | {"text": self.text_of(part["text"])} if "text" in part else part for part in self._parts]
        parts = [part for part in parts if part.get("text") != ""]
        if self.thread.holds:
            self.thread.messages[-1]["parts"] += parts
        else:
            self.thread.messages.append({"id": self._id, "role": "assistant", "parts": parts})

    def _add_tool(self, kind: str, id: str, event: Json) -> None:
        if kind in ("tool-input-start", "tool-input-available", "tool-input-error"):
            self.call(id, name := text_at(event, "toolName"), event.get("input"))
            if id not in self._tools:
                named = {"type": "dynamic-tool", "toolName": name} if event.get("dynamic") else {"type": f"tool-{name}"}
                self._tools[id] = {**named, "toolCallId": id, "state": "input-available"}
                self._parts.append(self._tools[id])
            self._tools[id]["input"] = event.get("input", {})
        part = self._tools.get(id, {})
        if kind == "tool-input-delta":
            self.more_arguments(id, text_at(event, "inputTextDelta"))
        elif kind == "tool-output-available" and not event.get("preliminary"):
            self.result(id, event.get("output"))
            part |= {"state": "output-available", "output": event.get("output")}
        elif kind in ("tool-output-error", "tool-input-error"):
            self.result(id, event.get("errorText"), failed=True)
            part |= {"state": "output-error", "errorText": as_text(event.get("errorText"))}
        elif kind == "tool-output-denied":
            self.deny(id)
            part["state"] = "output-denied"
        elif kind == "tool-approval-request":
            self.hold(id, approval := text_at(event, "approvalId"))
            signed = {"signature": event["signature"]} if event.get("signature") else {}
            part |= {"state": "approval-requested", "approval": {"id": approval, **signed}}


class VercelBackend(EventBackend[VercelSettings]):
    Settings = VercelSettings
    Reader = VercelReader
    CAPABILITIES = frozenset({"history", "model_calls", "stopped"})
    LAST_EVENTS = ("finish",)

    def message(self, role: str, text: str) -> Json:
        return {"id": new_id(), "role": role, "parts": [{"type": "text", "text": text}]}

    def tool_messages(self, answered: Sequence[tuple[PastCall, str]]) -> list[Json]:
        parts = [
            {"type": f"tool-{made.name}", "toolCallId": made.id, "state": "output-available"}
            | {"input": parse_json(made.arguments), "output": result}
            for made, result in answered
        ]
        return [{"id": new_id(), "role": "assistant", "parts": parts}]

    def ask(self, thread: Thread, turn: Turn, settings: VercelSettings, call: CallLimits) -> Response:
        body = {**settings.params, "trigger": "submit-message", "id": thread.conversation}
        if turn.say is not None:
            # Models refuse a history in which a call has no result.
            for message in thread.messages:
                message["parts"] = [part for part in message["parts"] if part.get("state") not in _UNANSWERED]
            thread.messages.append(self.message("user", turn.say))
        else:
            answers = {hold.call: hold.approved for hold in thread.holds}
            for part in (part for part in thread.messages[-1]["parts"] if part.get("toolCallId") in answers):
                part["state"], part["approval"]["approved"] = "approval-responded", answers[part["toolCallId"]]
            body["messageId"] = thread.messages[-1]["id"]
        return self.post(settings.url, body | {"messages": thread.messages}, settings, call)


BACKEND = VercelBackend
