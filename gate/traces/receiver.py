"""The HTTP server that takes OTLP exports."""

import re
import socket
import socketserver
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler
from typing import Any

from gate.errors import Outage
from gate.traces.inbox import Inbox
from gate.traces.otlp import read_spans

BODY_LIMIT = 20 * 2**20
_LINE_LIMIT = 1024
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"


class _BadRequest(Exception):
    def __init__(self, status: int, why: str) -> None:
        super().__init__(why)
        self.status = status


class Receiver(socketserver.ThreadingTCPServer):
    """Listens from when it is made until `close`, and puts what it gets in its inbox."""

    daemon_threads = True
    request_queue_size = 128
    # On Windows the option would let two programs listen on one port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.inbox = Inbox()
        self.closed = False
        try:
            super().__init__((host, port), _Handler)
        except (OSError, TypeError, ValueError) as error:
            raise Outage(
                f"cannot listen for traces on {host} port {port}: {getattr(error, 'strerror', None) or error}. "
                "If a collector or another run uses the port, set another with `traces: {port: N}`",
                code="traces_port",
            ) from None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.closed = True
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Print nothing: a sender that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: Receiver
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_POST(self) -> None:
        if self.server.closed:
            # Hanging up sends an exporter with a kept connection on to whoever listens now.
            self.close_connection = True
            return
        path, kind = self.path.partition("?")[0], self.headers.get_content_type()
        try:
            body = self._body()
            if path == "/v1/traces":
                self._take(body, kind)
            elif path not in ("/v1/metrics", "/v1/logs"):
                raise _BadRequest(404, "spans go to /v1/traces")
        except _BadRequest as error:
            if path == "/v1/traces":
                self.server.inbox.note_refusal(str(error))
            self._answer(error.status, "text/plain", str(error).encode())
        else:
            self._answer(200, *((_JSON, b"{}") if kind == _JSON else (_PROTOBUF, b"")))

    def log_message(self, format: str, *args: Any) -> None:
        """Keep no log of requests."""

    def _take(self, body: bytes, kind: str) -> None:
        if kind not in (_JSON, _PROTOBUF):
            raise _BadRequest(415, f"the content type is neither {_PROTOBUF} nor {_JSON}")
        body = _unpacked(body, self.headers.get("content-encoding", "").strip().lower())
        try:
            spans, total = read_spans(body, kind == _JSON, self.server.inbox.knows)
        except ValueError as error:
            raise _BadRequest(400, str(error)) from None
        self.server.inbox.add(spans, total)

    def _body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", "").lower():
            if not re.fullmatch(r"[0-9]{1,18}", length := self.headers.get("content-length", "").strip()):
                raise _BadRequest(411, "the body has no length")
            return self._read(int(length), BODY_LIMIT)
        body = bytearray()
        while size := self._chunk_size():
            body += self._read(size, BODY_LIMIT - len(body))
            self.rfile.readline(_LINE_LIMIT)
        while self.rfile.readline(_LINE_LIMIT).strip():
            pass
        return bytes(body)

    def _chunk_size(self) -> int:
        if not (size := re.match(rb"[0-9a-fA-F]+", self.rfile.readline(_LINE_LIMIT))):
            raise _BadRequest(400, "a chunk of the body has no size")
        return int(size[0], 16)

    def _read(self, size: int, room: int) -> bytes:
        if size > room:
            raise _too_large()
        if len(data := self.rfile.read(size)) < size:
            raise _BadRequest(400, "the body was cut short")
        return data

    def _answer(self, status: int, kind: str, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        if status != 200:
            self.send_header("connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _unpacked(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity", "none"):
        return body
    if encoding not in ("gzip", "deflate"):
        raise _BadRequest(415, "the content encoding is neither gzip nor deflate")
    # With 32 added, zlib tells the two by their headers.
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)
    try:
        data = unpacker.decompress(body, BODY_LIMIT + 1)
    except zlib.error:
        raise _BadRequest(400, f"the body is not {encoding}") from None
    if len(data) > BODY_LIMIT:
        raise _too_large()
    if not unpacker.eof or unpacker.unused_data:
        raise _BadRequest(400, f"the body is not one whole {encoding} stream")
    return data


def _too_large() -> _BadRequest:
    return _BadRequest(413, f"the body is larger than the limit of {BODY_LIMIT // 2**20} MB")
