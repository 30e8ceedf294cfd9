import os


def reply(message, conversation):
    if os.environ.get("SHOP") == "down" and message != "c0":
        raise ConnectionError("down")
    return "no" if (os.environ.get("SHOP"), message) == ("worse", "c0") else "yes"
