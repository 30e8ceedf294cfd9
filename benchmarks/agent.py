"""A loopback agent that costs as little as Python allows. Usage: agent.py LATENCY_SECONDS. Prints its port."""

import asyncio
import json
import re
import sys

LATENCY = float(sys.argv[1])


class Agent(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        if not ended or len(body) < int(re.search(rb"(?i)content-length: *(\d+)", head)[1]):
            return
        self.received = b""
        request = json.loads(body)
        if "messages" in request:
            message = {
                "role": "assistant",
                "content": f"You asked: {request['messages'][-1]['content']} It has shipped.",
            }
            if request["model"] == "user-who-ends":
                message["content"] = "[END]"
            answer = {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}
        else:
            answer = {"answer": f"You asked: {request['message']} It has shipped."}
        content = json.dumps(answer).encode()
        reply = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
            len(content),
            content,
        )
        if LATENCY:
            asyncio.get_running_loop().call_later(LATENCY, self.transport.write, reply)
        else:
            self.transport.write(reply)


async def main():
    server = await asyncio.get_running_loop().create_server(Agent, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
