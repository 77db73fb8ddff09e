"""The lab as a cloud's operator would set it up: a catalogue, flavours, an image and an external network."""

import atexit
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from installer import T, within

from .api import SERVICES, Session, internal_url
from .front import Front, public_url

LAB = Path(__file__).with_name("lab") / "lab.sh"
EXTERNAL_NETWORK = "198.51.100.0/24"
STARTING = 400


class Deployment:
    def __init__(self) -> None:
        assert "IN_SCENARIO_NETWORK" in os.environ, "start this through run.sh"
        self.logs = Path(tempfile.mkdtemp(prefix="openstack-"))
        self.process = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", LAB, "start", self.logs])
        atexit.register(self.close)
        print(f"OpenStack's logs are in {self.logs} while it runs")
        self.front = Front(self.logs)
        admin = self.when_up(self.admin)
        # The services call each other as this user.
        own, [role] = admin.grant, admin.call("GET", "identity", "/roles?name=service")["roles"]
        admin.call("PUT", "identity", f"/projects/{own['project']['id']}/users/{own['user']['id']}/roles/{role['id']}")
        self.endpoints = {service: self.register(admin, service) for service in SERVICES}
        (self.logs / "catalogue-is-whole").touch()
        admin = self.admin()
        for service, path in [("compute", "/flavors"), ("network", "/v2.0/networks"), ("image", "/v2/images")]:
            self.when_up(admin.call, "GET", service, path)
        for service, path in [("block-storage", "/volumes"), ("load-balancer", "/v2/lbaas/loadbalancers")]:
            self.when_up(admin.call, "GET", service, path)

        for name, memory in [("m1.tiny", 512), ("m1.large", 8192)]:
            admin.make("compute", "/flavors", "flavor", name=name, ram=memory, vcpus=2, disk=40)
        debian = {"name": "Debian 13", "os_distro": "debian", "os_version": "13", "visibility": "public"}
        image = admin.call("POST", "image", "/v2/images", debian | {"disk_format": "raw", "container_format": "bare"})["id"]
        admin.call("PUT", "image", f"/v2/images/{image}/file", bytes(1 << 20))
        network = admin.make("network", "/v2.0/networks", "network", name="public", **{"router:external": True})
        admin.make("network", "/v2.0/subnets", "subnet", network_id=network, cidr=EXTERNAL_NETWORK, ip_version=4)

    @staticmethod
    def admin() -> Session:
        return Session("admin", "admin", "admin")

    def when_up(self, call: Callable[..., T], *arguments: str) -> T:
        def attempt() -> T:
            if self.process.poll() is not None:
                ends = [f"== {it.name}\n{it.read_text()[-1500:]}" for it in self.logs.glob("*.log")]
                raise RuntimeError("a service has ended:\n" + "\n".join(ends))
            return call(*arguments)

        return within(STARTING, attempt)

    @staticmethod
    def register(admin: Session, service: str) -> str:
        """Returns the id of its public endpoint."""
        known = admin.call("GET", "identity", f"/services?type={service}")["services"]
        entry = known[0]["id"] if known else admin.make("identity", "/services", "service", type=service, name=service)
        place = {"service_id": entry, "region_id": "RegionOne"}
        if not known:
            admin.make("identity", "/endpoints", "endpoint", interface="internal", url=internal_url(service), **place)
        return admin.make("identity", "/endpoints", "endpoint", interface="public", url=public_url(service), **place)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.logs)


@cache
def deployment() -> Deployment:
    """One for all tests, each of which has a project of its own."""
    return Deployment()
