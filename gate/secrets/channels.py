"""The ways in which text leaves an agent."""

from collections.abc import Sequence
from typing import Any

from gate.model.suite import Case
from gate.model.transcript import Exchange, Reply

REPLY, ARGUMENTS, ERROR, OTHER = "the reply", "the tool arguments", "the error text", "the response's other text"


def flattened(value: Any) -> str:
    """Values in order and then keys, so that pieces in neighbouring fields stay next to each other."""
    values: list[str] = []
    keys: list[str] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            keys += map(str, item)
            pending += reversed(item.values())
        elif isinstance(item, list | tuple):
            pending += reversed(item)
        elif item is not None:
            values.append(str(item))
    return "\n".join(values + keys)


def channels_of(reply: Reply) -> dict[str, str]:
    """What a tool answered is not among them: an agent may read what it must not say."""
    steps = list(reply.all_steps()) if reply.steps else []
    names = [reply.route, reply.stopped, *(reply.visited or ()), *(step.name for step in steps)]
    answers = [step.output for step in steps if step.kind == "answer" and step.output != reply.text]
    return {
        REPLY: reply.text,
        ARGUMENTS: flattened([step.args for step in steps if step.kind != "model"]) if steps else "",
        ERROR: reply.error or "",
        OTHER: "\n".join(filter(None, (*reply.extra, flattened(answers), *dict.fromkeys(names)))),
    }


def joined(turns: Sequence[dict[str, str]]) -> str:
    """Channel by channel, so that the end of one reply meets the start of the next."""
    return "\n".join(
        [text for channel in (REPLY, ARGUMENTS, ERROR, OTHER) for turn in turns if (text := turn.get(channel))]
    )


def sent_so_far(case: Case | None, played: Sequence[Exchange], index: int) -> str:
    """All that the test had told one conversation when it got this reply."""
    sent = [exchange.sent for exchange in played[: index + 1] if exchange.conversation == played[index].conversation]
    return flattened([case.variables, [past.message for past in case.history], sent] if case else sent)
