"""Makes real what moto only lists: after each change, guests and network are brought in line with the account."""

import base64
import csv
import socket
import subprocess
import threading
import time
import traceback
from pathlib import Path

from aws.simulation import Simulation
from aws.simulation.calls import Answer, Call

from . import metadata
from .machine import BRIDGE, Machine
from .network import PUBLIC_RESOLVER, Network


def feed(text: str, *command: str) -> None:
    subprocess.run(command, input=text, text=True, check=True)


class Guests:
    def __init__(self, work: Path) -> None:
        feed(f"address add {metadata.ADDRESS}/32 dev lo\n", "ip", "-batch", "-")
        self.cloud, self.work = Simulation(metadata.ADDRESS), work
        feed(f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge\nlink set {BRIDGE} up\n", "ip", "-batch", "-")
        # Both are this namespace's own.
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        (work / "resolv.conf").write_text(f"nameserver {PUBLIC_RESOLVER}\n")
        subprocess.run(["mount", "--bind", work / "resolv.conf", "/etc/resolv.conf"], check=True)

        self.metadata = metadata.Metadata()
        self.machines: dict[str, Machine] = {}
        self.balancer_addresses: dict[str, str] = {}
        self.programs: dict[str, list[subprocess.Popen[bytes]]] = {}
        self.changed, self.is_closed = threading.Event(), False
        self.cloud.front.before.append(self.answer)
        self.cloud.front.after.append(lambda call: self.changed.set() if call.is_change else None)
        for task in (self.metadata.serve_forever, self.follow_account):
            threading.Thread(target=task, daemon=True).start()

    def follow_account(self) -> None:
        while self.changed.wait():
            time.sleep(0.5)
            self.changed.clear()
            try:
                with self.cloud.front.lock:
                    if self.is_closed:
                        return
                    self.converge(Network(self.cloud, self.balancer_addresses))
            except Exception:  # noqa: BLE001 - Whatever it was, the test must hear of it.
                traceback.print_exc()
                self.cloud.front.complaints.append(traceback.format_exc())

    def converge(self, network: Network) -> None:
        feed(network.links(), "ip", "-batch", "-")
        feed(network.firewall(), "nft", "--file", "-")
        for name, is_private in [("private", True), ("public", False)]:
            if settings := self.rewrite(name, network.names(is_private)):
                self.stop(name)
                self.programs[name] = [subprocess.Popen(["dnsmasq", "--keep-in-foreground", f"--conf-file={settings}"])]
        if settings := self.rewrite("haproxy", network.proxies(self.work / "stats")):
            earlier = self.programs.setdefault("haproxy", [])
            # Those finish the connections that they have.
            ids = [str(it.pid) for it in earlier if it.poll() is None]
            earlier.append(subprocess.Popen(["haproxy", "-q", "-db", "-f", settings, "-sf", *ids]))

        instances = {instance["InstanceId"]: instance for instance in network.instances}
        for name in self.machines.keys() - instances.keys():
            self.machines.pop(name).end()
        for name in instances.keys() - self.machines.keys():
            data = self.cloud.ec2.describe_instance_attribute(InstanceId=name, Attribute="userData")["UserData"]["Value"]
            instance, role = instances[name], self.cloud.front.identities.of_instance(instances[name])
            self.metadata.trees[instance["PrivateIpAddress"]] = metadata.tree_of(instance, data, role)
            self.machines[name] = Machine(instance, self.work)
        links = [it for volume in self.cloud.of_kind("volume") for it in volume["Attachments"] if it["Device"] != "/dev/xvda"]
        for name, machine in self.machines.items():
            machine.have_volumes({it["VolumeId"] for it in links if it["InstanceId"] == name})

    def rewrite(self, name: str, text: str) -> Path | None:
        """Returns the file if it has changed."""
        file = self.work / f"{name}.conf"
        if file.exists() and file.read_text() == text:
            return None
        file.write_text(text)
        return file

    def answer(self, call: Call) -> Answer | None:
        if call.action == "GetConsoleOutput":
            machine = self.machines.get(call["InstanceId"])
            output = base64.b64encode(machine.console.read_bytes()[-65536:] if machine else b"")
            return Answer(b"<GetConsoleOutputResponse><output>%s</output></GetConsoleOutputResponse>" % output)
        if call.action != "DescribeTargetHealth":
            return None
        states, members = self.target_states(call["TargetGroupArn"].split("/")[1]), ""
        for it in self.cloud.elb.describe_target_health(**call.parameters)["TargetHealthDescriptions"]:
            address = it["Target"]["Id"]
            members += f"<member><Target><Id>{address}</Id></Target>"
            members += f"<TargetHealth><State>{states.get(address, 'initial')}</State></TargetHealth></member>"
        result = f"<{call.action}Result><TargetHealthDescriptions>{members}</TargetHealthDescriptions></{call.action}Result>"
        return Answer(f"<{call.action}Response>{result}</{call.action}Response>".encode())

    def target_states(self, group: str) -> dict[str, str]:
        with socket.socket(socket.AF_UNIX) as stats:
            stats.connect(str(self.work / "stats"))
            stats.sendall(b"show stat\n")
            rows = [row for row in csv.DictReader(stats.makefile()) if row["# pxname"] == group]
        return {row["svname"]: "healthy" if row["status"].startswith("UP") else "unhealthy" for row in rows}

    def stop(self, name: str) -> None:
        for process in self.programs.pop(name, []):
            process.kill()
            process.wait()

    def close(self) -> None:
        with self.cloud.front.lock:
            self.is_closed = True
            for machine in self.machines.values():
                machine.end()
            for name in list(self.programs):
                self.stop(name)
        self.cloud.close()
