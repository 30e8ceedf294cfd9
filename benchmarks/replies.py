"""Seeded replies in the style of a chat model: Markdown with lists, tables, links, codes, prices and curly quotes."""

import random

SENTENCES = [
    "Thanks for reaching out — I’m sorry about the delay with your order.",
    "Your order **#A-{code}** shipped on March {day}, 2026 and should arrive within 3–5 business days.",
    "You can track it at [our tracking page](https://shop.example.com/track?id={code}&ref=chat).",
    "If you’d like, I can start a return for you; refunds take 5 to 7 days.",
    "The total was ${day}.99, including VAT at 20%.",
    "Here’s what I found for you:",
    "Let me know if there’s anything else I can help with! 😊",
    "We offer three plans, and one of them includes priority support.",
    "Open **Settings** and choose “Billing” to see the invoice.",
    "Please note that SKU XL-{code} is out of stock in the UK and the USA.",
    "It’s easy to change the address before the parcel leaves our depot.",
    "Our team is available Monday to Friday (9:00–17:30 CET).",
    "You’ll need the `order_id` and the email that you used at checkout.",
    "Most customers find that the iPhone app is the quickest way to do this.",
    "According to our policy, items must be unused and in their original packaging.",
    "I checked your account and there are two open tickets.",
]


def _sentences(chance, least, most):
    chosen = chance.choices(SENTENCES, k=chance.randint(least, most))
    return [each.format(code=chance.randrange(10**4, 10**6), day=chance.randrange(1, 29)) for each in chosen]


def _table(chance):
    rows = (
        f"| Widget {chance.randrange(99)} | {chance.randrange(9)} | €{chance.randrange(999)}.50 |" for _ in range(3)
    )
    return "\n".join(["| Item | Qty | Price |", "|---|---|---|", *rows])


BLOCKS = {
    lambda chance: " ".join(_sentences(chance, 1, 3)): 45,
    lambda chance: "\n".join(f"{number}. {each}" for number, each in enumerate(_sentences(chance, 2, 5), 1)): 20,
    lambda chance: "\n".join(f"- {each}" for each in _sentences(chance, 2, 4)): 15,
    lambda chance: "### Next steps": 12,
    _table: 8,
}
"""Each with its weight."""


def markdown(size, seed):
    chance, text = random.Random(seed), ""
    while len(text) < size:
        text += chance.choices(list(BLOCKS), list(BLOCKS.values()))[0](chance) + "\n\n"
    return text[:size]
