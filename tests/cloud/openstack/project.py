"""A project in the lab, with a user who is a plain member of it: the contract's `Cloud`."""

import json
import os
import secrets
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from contract import Resource
from installer import within

from .api import Session, internal_url
from .deployment import LAB, deployment
from .front import Answer, Call, public_url

# For each kind: its service, its list, and the list's key.
KINDS = {
    "instance": ("compute", "/servers/detail", "servers"),
    "server group": ("compute", "/os-server-groups", "server_groups"),
    "network": ("network", "/v2.0/networks", "networks"),
    "subnet": ("network", "/v2.0/subnets", "subnets"),
    "router": ("network", "/v2.0/routers", "routers"),
    "port": ("network", "/v2.0/ports", "ports"),
    "address": ("network", "/v2.0/floatingips", "floatingips"),
    "group": ("network", "/v2.0/security-groups", "security_groups"),
    "image": ("image", "/v2/images", "images"),
    "volume": ("block-storage", "/volumes/detail", "volumes"),
    "balancer": ("load-balancer", "/v2/lbaas/loadbalancers", "loadbalancers"),
    "listener": ("load-balancer", "/v2/lbaas/listeners", "listeners"),
    "pool": ("load-balancer", "/v2/lbaas/pools", "pools"),
    "monitor": ("load-balancer", "/v2/lbaas/healthmonitors", "healthmonitors"),
    "credential": ("identity", "/users/{user}/application_credentials", "application_credentials"),
}


class Project:
    def __init__(self, has_octavia: bool = True) -> None:
        self.deployment, self.has_octavia = deployment(), has_octavia
        self.front, self.admin = self.deployment.front, self.deployment.admin()
        self.name, self.password = "tests-" + secrets.token_hex(4), secrets.token_hex(12)
        self.id = self.admin.make("identity", "/projects", "project", name=self.name, domain_id="default")
        self.user = self.admin.make("identity", "/users", "user", name=self.name, password=self.password)
        self.grant("member")
        self.session = Session(self.name, self.password, self.name)
        octavia = f"/endpoints/{self.deployment.endpoints['load-balancer']}"
        self.admin.call("PATCH", "identity", octavia, {"endpoint": {"enabled": has_octavia}})
        # Neutron makes the project's default group when it is first asked.
        self.of_kind("group")
        self.close()

        self.secrets = [self.password]
        self.clouds_file = self.deployment.logs / f"{self.name}.yaml"
        self.environment = os.environ | {"OS_CLIENT_CONFIG_FILE": str(self.clouds_file)}
        self.sign_in_with(username=self.name, password=self.password, project_name=self.name, domain_name="Default")
        self.killed_at: set[str] = set()

    def close(self) -> None:
        """The front is shared, and forgets what this project's test did with it."""
        for recorded in (self.front.calls, self.front.before, self.front.after):
            recorded.clear()

    def grant(self, role: str, method: str = "PUT", project: str = "") -> None:
        [found] = self.admin.call("GET", "identity", f"/roles?name={role}")["roles"]
        self.admin.call(method, "identity", f"/projects/{project or self.id}/users/{self.user}/roles/{found['id']}")

    def sign_in_with(self, **auth: str) -> None:
        if domain := auth.pop("domain_name", None):
            auth |= {"user_domain_name": domain, "project_domain_name": domain}
        entry = {"auth": {"auth_url": public_url("identity"), **auth}, "cacert": str(self.front.ca), "region_name": "RegionOne"}
        self.clouds_file.write_text(json.dumps({"clouds": {"lab": entry}}))

    def config(self, name: str) -> dict[str, Any]:
        return {
            "apiVersion": "v1",
            "metadata": {"name": name},
            "baseDomain": "example.test",
            "controlPlane": {"name": "master", "replicas": 1},
            "compute": [{"name": "worker", "replicas": 1}],
            "platform": {
                "openstack": {"cloud": "lab", "externalNetwork": "public", "defaultMachinePlatform": {"type": "m1.large"}}
            },
        }

    def of_kind(self, kind: str) -> list[dict[str, Any]]:
        service, path, key = KINDS[kind]
        return self.session.all(service, path.format(user=self.user), key)

    def inventory(self) -> set[Resource]:
        lists = {kind: self.of_kind(kind) for kind in KINDS}
        found = {Resource(kind, it.get("name") or "", it["id"]) for kind, items in lists.items() for it in items}
        rules = [rule for group in lists["group"] for rule in group["security_group_rules"]]
        found |= {Resource("rule", "{protocol} {port_range_min}-{port_range_max}".format(**it), it["id"]) for it in rules}
        return found | {Resource("member", pool["name"], it["id"]) for pool in lists["pool"] for it in pool["members"]}

    def user_data(self, server: dict[str, Any]) -> str:
        return self.admin.call("GET", "compute", f"/servers/{server['id']}")["server"]["OS-EXT-SRV-ATTR:user_data"]

    def block_etcd(self) -> None:
        [rule] = [it for it in self.inventory() if it.name == "tcp 2379-2380"]
        self.session.call("DELETE", "network", f"/v2.0/security-group-rules/{rule.id}")

    def client(self, *words: str) -> Any:
        """What the real `openstack` client says."""
        auth = {"auth_url": internal_url("identity"), "username": self.name, "password": self.password, "interface": "internal"}
        auth |= {"project_id": self.id, "user_domain_id": "default"}
        environment = {f"OS_{key.upper()}": value for key, value in auth.items()} | {"PATH": "/usr/sbin:/usr/bin"}
        return json.loads(subprocess.check_output([LAB, "client", *words, "--format", "json"], env=environment))

    @contextmanager
    def users_network(self, config: dict[str, Any]) -> Iterator[None]:
        """A network with a router and a floating address."""
        [public] = [it["id"] for it in self.of_kind("network") if it["name"] == "public"]
        with ExitStack() as undo:

            def make(path: str, key: str, **fields: Any) -> str:
                made = self.session.make("network", f"/v2.0/{path}", key, **fields)
                undo.callback(self.session.call, "DELETE", "network", f"/v2.0/{path}/{made}")
                return made

            network = make("networks", "network", name="mine")
            subnet = make("subnets", "subnet", network_id=network, cidr="10.0.0.0/24", ip_version=4)
            router = make("routers", "router", name="mine", external_gateway_info={"network_id": public})
            link = f"/v2.0/routers/{router}/%s_router_interface"
            self.session.call("PUT", "network", link % "add", {"subnet_id": subnet})
            undo.callback(self.session.call, "PUT", "network", link % "remove", {"subnet_id": subnet})
            floating = make("floatingips", "floatingip", floating_network_id=public)
            [address] = [it["floating_ip_address"] for it in self.of_kind("address") if it["id"] == floating]
            config["networking"] = {"machineNetwork": [{"cidr": "10.0.0.0/24"}]}
            config["platform"]["openstack"] |= {"machinesSubnet": subnet, "apiFloatingIP": address}
            if not self.has_octavia:
                config["platform"]["openstack"] |= {"apiVIPs": ["10.0.0.5"], "ingressVIPs": ["10.0.0.7"]}
            yield

    @contextmanager
    def interrupting(self, kill: Callable[[], None]) -> Iterator[None]:
        """After a change has taken effect, and before its reply. Of each action, only at the first call by default."""
        once = threading.Lock()

        def hook(call: Call, _: Answer) -> None:
            point = f"{call.path} {str(call.json)[:150]}" if "KILL_AT_EVERY_CALL" in os.environ else call.action
            if call.is_change and point not in self.killed_at and once.acquire(blocking=False):
                self.killed_at.add(point)
                kill()

        self.front.after.append(hook)
        yield
        self.front.after.remove(hook)
        within(60, lambda: not self.front.open_calls, pause=0.1)
