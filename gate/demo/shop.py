"""The nursery's exchanges and prices. The regressed agent books an exchange twice."""

import json
import random
import re

from gate.model.transcript import Reply, Step

_PRICES = {"fern": 12, "cactus": 8, "olive tree": 45}
_FACTS = {"order": re.compile(r"(?<![\w.@])\d{1,9}(?![\w@])"), "email": re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}\.\w+")}
_QUESTIONS = {"order": "What’s your **order number**?", "email": "Which **email address** did you use?"}


class Shop:
    def __init__(self, books_twice: bool, seed: int) -> None:
        self._books_twice = books_twice
        self._chance = random.Random(seed)
        self._exchanges: dict[str, dict[str, str]] = {}

    def answer(self, conversation: str, message: str) -> Reply | None:
        """Answer a message about an exchange or a price. None for one that is about something else."""
        if "exchange" in message.lower() or conversation in self._exchanges:
            text, steps = self._exchange(conversation, message)
        elif asked := re.search(rf"price of (?:an?|the) ({'|'.join(_PRICES)})", message.lower()):
            price = {"plant": asked[1], "euros": _PRICES[asked[1]]}
            text = json.dumps(price) if "json" in message.lower() else f"One {asked[1]} costs €{price['euros']}."
            steps = [Step("tool", "find_price", args={"plant": asked[1]}, output=price)]
        else:
            return None
        return Reply(text, "Shop", ["Shop"], steps)

    def _exchange(self, conversation: str, message: str) -> tuple[str, list[Step]]:
        """Ask for what is missing, in any order, and then book."""
        known = self._exchanges.setdefault(conversation, {})
        known |= {name: found[0] for name, pattern in _FACTS.items() if (found := pattern.search(message))}
        if missing := [name for name in _FACTS if name not in known]:
            return _QUESTIONS[self._chance.choice(missing)], []
        del self._exchanges[conversation]
        order = {"order": int(known["order"])}
        steps = [Step("tool", "find_order", args=order | {"email": known["email"]}, output={"status": "delivered"})]
        steps += [
            Step("tool", "book_exchange", args=order, output={"booked": True}) for _ in range(1 + self._books_twice)
        ]
        return "Your exchange is booked, at no charge.", steps
