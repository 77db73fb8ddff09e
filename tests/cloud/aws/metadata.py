"""The stand-in for the instance metadata service. Like an instance that requires IMDSv2, it wants a token."""

import base64
import json
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from aws.simulation.identity import Principal
from guests import ADDRESS, METADATA_PORT
from guests.machine import mac_of

TOKEN = "a-token"


def tree_of(instance: dict[str, Any], user_data: str, role: Principal) -> dict[str, Any]:
    address, zone = instance["PrivateIpAddress"], instance["Placement"]["AvailabilityZone"]
    expiry = (datetime.now(UTC) + timedelta(hours=6)).strftime("%FT%TZ")
    keys = {"AccessKeyId": role.key_id, "SecretAccessKey": role.secret, "Token": role.token, "Expiration": expiry}
    document = {"instanceId": instance["InstanceId"], "availabilityZone": zone, "region": zone[:-1]}
    return {
        "user-data": base64.b64decode(user_data).decode(),
        "dynamic": {"instance-identity": {"document": json.dumps(document)}},
        "meta-data": {
            "instance-id": instance["InstanceId"],
            "local-hostname": instance["PrivateDnsName"],
            "local-ipv4": address,
            "mac": mac_of(address),
            "placement": {"availability-zone": zone},
            "iam": {"security-credentials": {role.arn.rpartition("/")[2]: json.dumps(keys, indent=2)}},
        },
    }


class Metadata(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((ADDRESS, METADATA_PORT), Handler)
        # By the instance's address.
        self.trees: dict[str, dict[str, Any]] = {}


class Handler(BaseHTTPRequestHandler):
    server: Metadata

    def do_PUT(self) -> None:
        self.reply(200, TOKEN)

    def do_GET(self) -> None:
        if self.headers["x-aws-ec2-metadata-token"] != TOKEN:
            return self.reply(401, "")
        node: Any = self.server.trees[self.client_address[0]]
        for name in self.path.strip("/").split("/")[1:]:
            if name not in node:
                return self.reply(404, "")
            node = node[name]
        self.reply(200, node if isinstance(node, str) else "\n".join(it + "/" * isinstance(node[it], dict) for it in node))

    def reply(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: object) -> None:
        pass
