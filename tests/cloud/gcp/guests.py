"""The simulated project, with real guests and a real network."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import IPv4Network

from gcp.simulation import Simulation
from gcp.simulation.calls import Json
from gcp.simulation.catalogue import URL
from gcp.simulation.kinds import references
from guests import ADDRESS, METADATA_PORT, Guests
from guests.machine import Host
from guests.network import Listener, Network, Opening


def address_of(instance: Json) -> str:
    return instance["networkInterfaces"][0]["networkIP"]


def account_of(instance: Json) -> str:
    return instance["serviceAccounts"][0]["email"]


class WithGuests(Simulation):
    def __init__(self, guests: Guests) -> None:
        super().__init__(ADDRESS)
        self.guests, self.at = guests, self.compute.kinds.at
        self.front.on_change, self.compute.health = guests.changed.set, self.health
        self.compute.console = lambda instance: guests.console(instance["id"]).decode(errors="replace")
        threading.Thread(target=Metadata(self).serve_forever, daemon=True).start()
        guests.follow(self.network, self.front.lock)

    def health(self, group: str, endpoint: Json) -> str:
        users = [it["name"] for it in self.all("backendServices") if group in references(it)]
        return "HEALTHY" if any(self.guests.health(it).get(endpoint["ipAddress"]) for it in users) else "UNHEALTHY"

    def network(self) -> Network:
        instances = [it for it in self.all("instances") if it["status"] == "RUNNING"]
        system = "product=Google Compute Engine,serial=GoogleCloud-1"
        return Network(
            hosts=[Host(it["id"], address_of(it), system, {disk["deviceName"] for disk in it["disks"][1:]}) for it in instances],
            subnets={IPv4Network(it["ipCidrRange"]) for it in self.all("subnetworks") if "purpose" not in it},
            listeners=[self.listener(it) for it in self.all("forwardingRules")],
            private_names=self.names("private"),
            public_names=self.names("public"),
            openings={address_of(it): self.openings(it, instances) for it in instances},
        )

    def names(self, visibility: str) -> dict[str, str]:
        zones = [it for it in self.front.dns.zones.values() if it.description["visibility"] == visibility]
        return {it["name"]: it["rrdatas"][0] for zone in zones for it in zone.records if it["type"] == "A"}

    def listener(self, rule: Json) -> Listener:
        backend = self.at(self.at(rule["target"])["service"])
        check, [proxies] = self.at(backend["healthChecks"][0]), self.compute.kinds.proxy_subnets(rule["network"])
        groups = [self.compute.endpoints[it["group"].removeprefix(URL)] for it in backend.get("backends", [])]
        return Listener(
            backend["name"],
            self.at(rule["IPAddress"])["address"],
            int(rule["portRange"].split("-")[0]),
            str(IPv4Network(proxies["ipCidrRange"])[2]),
            [(it["ipAddress"], it["port"]) for group in groups for it in group],
            check["checkIntervalSec"],
            check.get("httpsHealthCheck", {}).get("requestPath"),
        )

    def openings(self, instance: Json, instances: list[Json]) -> list[Opening]:
        found = []
        for rule in self.all("firewalls"):
            if account_of(instance) in rule["targetServiceAccounts"]:
                peers = [address_of(it) for it in instances if account_of(it) in rule.get("sourceServiceAccounts", [])]
                for source in peers + rule.get("sourceRanges", []):
                    found += [Opening(source, it["IPProtocol"], ports) for it in rule["allowed"] for ports in it["ports"]]
        return found


class Metadata(ThreadingHTTPServer):
    """The stand-in for the metadata service."""

    def __init__(self, cloud: Simulation) -> None:
        super().__init__((ADDRESS, METADATA_PORT), Handler)
        self.cloud = cloud

    def values(self, address: str) -> dict[str, str]:
        [instance] = [it for it in self.cloud.all("instances") if address_of(it) == address]
        token = self.cloud.iam.principal(f"serviceAccount:{account_of(instance)}").token
        return {
            "instance/id": instance["id"],
            "instance/zone": instance["zone"].removeprefix(URL),
            "instance/hostname": instance["name"],
            "instance/attributes": json.dumps({it["key"]: it["value"] for it in instance["metadata"]["items"]}),
            "project/attributes": "{}",
            "instance/service-accounts/default/token": json.dumps({"access_token": token, "expires_in": 3599}),
        }


class Handler(BaseHTTPRequestHandler):
    server: Metadata

    def do_GET(self) -> None:
        key = self.path.partition("?")[0].removeprefix("/computeMetadata/v1/").strip("/")
        value = self.server.values(self.client_address[0]).get(key)
        if self.headers["metadata-flavor"] != "Google" or value is None:
            return self.send_error(404 if value is None else 403)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(value.encode())

    def log_message(self, *_: object) -> None:
        pass
