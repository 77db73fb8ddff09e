"""GCP without GCP. There is no emulator, so this keeps Google's documented rules, and holds every request and every reply
against its discovery documents. `run.sh` gives it a network namespace with no way out."""

import json
import os
import random
import re
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from contract import Resource
from installer import within

from .calls import PROJECT, REGION, Call, Json, Refusal
from .dns import Zone
from .front import Front, LostReply
from .kinds import with_urls

ROLE = Path(__file__).parents[4] / "crates/provider/platform/src/gcp/installer-role.json"
SERVICES = ["CloudResourceManager", "Compute", "DNS", "IAM", "Storage"]
KIND_NAMES = {"instances": "instance", "networks": "network", "subnetworks": "subnet"}


class Simulation:
    """A project that has a public zone, and an identity with just the role that the docs give."""

    def __init__(self, address: str = "127.0.0.1") -> None:
        assert {name for _, name in socket.if_nameindex()} <= {"lo", "vpc"}, "start this through run.sh"
        self.front = Front(address)
        self.compute, self.iam, self.user = self.front.compute, self.front.iam, self.front.user
        self.user.permissions = set(json.loads(ROLE.read_text())["includedPermissions"])
        self.front.dns.zones["public"] = Zone({"name": "public", "dnsName": "example.test.", "visibility": "public"})
        threading.Thread(target=self.front.serve_forever, args=[0.05], daemon=True).start()

        self.folder = tempfile.TemporaryDirectory()
        self.credentials, key = Path(self.folder.name) / "credentials.json", self.front.tokens.key_file()
        self.credentials.write_text(json.dumps(key))
        self.secrets = [self.user.token, key["private_key"].splitlines()[5]]
        self.environment = os.environ | {"GOOGLE_APPLICATION_CREDENTIALS": str(self.credentials)}
        self.killed_at: set[str] = set()
        self.kills_at_every_call = False

    def close(self) -> None:
        self.front.shutdown()
        self.front.server_close()
        self.folder.cleanup()
        assert not self.front.complaints, "\n".join(self.front.complaints)

    def config(self, name: str) -> Json:
        platform = {
            "projectID": PROJECT,
            "region": REGION,
            "userLabels": [{"key": "team", "value": "platform-tests"}],
            "serviceEndpoints": [{"name": it, "url": self.front.url} for it in SERVICES],
            "defaultMachinePlatform": {"type": "n2-standard-2"},
        }
        return {
            "apiVersion": "v1",
            "metadata": {"name": name},
            "baseDomain": "example.test",
            "controlPlane": {"name": "master", "replicas": 1},
            "compute": [{"name": "worker", "replicas": 1}],
            "platform": {"gcp": platform},
        }

    def all(self, collection: str) -> list[Json]:
        with self.front.lock:
            return self.compute.kinds.all(collection)

    def objects(self) -> list[str]:
        return [key for bucket in self.front.storage.objects.values() for key in bucket]

    def inventory(self) -> set[Resource]:
        within(10, lambda: not self.compute.pending, pause=0.05)
        with self.front.lock:
            found = set()
            for link, resource in self.compute.resources.items():
                collection = link.split("/")[-2]
                found.add(Resource(KIND_NAMES.get(collection, collection), resource["name"], resource["id"]))
                found |= {Resource("endpoint", it["ipAddress"], link) for it in self.compute.endpoints.get(link, [])}
                found |= {Resource("backend", it["group"], link) for it in resource.get("backends", [])}
                found |= {
                    Resource("rule", " ".join([it["IPProtocol"], *it["ports"]]), link) for it in resource.get("allowed", [])
                }
            for name, zone in self.front.dns.zones.items():
                found |= {Resource("record", f"{it['name']} {it['type']}", name) for it in zone.records}
            for name, policy in self.iam.policies.items():
                found |= {Resource("binding", f"{it['role']} {who}", name) for it in policy["bindings"] for who in it["members"]}
            found |= {Resource("account", it, it) for it in self.iam.accounts}
            return found | {Resource("bucket", it, it) for it in self.front.storage.buckets}

    @contextmanager
    def users_network(self, config: Json) -> Iterator[None]:
        """For an internal cluster."""
        vpc, region = f"projects/{PROJECT}/global/networks/shared", f"projects/{PROJECT}/regions/{REGION}"
        made = {
            vpc: {},
            f"{region}/subnetworks/first": {"network": vpc, "ipCidrRange": "10.0.0.0/24"},
            f"{region}/subnetworks/second": {"network": vpc, "ipCidrRange": "10.0.1.0/24"},
            f"{region}/subnetworks/proxies": {"network": vpc, "ipCidrRange": "10.9.0.0/23"}
            | {"purpose": "REGIONAL_MANAGED_PROXY", "role": "ACTIVE"},
        }
        for number, (link, body) in enumerate(made.items()):
            self.compute.resources[link] = with_urls(
                body | {"name": link.rpartition("/")[2], "selfLink": link, "id": str(number)}
            )
        config["publish"] = "Internal"
        config["platform"]["gcp"] |= {"network": "shared", "controlPlaneSubnet": "first", "computeSubnet": "second"}
        yield

    @contextmanager
    def interrupting(self, kill: Callable[[], None]) -> Iterator[None]:
        """After a change has begun, and before its reply. Of each method, only at the first call by default."""
        once = threading.Lock()

        def hook(call: Call) -> None:
            target = f"{call.path} {call.body.get('name')} {re.sub('[0-9a-f]{32}', '', call.query.get('name', ''))}"
            point = f"{call.id} {target if self.kills_at_every_call else ''}"
            if call.is_change and point not in self.killed_at and once.acquire(blocking=False):
                self.killed_at.add(point)
                kill()

        self.front.after.append(hook)
        yield
        self.front.after.remove(hook)
        # What was on its way is served all the same.
        time.sleep(0.1)

    def block_etcd(self) -> None:
        [rule] = [it for it in self.all("firewalls") if it["name"].endswith("master-to-master")]
        rule["allowed"] = [it for it in rule["allowed"] if it["ports"] != ["2379-2380"]]

    def be_unreliable(self, seed: int) -> None:
        """Throttles one call in six, and loses the first reply to each method."""
        dice, lost = random.Random(seed), set()

        def throttle(call: Call) -> None:
            if dice.randrange(6) == 0:
                raise Refusal(403 if call.service == "compute" else 429, "rateLimitExceeded", "Rate Limit Exceeded")

        def lose(call: Call) -> None:
            if call.id not in lost:
                lost.add(call.id)
                raise LostReply

        self.front.before.append(throttle)
        self.front.after.append(lose)
