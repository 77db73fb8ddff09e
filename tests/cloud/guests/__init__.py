"""Makes real what a simulated cloud only lists: after each change, guests and network are brought in line with it."""

import csv
import socket
import subprocess
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from .machine import BRIDGE, Machine
from .network import PUBLIC_RESOLVER, Network

# The stand-in for the metadata service, as image.sh has it. The cloud's API is on this address too.
ADDRESS, METADATA_PORT = "192.0.2.1", 8169


def feed(text: str, *command: str) -> None:
    subprocess.run(command, input=text, text=True, check=True)


class Guests:
    def __init__(self, work: Path) -> None:
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "start this through run.sh"
        setup = f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge\nlink set {BRIDGE} up\n"
        feed(f"address add {ADDRESS}/32 dev lo\n{setup}", "ip", "-batch", "-")
        # Both are this namespace's own.
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        (work / "resolv.conf").write_text(f"nameserver {PUBLIC_RESOLVER}\n")
        subprocess.run(["mount", "--bind", work / "resolv.conf", "/etc/resolv.conf"], check=True)

        self.work = work
        self.machines: dict[str, Machine] = {}
        self.programs: dict[str, list[subprocess.Popen[bytes]]] = {}
        self.failures: list[str] = []
        self.changed, self.is_closed, self.turn = threading.Event(), False, threading.Lock()

    def follow(self, read: Callable[[], Network], lock: AbstractContextManager[object]) -> None:
        """From now on, each time that `changed` is set. `lock` is the cloud's."""

        def loop() -> None:
            while self.changed.wait():
                time.sleep(0.5)
                self.changed.clear()
                try:
                    with lock, self.turn:
                        if self.is_closed:
                            return
                        self.converge(read())
                except Exception:  # noqa: BLE001 - Whatever it was, the test must hear of it.
                    traceback.print_exc()
                    self.failures.append(traceback.format_exc())

        threading.Thread(target=loop, daemon=True).start()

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

        for name in self.machines.keys() - {host.id for host in network.hosts}:
            self.machines.pop(name).end()
        for host in network.hosts:
            if host.id not in self.machines:
                self.machines[host.id] = Machine(host, self.work)
            for volume in self.machines[host.id].volumes - host.volumes:
                self.machines[host.id].detach(volume)
        for host in network.hosts:
            for volume in host.volumes - self.machines[host.id].volumes:
                self.machines[host.id].attach(volume)

    def rewrite(self, name: str, text: str) -> Path | None:
        """Returns the file if it has changed."""
        file = self.work / f"{name}.conf"
        if file.exists() and file.read_text() == text:
            return None
        file.write_text(text)
        return file

    def console(self, host_id: str) -> bytes:
        machine = self.machines.get(host_id)
        return machine.console.read_bytes()[-65536:] if machine else b""

    def health(self, listener: str) -> dict[str, bool]:
        """By the target's address."""
        with socket.socket(socket.AF_UNIX) as stats:
            stats.connect(str(self.work / "stats"))
            stats.sendall(b"show stat\n")
            rows = [row for row in csv.DictReader(stats.makefile()) if row["# pxname"] == listener]
        return {row["svname"]: row["status"].startswith("UP") for row in rows}

    def stop(self, name: str) -> None:
        for process in self.programs.pop(name, []):
            process.kill()
            process.wait()

    def close(self) -> None:
        with self.turn:
            self.is_closed = True
            for machine in self.machines.values():
                machine.end()
            for name in list(self.programs):
                self.stop(name)
        assert not self.failures, "\n".join(self.failures)
