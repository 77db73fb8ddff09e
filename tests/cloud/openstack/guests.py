"""The lab's project, with a real guest for each of Nova's fake servers, and a real network for what Neutron and Octavia list."""

import base64
import json
import subprocess
import threading
from contextlib import nullcontext
from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

from guests import Guests
from guests.machine import Host
from guests.network import Listener, Network, Opening

from .front import Answer, Call
from .project import Project

Item = dict[str, Any]
# OpenStack finishes a change after it has answered, so the guests look again after these many seconds.
LOOKS = (0, 4, 12, 30, 60)
VIRTUAL_PORTS = {"api-vip": [6443, 6444, 9979], "ingress-vip": [80, 443]}


def address_of(port: Item) -> str:
    return port["fixed_ips"][0]["ip_address"]


class WithGuests(Project):
    def __init__(self, guests: Guests, has_octavia: bool = True) -> None:
        super().__init__(has_octavia)
        self.guests = guests
        self.front.after.append(self.notice)
        guests.follow(self.network, nullcontext())

    def notice(self, call: Call, _: Answer) -> Answer | None:
        if "os-getConsoleOutput" in (call.json or {}):
            output = self.guests.console(call.path.split("/")[-2]).decode(errors="replace")
            return Answer(200, json.dumps({"output": output}).encode())
        for seconds in LOOKS if call.is_change else []:
            timer = threading.Timer(seconds, self.guests.changed.set)
            timer.daemon = True
            timer.start()
        return None

    def network(self) -> Network:
        servers = [it for it in self.of_kind("instance") if it["status"] == "ACTIVE"]
        ports, volumes = self.of_kind("port"), self.of_kind("volume")
        plugged = [(server, port) for server in servers for port in ports if port["device_id"] == server["id"]]
        floating = {it["port_id"]: it["floating_ip_address"] for it in self.of_kind("address")}
        exposed = {port["name"].split("-", 2)[2]: (port, floating[port["id"]]) for port in ports if port["id"] in floating}
        # As the installer asks of the user.
        records = {"api": "api.demo.example.test", "ingress": "apps.demo.example.test"}
        return Network(
            hosts=[self.host(server, port, volumes) for server, port in plugged],
            subnets={IPv4Network(it["cidr"]) for it in self.of_kind("subnet") if it["project_id"] == self.id},
            listeners=self.balanced(floating) + self.translated(exposed),
            public_names={name: it[1] for key, name in records.items() for part, it in exposed.items() if part.startswith(key)},
            openings=self.openings([port for _, port in plugged]),
        )

    def host(self, server: Item, port: Item, volumes: list[Item]) -> Host:
        attached = {it["id"] for it in volumes if any(link["server_id"] == server["id"] for link in it["attachments"])}
        system = f"product=OpenStack Nova,uuid={server['id']}"
        return Host(server["id"], address_of(port), system, attached, self.config_drive(server), has_virtio_volumes=True)

    def config_drive(self, server: Item) -> Path:
        drive, tree = self.guests.work / f"{server['id']}.drive", self.guests.work / server["id"]
        if not drive.exists():
            assert server["config_drive"], "the guests have no metadata service"
            folder = tree / "openstack/latest"
            folder.mkdir(parents=True)
            (folder / "meta_data.json").write_text(json.dumps({"uuid": server["id"], "hostname": f"{server['name']}.novalocal"}))
            (folder / "user_data").write_bytes(base64.b64decode(self.user_data(server)))
            subprocess.run(["mkfs.ext4", "-q", "-L", "config-2", "-d", tree, drive, "4M"], check=True, capture_output=True)
        return drive

    def balanced(self, floating: dict[str, str]) -> list[Listener]:
        balancers, found = self.of_kind("balancer"), []
        pools = self.of_kind("pool") if balancers else []
        monitors = {it["id"]: it for it in self.of_kind("monitor")} if balancers else {}
        for listener in self.of_kind("listener") if balancers else []:
            for balancer in (it for it in balancers if {"id": listener["id"]} in it["listeners"]):
                own_pools = (it for it in pools if it["id"] == listener["default_pool_id"])
                # A pool that is still being made has no monitor.
                for pool in (it for it in own_pools if it.get("healthmonitor_id") in monitors):
                    own, monitor = balancer["vip_address"], monitors[pool["healthmonitor_id"]]
                    members = self.members(pool) if balancer["provisioning_status"] != "PENDING_DELETE" else []
                    targets = [(it["address"], it["protocol_port"]) for it in members]
                    place = (floating.get(balancer["vip_port_id"], own), listener["protocol_port"])
                    found.append(Listener(listener["name"], *place, own, targets, monitor["delay"], monitor["url_path"]))
        return found

    def members(self, pool: Item) -> list[Item]:
        try:
            return self.session.all("load-balancer", f"/v2/lbaas/pools/{pool['id']}/members", "members")
        except AssertionError as error:
            assert ": 404 " in str(error), error
            return []

    def translated(self, exposed: dict[str, tuple[Item, str]]) -> list[Listener]:
        """A proxy stands for the router's translation of a floating address to a virtual one."""
        return [
            Listener(f"{part}-{number}", address, number, address, [(address_of(port), number)], 2)
            for part, (port, address) in exposed.items()
            for number in VIRTUAL_PORTS.get(part, [])
        ]

    def openings(self, ports: list[Item]) -> dict[str, list[Opening]]:
        rules = [rule for group in self.of_kind("group") for rule in group["security_group_rules"] if rule["port_range_min"]]

        def of_rule(rule: Item) -> list[Opening]:
            members = [address_of(it) for it in ports if rule["remote_group_id"] in it["security_groups"]]
            sources = members if rule["remote_group_id"] else [rule["remote_ip_prefix"] or "0.0.0.0/0"]
            return [Opening(it, rule["protocol"], f"{rule['port_range_min']}-{rule['port_range_max']}") for it in sources]

        return {
            address_of(port): [
                it for rule in rules if rule["security_group_id"] in port["security_groups"] for it in of_rule(rule)
            ]
            for port in ports
        }
