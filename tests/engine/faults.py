"""Seeded faults on the way from a loopback server to the gate."""

import json
import socket
import struct

from tests.support import HANG_UP, Answer

OVERSIZED = b'{"text": "' + b"a" * 11 * 2**20 + b'"}'
_OF_ANY_BODY = ["reset", "stall", "drip", "cut", "cut chunk", "429", "5xx", "echo", "html", "empty"]
_ENDS_EARLY = ["cut unframed", "ends early", "ends at an event", "error event"]
"""HTTP sees nothing wrong with these. Only a protocol with a last event can."""


class Network:
    """Spoils the share `rate` of the answers that pass through it."""

    def __init__(self, serve, chance, rate):
        self._serve, self.chance, self.rate = serve, chance, rate

    def strikes(self):
        return self.chance.random() < self.rate

    def serve(self, handle, only=lambda request: True, marks_its_end=True):
        faults = (_OF_ANY_BODY + _ENDS_EARLY * 2 * marks_its_end) * 3 + ["big"]

        def spoiling(request):
            answer = handle(request)
            if not (only(request) and self.strikes()):
                return answer
            answer = answer if isinstance(answer, Answer) else Answer(answer)
            body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
            return self._spoil(self.chance.choice(faults), request, body, answer.headers, server.closing)

        server = self._serve(spoiling)
        return server

    def _spoil(self, fault, request, body, headers, closing):
        connection, part = request.connection, body[: self.chance.randrange(len(body))]
        head = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\n" % headers.get("content-type", "application/json").encode()
        whole_events = b"".join(event + b"\n\n" for event in part.split(b"\n\n")[:-1])
        match fault:
            case "reset":
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                connection.close()
            case "stall":
                connection.sendall(self.chance.choice([b"", head + b"\r\n" + part]))
                # The policy gives its own questions a minute.
                closing.wait(1 if request.method == "GET" else 30)
            case "drip":
                connection.sendall(head + b"\r\n")
                for byte in body:
                    connection.sendall(bytes([byte]))
                    closing.wait(0.01)
            case "cut":
                connection.sendall(head + b"Content-Length: %d\r\n\r\n" % len(body) + part)
            case "cut chunk":
                chunk = b"%x\r\n%b\r\n" % (len(whole_events), whole_events) if whole_events else b""
                connection.sendall(head + b"Transfer-Encoding: chunked\r\n\r\n" + chunk)
            case "cut unframed":
                connection.sendall(head + b"\r\n" + part)
            case _:
                page, again = "<html><body>Sign in to continue</body></html>", {"Retry-After": 0.001}
                return {
                    "ends early": Answer(part, headers=headers),
                    "ends at an event": Answer(whole_events, headers=headers),
                    "error event": Answer(whole_events + b"event: error\ndata: lost\n\ndata: [DONE]\n\n", 200, headers),
                    "429": Answer("slow down", 429, again),
                    "5xx": Answer(body, self.chance.choice([500, 502, 503]), again | headers),
                    "echo": Answer({"error": request.headers}, self.chance.choice([400, 401, 500]), again),
                    "html": Answer(page, headers={"content-type": "text/html"}),
                    "empty": Answer(b""),
                    "big": Answer(OVERSIZED),
                }[fault]
        return HANG_UP
