"""The public endpoints. They end TLS with a private CA, and pass each call on to the lab unless a test steps in."""

import http.client
import json
import re
import ssl
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple

from .api import SERVICES

ADDRESS = "192.0.2.1"
PORT_OFFSET = 10000
HOP_BY_HOP = {"connection", "content-length", "transfer-encoding", "date", "server"}


def public_url(service: str) -> str:
    port, path = SERVICES[service]
    return f"https://{ADDRESS}:{port + PORT_OFFSET}{path}"


class LostReply(Exception):
    pass


class Answer(NamedTuple):
    status: int
    body: bytes
    headers: tuple[tuple[str, str], ...] = (("content-type", "application/json"),)


@dataclass
class Call:
    service: str
    method: str
    path: str
    json: Any

    @property
    def action(self) -> str:
        """The same for every object, such as `network DELETE /v2.0/ports/ID`."""
        return f"{self.service} {self.method} {re.sub('[0-9a-f-]{32,36}', 'ID', self.path.split('?')[0])}"

    @property
    def is_change(self) -> bool:
        return self.method != "GET" and not self.path.endswith("/auth/tokens") and "os-getConsoleOutput" not in (self.json or {})


class Front:
    def __init__(self, work: Path) -> None:
        self.calls: list[Call] = []
        # The first may answer a call. The second see it once it has taken effect, and may lose its reply or give another.
        self.before: list[Callable[[Call], Answer | None]] = []
        self.after: list[Callable[[Call, Answer], Answer | None]] = []
        self.open_calls: set[int] = set()
        self.ca = work / "ca.pem"
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2"
        leaf = f"-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{ADDRESS} -addext basicConstraints=CA:false"
        for command in [f"{new} -subj /CN=lab -out ca.pem -keyout ca.key", f"{new} -subj /CN=front -out pem -keyout key {leaf}"]:
            subprocess.run(command.split(), cwd=work, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(work / "pem", work / "key")
        subprocess.run(["ip", "address", "replace", f"{ADDRESS}/32", "dev", "lo"], check=True)
        for service in SERVICES:
            threading.Thread(target=Listener(self, service, tls).serve_forever, daemon=True).start()

    def serve(self, call: Call, headers: dict[str, str], body: bytes) -> Answer:
        self.calls.append(call)
        for hook in list(self.before):
            if answer := hook(call):
                return answer
        connection = http.client.HTTPConnection("127.0.0.1", SERVICES[call.service][0])
        self.open_calls.add(id(call))
        try:
            connection.request(call.method, call.path, body or None, headers | {"x-forwarded-proto": "https"})
            response = connection.getresponse()
            answer = Answer(response.status, response.read(), tuple(response.getheaders()))
        finally:
            self.open_calls.remove(id(call))
            connection.close()
        for hook in list(self.after) if answer.status < 300 else []:
            answer = hook(call, answer) or answer
        return answer


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, front: Front, service: str, tls: ssl.SSLContext) -> None:
        super().__init__((ADDRESS, SERVICES[service][0] + PORT_OFFSET), Handler)
        self.front, self.service = front, service
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        try:
            super().handle()
        except (ConnectionError, ssl.SSLError, LostReply):
            pass

    def do_GET(self) -> None:
        length = int(self.headers["content-length"] or 0)
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError
        is_json = body and "json" in self.headers.get("content-type", "")
        call = Call(self.server.service, self.command, self.path, json.loads(body) if is_json else None)
        answer = self.server.front.serve(call, dict(self.headers), body)
        self.send_response(answer.status)
        for name, value in answer.headers:
            if name.lower() not in HOP_BY_HOP:
                self.send_header(name, value)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass
