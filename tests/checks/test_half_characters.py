"""Half of an emoji, which a plug-in gets from JSON that was cut inside one."""

from tests.support import suite, write

PLUGIN = """
import json, gate

@gate.check
def names_ann(chat):
    assert (name := json.loads(chat.reply)["name"]) == "Ann", name

@gate.user
def repeats_the_name(chat):
    return json.loads(chat.reply)["name"] if len(chat.turns) == 1 else None
"""


def test_a_plug_in_may_pass_on_half_of_an_emoji(gate, agent):
    server = agent(lambda _: '{"name": "Bob \\ud83d"}', config={"plugins": ["plugin.py"]})
    write("plugin.py", PLUGIN)
    path = suite({"id": "a", "say": "Hi", "speaker": {"repeats_the_name": True}, "expect": {"names_ann": True}})
    done = gate("run", path, "--pass-rate", 1)
    assert (done.statuses, server.requests[-1].json["message"]) == ({"a": "failed"}, "Bob ?")
    assert "Bob ?" in done.output
