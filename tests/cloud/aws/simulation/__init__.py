"""AWS without AWS: moto behind a strict front. `run.sh` gives it a network namespace with no way out."""

import json
import logging
import os
import random
import socket
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import boto3

from aws.account import Account

from .calls import Call, Refusal
from .front import Front, LostReply
from .identity import Principal

POLICY = Path(__file__).parents[4] / "crates/provider/platform/src/aws/installer-policy.json"
THROTTLED = {"ec2": ("RequestLimitExceeded", 503), "s3": ("SlowDown", 503), "servicequotas": ("TooManyRequestsException", 429)}


@cache
def moto_port() -> int:
    assert {name for _, name in socket.if_nameindex()} <= {"lo", "vpc"}, "start this through run.sh"
    # moto reads it as it is imported.
    os.environ["MOTO_AMIS_PATH"] = str(Path(__file__).with_name("images.json"))
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    return server.get_host_and_port()[1]


class Simulation(Account):
    """An account that has a public zone, and a user with just the policy that the docs give."""

    def __init__(self, address: str = "127.0.0.1") -> None:
        endpoint = f"http://127.0.0.1:{moto_port()}"
        urllib.request.urlopen(f"{endpoint}/moto-api/reset", b"").close()
        super().__init__(boto3.Session("owner", "owner", region_name="eu-west-1"), "example.test", endpoint)
        self.route53.create_hosted_zone(Name=self.base_domain, CallerReference="public")
        self.front = Front(address, self, moto_port())
        threading.Thread(target=self.front.serve_forever, args=[0.05], daemon=True).start()

        statements = json.loads(POLICY.read_text())["Statement"]
        self.user = self.front.identities.add(Principal("arn:aws:iam::123456789012:user/installer", statements))
        self.secrets = [self.user.secret]
        self.environment = os.environ | {
            "AWS_ACCESS_KEY_ID": self.user.key_id,
            "AWS_SECRET_ACCESS_KEY": self.user.secret,
            "AWS_ENDPOINT_URL": self.front.url,
        }
        self.killed_at: set[str] = set()
        self.kills_at_every_call = False

    def close(self) -> None:
        self.front.shutdown()
        self.front.server_close()
        assert not self.front.complaints, "\n".join(self.front.complaints)

    def calls_of(self, action: str) -> list[Call]:
        return [call for call in self.front.calls if call.action == action]

    @contextmanager
    def interrupting(self, kill: Callable[[], None]) -> Iterator[None]:
        """After a change has taken effect, and before its reply. Of each action, only at the first call by default."""
        once = threading.Lock()

        def hook(call: Call) -> None:
            stable = {key: it for key, it in call.parameters.items() if key not in ("ClientToken", "CallerReference")}
            point = f"{call.action} {stable if self.kills_at_every_call else ''}"
            if call.is_change and point not in self.killed_at and once.acquire(blocking=False):
                self.killed_at.add(point)
                kill()

        self.front.after.append(hook)
        yield
        self.front.after.remove(hook)
        # What was on its way is served all the same.
        time.sleep(0.1)

    def block_etcd(self) -> None:
        [group] = [it["GroupId"] for it in self.of_kind("group") if it["GroupName"].endswith("master-sg")]
        rule = {"IpProtocol": "tcp", "FromPort": 2379, "ToPort": 2380, "UserIdGroupPairs": [{"GroupId": group}]}
        self.ec2.revoke_security_group_ingress(GroupId=group, IpPermissions=[rule])

    def be_unreliable(self, seed: int) -> None:
        """Throttles one call in six, and loses the first reply to each action."""
        dice, lost = random.Random(seed), set()

        def throttle(call: Call) -> None:
            if dice.randrange(6) == 0:
                code, status = THROTTLED.get(call.service, ("Throttling", 400))
                raise Refusal(code, "Rate exceeded", status)

        def lose(call: Call) -> None:
            if call.action not in lost:
                lost.add(call.action)
                raise LostReply

        self.front.before.append(throttle)
        self.front.after.append(lose)
