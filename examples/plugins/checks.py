"""A fixture that makes an order, and a check on what became of it."""

import shop

import gate


@gate.fixture
def order():
    number = next(shop.NUMBERS)
    shop.ORDERS[number] = None
    yield {"order": number}
    del shop.ORDERS[number]


@gate.check
def refund_exists(conversation, order):
    assert shop.ORDERS[order], f"no refund for order {order}"
