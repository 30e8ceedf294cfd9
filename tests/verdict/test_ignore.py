import datetime

from hypothesis import given, settings
from hypothesis import strategies as st

from gate.config.settings import IgnoreRule
from gate.model.result import CaseResult, CheckResult
from gate.verdict.ignore import RulesInForce, covers

NAMES = st.text("a1[]!", min_size=1, max_size=4)
GLOBS = st.text("a1*?[]!", min_size=1, max_size=4)


@settings(max_examples=200)
@given(st.lists(st.tuples(GLOBS, GLOBS | st.none(), GLOBS | st.none()), max_size=20), st.lists(NAMES, min_size=5))
def test_filing_the_rules_loses_none_that_covers_a_check(globs, names):
    rules = [IgnoreRule(*glob[n % 3 :], *glob[: n % 3]) for n, glob in enumerate(globs)]
    case = CaseResult.unjudged(names[0], names[1], title=names[2])
    check = CheckResult(names[3], "failed", aliases=(names[4],))
    found = RulesInForce(rules, datetime.date.min).covering(case, check)
    assert sorted(found) == [position for position, rule in enumerate(rules) if covers(rule, case, check)]


def test_each_of_many_rules_that_are_much_alike_covers_its_own_case():
    globs = ("test_order[{}]", "*order[[]{}]*", "test_?rder?{}]", "*[[]{}[]]")
    rules = [IgnoreRule(check="cont*", case=globs[n % 4].format(n)) for n in range(200)]
    in_force, check = RulesInForce(rules, datetime.date.min), CheckResult("contains", "failed")
    found = [in_force.covering(CaseResult.unjudged("Shop", f"test_order[{n}]"), check) for n in range(201)]
    assert found == [*([n] for n in range(200)), []]
