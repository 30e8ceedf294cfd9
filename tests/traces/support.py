"""Writing spans and exporting them to the gate."""

import http.client
import itertools
import json
import os
from contextlib import closing

AGENT = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
MODEL = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 20}
JSON = {"content-type": "application/json"}
_clock = itertools.count(1)


def tool(name, args=None, **more):
    shown = {} if args is None else {"gen_ai.tool.call.arguments": json.dumps(args)}
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, **shown, **more}


def span(attributes, *children, name="work", **fields):
    return name, attributes, children, fields


def key_values(attributes):
    return [
        {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]


def spans_of(traceparent, *trees):
    """The spans in OTLP's JSON, in the order in which they end."""
    _, trace, root, _ = traceparent.split("-")

    def walk(tree, parent):
        name, attributes, children, fields = tree
        own, start = os.urandom(8).hex().upper(), next(_clock)
        for child in children:
            yield from walk(child, own)
        ids = {"traceId": trace, "spanId": own, "parentSpanId": parent}
        times = {"startTimeUnixNano": str(start), "endTimeUnixNano": next(_clock)}
        yield {**ids, **times, "name": name, "attributes": key_values(attributes), "novel": 1, **fields}

    return [each for tree in trees for each in walk(tree, root)]


def as_json(spans):
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).encode()


def post(port, body, headers=JSON, path="/v1/traces"):
    """The receiver's status. A body that is an iterator is sent in chunks."""
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("POST", path, body, headers)
        return connection.getresponse().status


def export(port, spans):
    assert post(port, as_json(spans)) == 200


def case(id="one", say="Hello", **checks):
    return {"id": id, "turns": [{"say": say, **checks}]}


def first_trial(outcome, id="one"):
    return outcome.cases[id]["attempts"][0]


def first_reply(outcome):
    return first_trial(outcome)["exchanges"][0]["reply"]
