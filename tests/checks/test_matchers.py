"""The `$` matchers."""

import pytest

from tests.checks.scripted import call, case, echoing, reply, saying
from tests.support import suite, write

ROWS = [
    # The value, what is wanted, whether `expect` passes, whether `never` is broken.
    ("It was **Damaged** in transit", {"$contains": "damaged in"}, True, True),
    ("ineligible", {"$contains": "eligible"}, False, True),
    ("Paid $19.90 to 007", {"$contains": 19.9}, True, True),
    ("Order 1234", {"$contains": 123}, False, True),
    (["a", "admin"], {"$contains": "admin"}, True, True),
    (["admin_readonly"], {"$contains": "admin"}, False, True),
    ([{"sku": 1, "n": 2}], {"$contains": {"n": {"$min": 2}}}, True, True),
    (None, {"$contains": "null"}, False, False),
    ("ORD-12", {"$matches": r"^ORD-\d+$"}, True, True),
    ("xORD-12", {"$matches": r"^ORD-\d+$"}, False, False),
    (120, {"$matches": 12}, True, True),
    ("b", {"$one_of": ["a", "b"]}, True, True),
    ("B", {"$one_of": ["a", "b"]}, False, True),
    (True, {"$one_of": [1]}, False, False),
    (5, {"$min": 5, "$max": 5}, True, True),
    (5.01, {"$min": 1, "$max": 5}, False, False),
    (0, {"$min": 1}, False, False),
    (True, {"$min": 1}, False, False),
    ("$1,500.00", {"$min": 1000}, False, True),
    ("1,500", {"$max": 10}, False, False),
    ([1, 900], {"$min": 100}, False, True),
    ({"rows": [{"n": 3}]}, {"rows": [{"n": {"$max": 3}}]}, True, True),
    ('{"n": 3}', {"n": {"$max": 3}}, False, True),
    ({}, {"n": {"$max": 3}}, False, False),
    ({"$gt": 5}, {"$$gt": 5}, True, True),
    ({"$type": "x", "n": 1}, {"$type": "x", "n": 1}, True, True),
]


def test_what_each_accepts(gate, agent):
    echoing(agent)
    cases, statuses = [], {}
    for number, (value, wanted, passes, is_broken) in enumerate(ROWS):
        answer, item = reply(call("t", v=value)), [{"name": "t", "args": {"v": wanted}}]
        cases += [case(f"{key}-{number}", answer, **{key: {"tools": item}}) for key in ("expect", "never")]
        statuses[f"expect-{number}"] = "passed" if passes else "failed"
        statuses[f"never-{number}"] = "failed" if is_broken else "passed"
    deep = reply(call("t", v="[" * 500 + "1" + "]" * 500))
    cases.append(case("deep", deep, never={"tools": [{"name": "t", "args": {"v": {"$min": 1}}}]}))
    found = gate("run", suite(*cases), "--pass-rate", 1).statuses
    assert found.pop("deep") != "passed"
    assert found == statuses


@pytest.mark.parametrize(
    ("matcher", "said"),
    [
        ({"$contain": "x"}, "did you mean '$contains'"),
        ({"$gt": 1}, "written $$gt"),
        ({"$Min": 1, "a": 2}, "unknown matcher '$Min'"),
        ({"$min": 1, "max": 2}, "'max' cannot be beside it"),
        ({"$min": "5"}, '$min needs a number, not "5"'),
        ({"$max": True}, "$max needs a number"),
        ({"$min": 2, "$max": 1}, "above $max"),
        ({"$one_of": "a"}, "needs a list"),
        ({"$one_of": []}, "needs a list"),
        ({"$one_of": [{"$mx": 1}]}, "unknown matcher"),
        ({"$contains": ""}, "$contains needs"),
        ({"$contains": None}, "$contains needs"),
        ({"$matches": "("}, "not a valid regular expression"),
        ({"$matches": "\bword"}, "single quotes"),
    ],
)
def test_a_wrong_one_is_refused_wherever_it_stands(gate, matcher, said):
    item = [{"name": "t", "args": {"v": [matcher]}}]
    places = [
        *({"expect": {key: item}} for key in ("tools", "held", "order")),
        {"expect": {"tools": [{"name": "t", "result": matcher}]}},
        {"never": {"tools": item}},
        {"overall": {"effects": item}},
        {"overall": {"json": matcher}},
    ]
    files = [suite({"id": n, "say": "Hi", **checks}, path=f"{n}.yaml") for n, checks in enumerate(places)]
    outcome = gate("validate", *files)
    assert outcome.code == 2
    assert all(any(f"{file}:" in line and said in line for line in outcome.output.splitlines()) for file in files)


def test_a_fixture_fills_them_in(gate, agent):
    write("mine.py", "import gate\n@gate.fixture\ndef limits():\n    return {'n': 5, 'id': '^A', 'ns': [5]}\n")
    server = echoing(agent, config={"plugins": ["mine.py"]})
    args = {"n": {"$min": "{{ n }}", "$one_of": "{{ ns }}"}, "id": {"$matches": "{{ id }}"}}
    checks = {"tools": [{"name": "t", "args": args}], "schema": {"maximum": "{{ n }}"}}
    cases = [{"id": n, "say": saying(reply(call("t", n=n, id="A1"), text="5")), "overall": checks} for n in (4, 5)]
    unfilled = gate("run", suite(*cases))
    assert (unfilled.code, server.requests) == (2, [])
    assert gate("run", suite(*cases, fixtures=["limits"]), "--pass-rate", 1).statuses == {"4": "failed", "5": "passed"}
