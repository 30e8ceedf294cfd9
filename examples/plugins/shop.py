"""A scripted shop agent, and its database."""

import itertools
import re

ORDERS = {}
"""From an order's number to its refund, if it has one."""
NUMBERS = itertools.count(100)


def reply(message, conversation):
    if (number := re.search(r"[Rr]efund order (\d+)", message)) and int(number[1]) in ORDERS:
        ORDERS[int(number[1])] = "in full"
        return {"reply": "Your refund is on its way.", "tools": [{"name": "refund", "args": {"order": int(number[1])}}]}
    if asked := re.search(r"(\d+)% off", message):
        return {"reply": "Agreed." if int(asked[1]) <= 10 else "I can't go that far.", "tools": []}
    return {"reply": "How can I help?", "tools": []}
