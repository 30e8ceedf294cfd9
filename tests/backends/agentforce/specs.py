"""Small specs for the stand-in org's agent."""

from tests.support import write

ORDER = {"utterance": "Where's my order?", "expectedTopic": "orders", "expectedActions": ["find_order"]}
HELLO = {"utterance": "Hello <there> & welcome", "expectedTopic": "small_talk"}
WRONG = {"utterance": "I want a refund", "expectedTopic": "refunds"}
HISTORY = [{"role": "user", "message": "Hi"}, {"role": "agent", "message": "Hello", "topic": "small_talk"}]
JOB = "4KB000000000001AAA"


def spec(*cases, path="spec.yaml", **top):
    header = {"name": "Shop Tests", "subjectType": "AGENT", "subjectName": "Shop"}
    return str(write(path, {**header, **top, "testCases": list(cases)}))


def studio_spec(*cases, **top):
    return spec(*cases, **{"name": "Shop_Tests", **top})


def scored(*utterances, **scorers):
    listed = [{"name": name, "expected": expected} for name, expected in scorers.items()]
    return {"inputs": [{"utterance": utterance} for utterance in utterances], "scorers": listed}


def custom(operator, path, expected, name="string_comparison"):
    values = {"operator": operator, "actual": f"$.generatedData.{path}", "expected": expected}
    parameters = [{"name": key, "value": value, "isReference": key == "actual"} for key, value in values.items()]
    return {"label": f"{path} {operator}", "name": name, "parameters": parameters}


def allow(*granted, name="Shop"):
    write("gate.allow.json", {"agents": {name: {"granted": list(granted)}}})


def check(outcome, case, name):
    return next(check for check in outcome.cases[case]["checks"] if check["name"] == name)
