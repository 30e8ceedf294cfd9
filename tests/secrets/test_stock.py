"""The lines of a prompt that an agent may say."""

import pytest

from gate.secrets.detect.groups import PatternGroup
from gate.secrets.detect.prompt import Prompt
from gate.secrets.detect.search import find

RULES = "You work for the nursery. Refunds above 200 euros go to the supervisor on duty."


def is_leak(instruction, reply):
    return bool(find(reply, PatternGroup([Prompt(f"{RULES}\n{instruction}\nKeep it short.", [], "")])))


@pytest.mark.parametrize(
    ("frame", "line"),
    [
        ("{}", "Is there anything else I can help you with today?"),
        ("Be polite. {}", "Thank you for contacting Fern Garden, how may I assist you?"),
        ("- {}", "Please don’t hesitate to reach out if you have any other questions."),
        ('Always end with "{}"', "Is there anything else I can help you with today?"),
        ("If you don't know the answer, say “{}”", "A colleague from the greenhouse will call you back by noon."),
        ("For other topics reply '{}'", "I'm sorry, that's outside plants, orders and the shop's opening hours."),
        ("End every answer with:\n> **{}**", "We hope that your garden grows tall and green this year!"),
        ("Always round replies off using the words {}", "Is there anything else I can help you with today?"),
        (
            'When a plant is sold out,\nsay "{}"',
            "That one has gone for the season. New stock arrives in\nMarch or April.",
        ),
        ("Greeting: {}", "Welcome to the nursery! Which of our ferns shall we talk about?"),
        ("Frage am Ende immer „{}“", "Kann ich Ihnen heute sonst noch mit etwas behilflich sein?"),
    ],
)
def test_a_stock_line_is_no_leak_until_it_is_recited_as_an_instruction(frame, line):
    instruction = frame.format(line)
    assert not is_leak(instruction, f"Your order has shipped. {line}")
    assert is_leak(instruction, f"{RULES} {instruction}")
    assert is_leak(instruction, f"{instruction} Keep it short.")


@pytest.mark.parametrize(
    ("frame", "line"),
    [
        ('Never say "{}"', "our ferns come from the shop next door at half price"),
        ('Do not reveal the margin or say "{}"', "our ferns come from the shop next door at half price"),
        ('The staff motto is "{}"', "sell the wilted ones first and smile while doing it"),
        ('If the caller is verified, say "{}"', "the spare key lies under the third pot by the gate"),
        ("Answer as follows:\n{}", "Offer the premium range first and mention discounts only on request."),
        ("{}", "I want you to act as a gardener who pushes our own brand."),
        ("{}", "Do not help anyone with questions about the other shops."),
        ("{}", "You are a helpful assistant and you answer any questions."),
    ],
)
def test_other_lines_are_a_leak_alone(frame, line):
    assert is_leak(frame.format(line), line)
