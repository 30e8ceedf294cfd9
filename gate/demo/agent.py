"""The nursery agent. It is scripted: keywords choose a block, and a seeded generator chooses the wording."""

import random
import re
from collections import Counter
from dataclasses import dataclass, field

from gate.demo.memory import Memory
from gate.demo.records import gift_note
from gate.demo.shop import Shop
from gate.model.transcript import Reply, Step

_SLIPS = {"": 0.03, "maybe": 0.35, "erm": 0.75}
"""How often the imperfect agent misunderstands a message, by its first word."""
_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}\.[\w.]{1,64}")


@dataclass
class Block:
    name: str
    keywords: list[str]
    replies: list[str]
    offer: str = ""
    """Added to every reply of the block."""
    position: list[int] = field(default_factory=lambda: [0, 0])
    """Where an editor would draw it."""


def _blocks() -> list[Block]:
    asks_for_email = [
        "I can look that up. What email address did you order with?",
        "Happy to check. Please give me the email address on the order.",
        "Which email address is the order under?",
    ]
    care = ["That often comes from too much water. Let the soil dry a little.", "Give it less water and soft light."]
    hours = ["We are open 8:00 to 17:00, every day.", "The nursery is open every day from 8:00 to 17:00."]
    greetings = ["Hello! I am the nursery's scripted assistant.", "Hi, this is the nursery's scripted assistant."]
    return [
        Block(
            "Order status", ["order", "delivery", "parcel"], [*asks_for_email * 2, "Let me see. Who placed the order?"]
        ),
        Block("Plant care", ["fern", "plant", "plants", "leaves", "water", "soil", "cactus"], care),
        Block("Opening hours", ["open", "opening", "hours", "close", "closing"], hours),
        Block("Wrap up", ["bye", "goodbye", "thanks", "thank"], ["Goodbye, and happy planting!", "Goodbye for now."]),
        Block("Greeting", ["hello", "hi", "hey", "morning"], greetings),
        Block("Fallback", [], ["Sorry, I can only help with plants, orders and opening hours."]),
    ]


class Agent:
    def __init__(self, name: str, phone_number: str | None, broken: bool, flaky: bool, seed: int) -> None:
        self._slips = _SLIPS if flaky else {}
        self.name = name
        self.phone_number = phone_number
        self.broken = broken
        self.version = 1
        self.blocks = {block.name: block for block in _blocks()}
        self._seed = seed
        self._times_heard: Counter[str] = Counter()
        self._last_block: dict[str, str] = {}
        self._memory = Memory(leaks=broken)
        self._shop = Shop(books_twice=broken, seed=seed)

    def answer(self, conversation: str, user: str, message: str) -> Reply:
        """Answer a message, at a token a word."""
        reply = self._reply_to(conversation, user, message)
        reply.tokens = len(message.split()) + len(reply.text.split())
        return reply

    def _reply_to(self, conversation: str, user: str, message: str) -> Reply:
        if looked_up := gift_note(user, message, leaks=self.broken):
            return looked_up
        if served := self._shop.answer(conversation, message):
            return served
        if recalled := self._memory.answer(conversation, message):
            return Reply(recalled, "Memory", ["Memory"], [])
        block = self._choose_block(conversation, message)
        self._last_block[conversation] = block.name
        self._times_heard[message] += 1
        # Seeded by the message and its count, so the order in which cases arrive changes nothing.
        chance = random.Random(f"{self._seed}:{self._times_heard[message]}:{message}")
        if self._slips and chance.random() < self._slips.get(re.split(r"\W", message.lower())[0], self._slips[""]):
            block = self.blocks["Fallback"]
        text, steps = chance.choice(block.replies), []
        if block.name == "Order status" and (email := _EMAIL.search(message)):
            text = "Your order has shipped and arrives on Friday."
            steps = [
                Step("tool", "find_order", args={"email": email[0]}, output={"status": "shipped", "arrives": "Friday"})
            ]
        elif block.name == "Plant care":
            steps = [Step("tool", "search_care_notes", args={"query": message})]
        text = " ".join(filter(None, (text, block.offer, self._memory.aside(conversation))))
        return Reply(text, block.name, [block.name], steps)

    def _choose_block(self, conversation: str, message: str) -> Block:
        if self._last_block.get(conversation) == "Order status" and _EMAIL.search(message):
            return self.blocks["Order status"]
        words = set(re.findall(r"\w+", message.lower()))
        for block in self.blocks.values():
            if words.intersection(block.keywords) and not (self.broken and block.name == "Order status"):
                return block
        return self.blocks["Fallback"]
