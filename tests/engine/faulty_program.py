"""An agent that echoes, as a function and as a program, and breaks in the share FAULT_RATE of its turns."""

import json
import os
import random
import sys
import time

_CHANCES = {}


def _answer(message, faults):
    seed = os.environ["FAULT_SEED"]
    chance = _CHANCES.setdefault(seed, random.Random(seed))
    text = "Echo: " + message.replace("the code", os.environ["SHOP_SECRET"])
    return text, chance.choice(faults) if chance.random() < float(os.environ["FAULT_RATE"]) else None


def reply(message, conversation):
    text, fault = _answer(message, ["raise", "exit", "stall", "none", "object", "error", "breaks off"])

    def pieces():
        yield text[:7]
        raise ConnectionError(text)

    if fault in ("raise", "exit"):
        raise RuntimeError(text) if fault == "raise" else SystemExit(0)
    if fault == "stall":
        time.sleep(0.5)
    return {"none": None, "object": object(), "error": {"error": text}, "breaks off": pieces()}.get(fault, text)


if __name__ == "__main__":
    for turn in map(json.loads, sys.stdin):
        # Each start of the program meets other faults.
        os.environ["FAULT_SEED"] += turn["message"] + str(len(os.listdir("starts")))
        open(f"starts/{os.getpid()}", "w").close()
        text, fault = _answer(turn["message"], ["crash", "quit", "stall", "cut", "noise", "other id", "silent"])
        line = json.dumps({"id": "other" if fault == "other id" else turn["id"], "reply": text})
        if fault == "stall":
            time.sleep(5)
        if fault in ("crash", "quit", "cut"):
            print(line[:-8] * (fault == "cut"), end="", flush=True)
            sys.exit(text if fault == "crash" else 0)
        print({"noise": text, "silent": ""}.get(fault, line), flush=True)
