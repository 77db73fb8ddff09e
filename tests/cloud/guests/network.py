"""A cloud's network as real programs' settings: dnsmasq for DHCP and DNS, HAProxy for the load balancers, and nftables for the
firewall."""

from dataclasses import dataclass, field
from ipaddress import IPv4Network
from pathlib import Path
from typing import NamedTuple

from .machine import BRIDGE, Host, mac_of

PUBLIC_RESOLVER = "127.0.0.53"


class Listener(NamedTuple):
    name: str
    address: str
    port: int
    # Where its connections to the targets come from.
    source: str
    targets: list[tuple[str, int]]
    check_seconds: int
    # With none, the check only connects.
    https_check_path: str | None = None


class Opening(NamedTuple):
    source: str
    protocol: str
    # Such as 80 or 2379-2380.
    ports: str


@dataclass
class Network:
    hosts: list[Host] = field(default_factory=list)
    subnets: set[IPv4Network] = field(default_factory=set)
    listeners: list[Listener] = field(default_factory=list)
    # Addresses by name. A name also stands for all under it.
    private_names: dict[str, str] = field(default_factory=dict)
    public_names: dict[str, str] = field(default_factory=dict)
    # By the address that they lead to. An address that is not here has no firewall.
    openings: dict[str, list[Opening]] = field(default_factory=dict)

    def links(self) -> str:
        gateways = [f"address replace {subnet[1]}/{subnet.prefixlen} dev {BRIDGE}\n" for subnet in self.subnets]
        own = {address for it in self.listeners for address in (it.address, it.source)}
        return "".join(gateways + [f"address replace {it}/32 dev lo\n" for it in own])

    def names(self, is_private: bool) -> str:
        lines = ["no-resolv", "no-hosts", "bind-dynamic", "user=root", "pid-file=", "local=/#/"]
        records = self.private_names if is_private else self.public_names
        lines += [f"address=/{name.rstrip('.').removeprefix('*.')}/{address}" for name, address in sorted(records.items())]
        if not is_private:
            return "\n".join([*lines, f"listen-address={PUBLIC_RESOLVER}"])
        lines += [f"interface={BRIDGE}", "except-interface=lo", "leasefile-ro", "dhcp-authoritative", "quiet-dhcp"]
        lines += [f"dhcp-range={subnet[0]},static,{subnet.netmask},infinite" for subnet in sorted(self.subnets)]
        return "\n".join(lines + [f"dhcp-host={mac_of(it.address)},{it.address}" for it in self.hosts])

    def proxies(self, stats: Path) -> str:
        lines = ["global", f"stats socket {stats}", "maxconn 2000", "log stderr local0 emerg"]
        lines += ["defaults", "timeout connect 5s", "timeout client 350s", "timeout server 350s", "timeout check 8s"]
        # HAProxy does not start without a listener.
        lines += ["listen idle", f"bind {stats}.idle"]
        for it in self.listeners:
            lines += [f"listen {it.name}", f"bind {it.address}:{it.port}", f"source {it.source}"]
            check = f"check inter {it.check_seconds}s fall 3"
            if it.https_check_path:
                lines.append(f"option httpchk GET {it.https_check_path}")
                check += " check-ssl verify none"
            lines += [f"server {address} {address}:{port} {check}" for address, port in sorted(it.targets)]
        return "\n".join(lines) + "\n"

    def firewall(self) -> str:
        def rules(of_hosts: bool) -> str:
            lines = []
            for address, openings in self.openings.items():
                if any(host.address == address for host in self.hosts) == of_hosts:
                    lines += [f"ip daddr {address} ip saddr {it.source} {it.protocol} dport {it.ports} accept" for it in openings]
                    # Only what opens a connection is dropped, since a cloud's firewall lets replies in.
                    lines += [f"ip daddr {address} {it} drop" for it in ("tcp flags & (syn|ack) == syn", "udp dport 69-32767")]
            return "\n".join(lines)

        return f"""flush ruleset
            table bridge cloud {{ chain instances {{ type filter hook postrouting priority 0\n{rules(True)}\n}}\n}}
            table ip cloud {{ chain balancers {{ type filter hook input priority 0\n{rules(False)}\n}}\n}}\n"""
