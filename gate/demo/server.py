"""The sandbox's HTTP server. Each module under `services` adds its routes."""

import pkgutil
import re
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from importlib import import_module
from typing import Any
from urllib.parse import unquote

import msgspec

from gate.demo import services
from gate.demo.state import Rejected, Routes, SandboxState

_REQUEST_LIMIT = 32 * 2**20


class Sandbox(SandboxState):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.requests: list[str] = []
        """`METHOD /path` of everything received."""
        self.on_request: Callable[[str], None] = self.requests.append
        self._lock = threading.Lock()
        self._routes: Routes = {}
        for service in pkgutil.iter_modules(services.__path__):
            self._routes |= import_module(f"{services.__name__}.{service.name}").routes(self)

    def respond(self, request: str, body: bytes) -> tuple[int, Any]:
        self.on_request(request)
        for pattern, handle in self._routes.items():
            if match := re.fullmatch(pattern, request):
                try:
                    with self._lock:
                        return 200, handle(msgspec.json.decode(body or b"{}"), *map(unquote, match.groups()))
                except Rejected as rejection:
                    return rejection.status, {"error": rejection.message}
                except (msgspec.DecodeError, KeyError, TypeError) as error:
                    return 400, {"error": f"bad request: {error}"}
        return 404, {"error": f"no route {request}"}


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 512
    sandbox: Sandbox

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is not the sandbox's problem."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: _Server

    def do_GET(self) -> None:
        body = self.rfile.read(min(int(self.headers.get("content-length") or 0), _REQUEST_LIMIT))
        status, answer = self.server.sandbox.respond(f"{self.command} {self.path.partition('?')[0]}", body)
        content = msgspec.json.encode(answer)
        self.send_response_only(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET


@contextmanager
def serving(sandbox: Sandbox, port: int = 0, before_listening: Callable[[str], None] | None = None) -> Iterator[str]:
    """Serve on loopback for the length of the block, and give the origin."""
    with _Server(("127.0.0.1", port), _Handler, bind_and_activate=False) as server:
        server.sandbox = sandbox
        server.server_bind()
        origin = f"http://127.0.0.1:{server.server_address[1]}"
        if before_listening:
            before_listening(origin)
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield origin
        finally:
            server.shutdown()
