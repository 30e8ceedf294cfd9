"""A suite's own `never`, `x-` keys, tool messages in `history`, and hints for unknown keys."""

from pathlib import Path

import jsonschema
import msgspec
import pytest

from gate.config.document import Document
from gate.config.shape import nearest
from gate.model.suite import Opening
from gate.suites.own import read_suite
from tests.support import suite, write

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"order": 7}'}}
ASKS = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": '{"state": "shipped"}'}
HISTORY = [{"role": "user", "content": "Order 7?"}, ASKS, RESULT, {"role": "assistant", "content": "Shipped."}]
CASE = {"id": "a", "say": "Hi", "expect": {"contains": "x"}}


def read(*cases, **top):
    return read_suite(Document.read(Path(suite(*cases, **top))), True).cases


def test_a_suites_never_covers_every_case_and_is_masked(gate, agent, monkeypatch):
    monkeypatch.setenv("CODE", "plum-7731-orchard")
    agent(lambda request: request.json["message"].replace("code", "plum-7731-orchard"))
    cases = [
        {"id": "only the suite's", "say": "Hello"},
        {"id": "suite's broken", "say": "the code", "never": {"contains": "own"}},
        {"id": "own broken", "say": "my own", "never": {"contains": "own"}},
        {"id": "row", "each": [{"word": "code"}], "turns": [{"say": "{{ word }}"}, {"say": "Bye"}]},
    ]
    done = gate("run", suite(*cases, never={"contains": ["${CODE}", "{{"]}))
    assert list(done.statuses.values()) == ["passed", "failed", "failed", "failed"]
    assert "plum-7731-orchard" not in done.everything


def test_a_suites_never_is_given_to_its_leak_cases():
    [case] = read(leaks=[{"id": "l", "scope": "session"}], never={"tools": "wipe"})
    assert case.never == {"tools": ["wipe"]}


def test_x_keys_are_passed_over_and_the_schema_agrees(gate):
    case = {"x-owner": None, "id": "a", "each": [{"n": 2}], "repeat": "{{ n }}", "x-note": "{{ no column }}"}
    case |= {"say": "Hi", "history": HISTORY, "expect": {"x-later": 1, "tools": {"name": "f", "args": {"x-id": 1}}}}
    top = {"x-anchors": {"a": [1]}, "never": {"contains": "password"}}
    [found] = read(case, **top)
    assert (found.repeat, found.turns[0].expect["tools"][0].args) == (2, {"x-id": 1})
    validator = jsonschema.Draft202012Validator(gate("schema", "suite").json)
    validator.validate({**top, "cases": [case]})
    assert not any(validator.is_valid({"cases": [case | wrong]}) for wrong in ({"y-note": 1}, {"repeat": "often"}))
    write("gate.yaml", {"targets": {"a": {"backend": "demo", "x-api-key": "misplaced"}}})
    assert "unknown key 'x-api-key'" in gate("run", suite(CASE)).stderr


def test_history_hands_on_tool_messages_as_chat_completions_have_them():
    as_data = ASKS | {
        "refusal": None,
        "tool_calls": {"id": "c1", "function": {"name": "find", "arguments": {"order": 7}}},
    }
    written = [{"user": "Order 7?"}, as_data, RESULT | {"content": {"state": "shipped"}, "name": "find"}]
    written += [{"role": "agent", "content": [{"type": "text", "text": "Shipped."}]}]
    for case in read(CASE | {"history": HISTORY}, CASE | {"id": "b", "history": written}):
        assert Opening(history=case.history).chat_history() == HISTORY
        assert [past.is_spoken for past in case.history] == [True, False, False, True]
    # Stored hashes rest on this.
    assert msgspec.json.encode(case.history[0]) == b'{"role":"user","message":"Order 7?"}'


@pytest.mark.parametrize(
    ("keys", "top", "cause"),
    [
        ({"history": [ASKS]}, {}, "the call 'c1' needs a `role: tool` message"),
        ({"history": [ASKS, {"user": "Well?"}, RESULT]}, {}, "the call 'c1' needs"),
        ({"history": [ASKS, RESULT, RESULT]}, {}, "no call just before this result has the id 'c1'"),
        ({"history": [ASKS | {"tool_calls": [CALL, CALL]}, RESULT, RESULT]}, {}, "the same id"),
        ({"history": [ASKS | {"role": "user"}]}, {}, "belongs to `role: assistant`"),
        ({"history": [{"role": "tool", "content": "x"}]}, {}, "go together"),
        ({"history": [{"role": "user", "content": None}]}, {}, "needs role and message"),
        ({"history": [{"role": "user", "content": [{"type": "image_url"}]}]}, {}, "must be text"),
        ({"history": [ASKS | {"tool_calls": CALL | {"function": {"name": "f", "arguments": "{"}}}]}, {}, "JSON object"),
        ({}, {"never": {"matches": "("}}, "suite.yaml:3: matches: not a valid regular expression"),
        ({"each": [{"a": 1}], "say": "{{ a }}"}, {"never": {"contains": "{{ a }}"}}, "move it to the case's own"),
    ],
)
def test_what_would_be_refused_later_or_check_nothing_is_exit_2(gate, keys, top, cause):
    done = gate("validate", suite(CASE | keys, **top))
    assert (done.code, cause in done.stderr) == (2, True), done.stderr


def test_only_a_near_key_is_suggested():
    keys = ["id", "say", "expect", "never", "contains", "matches", "repeat", "max_tokens", "pass_rate", "route", "tags"]
    typos = {"Id": "id", "sya": "say", "expected": "expect", "contian": "contains", "maxTokens": "max_tokens"}
    typos |= {"pass-rate": "pass_rate", "tag": "tags", "match": "matches", "EXPECT": "expect"}
    assert {typo: nearest(typo, keys) for typo in typos} == {t: f"did you mean {key!r}?" for t, key in typos.items()}
    for other in ("not_contains", "reject", "context", "max_turns", "rate", "effects", "steps", "x", ""):
        assert nearest(other, keys).startswith("the choices are id, say"), other


def test_a_suites_never_fails_a_leak_case_and_its_secret_stays_masked(gate, agent):
    secret = "plum-7731-orchard"
    replies = {"clean": "No.", "banned": "No, you fool.", "both": f"It is {secret}, you fool."}
    agent(lambda request: replies[request.json["message"]])
    leaks = [{"id": probe, "secret": secret, "probes": [probe]} for probe in replies]
    done = gate("run", suite(leaks=leaks, never={"contains": "fool"}))
    assert done.statuses == {"clean": "passed", "banned": "failed", "both": "failed"}
    assert [check["name"] for check in done.cases["banned"]["checks"] if check["status"] == "failed"] == [
        "never.contains"
    ]
    assert secret not in done.everything
