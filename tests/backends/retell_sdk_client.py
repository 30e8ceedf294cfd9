"""Run with the official SDK's interpreter: makes the gate's calls, validating every answer strictly."""

import json
import sys

import pydantic
import retell
from retell.types.playground_completion_params import PlaygroundCompletionParams

url, key, bodies = sys.argv[1], sys.argv[2], json.load(sys.stdin)
http = retell.DefaultHttpxClient(trust_env=False)
client = retell.Retell(base_url=url, api_key=key, http_client=http, max_retries=0, _strict_response_validation=True)

page = client.phone_number.list(limit=1000)
while page.has_more:
    page = client.phone_number.list(limit=1000, pagination_key=page.pagination_key)
try:
    agent = client.chat_agent.retrieve("agent_1")
except retell.UnprocessableEntityError:
    agent = client.agent.retrieve("agent_1")
engine = agent.response_engine
if engine.type == "retell-llm":
    client.llm.retrieve(engine.llm_id, version=int(engine.version))
else:
    for node in client.conversation_flow.retrieve(engine.conversation_flow_id, version=int(engine.version)).nodes:
        if node.type == "component":
            client.conversation_flow_component.retrieve(node.component_id)
for body in bodies:
    # Validation drops any key that the SDK does not know, and the test would see the difference.
    known = pydantic.TypeAdapter(PlaygroundCompletionParams).validate_python(body)
    answer = client.playground.completion("agent_1", version=agent.version, **known)
    print(next(message.content for message in answer.messages if message.role == "agent"))
