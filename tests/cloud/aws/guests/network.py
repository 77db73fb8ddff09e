"""The account's network as real programs' settings: dnsmasq for DHCP and Route 53, HAProxy for the load balancers,
and nftables for the security groups."""

from ipaddress import IPv4Network
from pathlib import Path
from typing import Any

from aws.account import Account

from .machine import BRIDGE, mac_of

PUBLIC_RESOLVER = "127.0.0.53"


class Network:
    def __init__(self, account: Account, balancer_addresses: dict[str, str]) -> None:
        """`balancer_addresses` is by DNS name, and is added to."""
        self.account, self.addresses = account, balancer_addresses
        self.instances, self.balancers = account.instances(), account.balancers()
        used = {instance["SubnetId"] for instance in self.instances}
        self.subnets = [IPv4Network(it["CidrBlock"]) for it in account.of_kind("subnet") if it["SubnetId"] in used]
        for balancer in self.balancers:
            self.addresses.setdefault(balancer["DNSName"].lower(), f"198.51.100.{len(self.addresses) + 1}")

    def address_of(self, balancer: dict[str, Any]) -> str:
        return self.addresses[balancer["DNSName"].lower()]

    def links(self) -> str:
        gateways = [f"address replace {subnet[1]}/{subnet.prefixlen} dev {BRIDGE}\n" for subnet in self.subnets]
        return "".join(gateways + [f"address replace {it}/32 dev lo\n" for it in self.addresses.values()])

    def names(self, is_private: bool) -> str:
        lines = ["no-resolv", "no-hosts", "bind-dynamic", "user=root", "pid-file=", "local=/#/"]
        lines += [f"host-record={name},{address}" for name, address in self.addresses.items()]
        for zone in self.account.zones():
            for record in self.account.records(zone["Id"]) if zone["Config"]["PrivateZone"] == is_private else []:
                address = self.addresses.get(record.get("AliasTarget", {}).get("DNSName", "").rstrip(".").lower())
                name = record["Name"].rstrip(".").replace("\\052", "*").removeprefix("*.")
                lines += [f"address=/{name}/{address}"] if address else []
        if not is_private:
            return "\n".join([*lines, f"listen-address={PUBLIC_RESOLVER}"])
        lines += [f"interface={BRIDGE}", "except-interface=lo", "leasefile-ro", "dhcp-authoritative", "quiet-dhcp"]
        lines += [f"dhcp-range={subnet[0]},static,{subnet.netmask},infinite" for subnet in self.subnets]
        return "\n".join(
            lines + [f"dhcp-host={mac_of(it['PrivateIpAddress'])},{it['PrivateIpAddress']}" for it in self.instances]
        )

    def proxies(self, stats: Path) -> str:
        lines = ["global", f"stats socket {stats}", "maxconn 2000", "log stderr local0 emerg"]
        lines += ["defaults", "timeout connect 5s", "timeout client 350s", "timeout server 350s", "timeout check 8s"]
        # HAProxy does not start without a listener.
        lines += ["listen idle", f"bind {stats}.idle"]
        groups = {it["TargetGroupArn"]: it for it in self.account.all("elbv2", "describe_target_groups", "TargetGroups")}
        for balancer in self.balancers:
            address = self.address_of(balancer)
            for listener in self.account.listeners(balancer["LoadBalancerArn"]):
                group = groups[listener["DefaultActions"][0]["TargetGroupArn"]]
                lines += [f"listen {group['TargetGroupName']}", f"bind {address}:{listener['Port']}", f"source {address}"]
                check = f"check inter {group['HealthCheckIntervalSeconds']}s fall {group['UnhealthyThresholdCount']}"
                if group["HealthCheckProtocol"] == "HTTPS":
                    lines.append(f"option httpchk GET {group['HealthCheckPath']}")
                    check += " check-ssl verify none"
                health = self.account.elb.describe_target_health(TargetGroupArn=group["TargetGroupArn"])
                for target in sorted(it["Target"]["Id"] for it in health["TargetHealthDescriptions"]):
                    lines.append(f"server {target} {target}:{group['Port']} {check}")
        return "\n".join(lines) + "\n"

    def firewall(self) -> str:
        instances = {it["PrivateIpAddress"]: [group["GroupId"] for group in it["SecurityGroups"]] for it in self.instances}
        balancers = {self.address_of(it): it["SecurityGroups"] for it in self.balancers}
        permissions = {group["GroupId"]: group["IpPermissions"] for group in self.account.of_kind("group")}

        def rules(members: dict[str, list[str]]) -> str:
            lines = []
            for address, groups in members.items():
                for rule in (rule for group in groups for rule in permissions[group]):
                    named = {it["GroupId"] for it in rule["UserIdGroupPairs"]}
                    sources = [it for it, own in (instances | balancers).items() if named & set(own)]
                    ports = f"{rule['IpProtocol']} dport {rule['FromPort']}-{rule['ToPort']}"
                    for source in sources + [it["CidrIp"] for it in rule["IpRanges"]]:
                        lines.append(f"ip daddr {address} ip saddr {source} {ports} accept")
                # Only what opens a connection is dropped, since a group lets replies in.
                lines += [f"ip daddr {address} {it} drop" for it in ("tcp flags & (syn|ack) == syn", "udp dport 69-32767")]
            return "\n".join(lines)

        return f"""flush ruleset
            table bridge groups {{ chain instances {{ type filter hook postrouting priority 0\n{rules(instances)}\n}}\n}}
            table ip groups {{ chain balancers {{ type filter hook input priority 0\n{rules(balancers)}\n}}\n}}\n"""
