"""The server that the installer takes for AWS. It passes on to moto what AWS would take."""

import http.client
import re
import threading
import time
import traceback
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aws.account import Account

from .calls import Answer, Call, Malformed, Refusal
from .identity import AUTHORIZATION, Identities, answer_about
from .strictness import Strictness
from .timing import Timing


class LostReply(Exception):
    pass


class Front(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, address: str, account: Account, moto_port: int) -> None:
        super().__init__((address, 0), Handler)
        self.url, self.moto_port = f"http://{address}:{self.server_port}", moto_port
        self.identities, self.strictness, self.timing = Identities(account), Strictness(account), Timing()
        # The first may refuse or answer a call. The second see it once it has taken effect, and may lose its reply.
        self.before: list[Callable[[Call], Answer | None]] = []
        self.after: list[Callable[[Call], None]] = []
        self.calls: list[Call] = []
        self.complaints: list[str] = []
        # moto is not made for threads.
        self.lock = threading.RLock()

    def serve(self, call: Call) -> Answer:
        arrival = time.monotonic()
        try:
            with self.lock:
                answer = self.answer(call)
        except Refusal as refusal:
            if isinstance(refusal, Malformed):
                self.complaints.append(str(refusal))
            answer = refusal.answer(call.service)
        except Exception:  # noqa: BLE001 - Whatever it was, the test must hear of it.
            self.complaints.append(f"{call.action}: {traceback.format_exc()}")
            answer = Refusal("InternalError", status=500).answer(call.service)
        call.body = b""
        time.sleep(max(0, arrival + self.timing.delays.of_call(call.action) - time.monotonic()))
        for hook in list(self.after) if answer.status < 300 else []:
            hook(call)
        return answer

    def answer(self, call: Call) -> Answer:
        principal = self.identities.authenticate(call)
        call.read()
        self.calls.append(call)
        self.identities.authorize(principal, call)
        for hook in [*self.before, self.timing.before, lambda call: answer_about(principal, call)]:
            if answer := hook(call):
                return answer
        answer = self.timing.after(call, self.strictness.serve(call, self.forward))
        is_missing = call.action == "GetObject" and answer.status == 404
        if is_missing and not principal.may("s3:ListBucket", f"arn:aws:s3:::{call['Bucket']}", {}):
            raise Refusal("AccessDenied", "Access Denied", 403)
        return answer

    def forward(self, call: Call) -> Answer:
        headers = {name: value for name, value in call.headers.items() if name.lower() not in ("host", "content-length")}
        connection = http.client.HTTPConnection("127.0.0.1", self.moto_port)
        try:
            connection.request(call.method, call.target, body_for_moto(call), headers)
            response = connection.getresponse()
            assert response.status != 500, "moto failed"
            return Answer(response.read(), response.status)
        finally:
            connection.close()


def body_for_moto(call: Call) -> bytes:
    """The same call in words that moto takes as AWS would."""
    if call.service not in ("ec2", "elasticloadbalancing"):
        return call.body
    # The pages are this front's. And moto takes a rule's description for a part of what the rule is.
    body = re.sub(rb"&(NextToken|Marker|IpPermissions[\w.]+Description)=[^&]*", b"", call.body)
    if call.action == "CreateVpcEndpoint" and "VpcEndpointType" not in call.parameters:
        body += b"&VpcEndpointType=Gateway"
    # An instance is listed with the groups of its first interface.
    return body.replace(b"&NetworkInterface.1.SecurityGroupId.", b"&SecurityGroupId.")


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
        body, signed = self.rfile.read(length), AUTHORIZATION.search(self.headers["authorization"] or "")
        if len(body) < length:
            raise ConnectionError
        if signed:
            answer = self.server.serve(Call(self.command, self.path, self.headers, body, service=signed[3]))
        else:
            answer = Refusal("AccessDenied", "Access Denied", 403).answer("s3")
        self.send_response(answer.status)
        self.send_header("content-length", str(len(answer.body)))
        self.end_headers()
        self.wfile.write(answer.body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_: object) -> None:
        pass
