"""The one server that the installer takes for all of Google's."""

import json
import threading
import traceback
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .calls import Call, Json, Malformed, Refusal
from .compute import Compute
from .dns import Dns
from .iam import Iam
from .storage import Storage
from .tokens import Tokens


class LostReply(Exception):
    pass


class Front(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: str) -> None:
        super().__init__((address, 0), Handler)
        self.url, self.iam = f"http://{address}:{self.server_port}", Iam()
        self.compute, self.storage = Compute(self.iam), Storage(self.iam)
        self.dns = Dns(self.iam, self.compute.existing)
        self.user = self.iam.principal("user:installer@example.test")
        self.tokens = Tokens(f"{self.url}/token", self.user)
        # The first may refuse a call. The second see it once it has taken effect, and may lose its reply.
        self.before: list[Callable[[Call], None]] = []
        self.after: list[Callable[[Call], None]] = []
        self.on_change: Callable[[], None] = lambda: None
        self.calls: list[Call] = []
        self.complaints: list[str] = []
        self.lock = threading.RLock()

    def service_actions(self) -> None:
        with self.lock:
            if self.compute.advance():
                self.on_change()

    def serve(self, verb: str, target: str, authorization: str, data: bytes) -> tuple[int, bytes]:
        try:
            if target == "/token":
                status, granted = self.tokens.serve(data)
                return status, json.dumps(granted).encode()
            call = Call(verb, target, data)
            with self.lock:
                reply = self.answer(call, authorization)
        except Refusal as refusal:
            if isinstance(refusal, Malformed):
                self.complaints.append(f"{verb} {target}: {refusal}")
            return refusal.status, json.dumps(refusal.body()).encode()
        except Exception:  # noqa: BLE001 - Whatever it was, the test must hear of it.
            self.complaints.append(f"{verb} {target}: {traceback.format_exc()}")
            return 400, self.complaints[-1].encode()
        call.data = b""
        if call.is_change:
            self.on_change()
        for hook in list(self.after):
            hook(call)
        return 200 if reply else 204, reply

    def answer(self, call: Call, authorization: str) -> bytes:
        who = self.iam.authenticate(authorization)
        self.calls.append(call)
        for hook in self.before:
            hook(call)
        reply: Json | bytes | None = {
            "cloudresourcemanager": self.iam.serve_project,
            "compute": self.compute.serve,
            "dns": self.dns.serve,
            "iam": self.iam.serve_accounts,
            "storage": self.storage.serve,
        }[call.service](who, call)
        if isinstance(reply, bytes):
            return reply
        call.check_reply(reply)
        return b"" if reply is None else json.dumps(reply).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Front

    def handle(self) -> None:
        try:
            super().handle()
        except (ConnectionError, LostReply):
            pass

    def do_GET(self) -> None:
        length = int(self.headers["content-length"] or 0)
        data = self.rfile.read(length)
        if len(data) < length:
            raise ConnectionError
        status, reply = self.server.serve(self.command, self.path, self.headers["authorization"] or "", data)
        self.send_response(status)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass
