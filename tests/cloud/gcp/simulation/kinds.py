"""What Compute Engine's documentation says of each kind of resource, beyond the shape that its discovery document gives."""

import re
from collections.abc import Iterator
from ipaddress import IPv4Network
from typing import Any

from .calls import Json, require
from .catalogue import IMAGE, URL, machine_type
from .iam import Iam, new_etag

MADE = "addresses|backendServices|disks|healthChecks|instances|networkEndpointGroups|networks|subnetworks|targetTcpProxies"
REFERENCE = re.compile(rf"(?:{URL})?(projects/[^/]+/(?:global|regions/[^/]+|zones/[^/]+)/(?:{MADE})/[^/]+)")
PUBLIC = IPv4Network("198.51.100.0/24")


def references(value: Any) -> Iterator[str]:
    """The links of the resources that it uses."""
    if isinstance(value, dict):
        yield from references([item for key, item in value.items() if key not in ("selfLink", "users")])
    elif isinstance(value, list):
        for item in value:
            yield from references(item)
    elif isinstance(value, str) and (found := REFERENCE.fullmatch(value)):
        yield found[1]


def with_urls(value: Any) -> Any:
    """A link may be given in part, and always comes back whole."""
    if isinstance(value, dict):
        return {key: with_urls(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_urls(item) for item in value]
    return URL + value if isinstance(value, str) and re.fullmatch(r"projects/\S+", value) else value


class Kinds:
    def __init__(self, resources: dict[str, Json], iam: Iam) -> None:
        self.resources, self.iam = resources, iam
        self.taken: set[str] = set()

    def at(self, url: str) -> Json:
        return self.resources[url.removeprefix(URL)]

    def all(self, collection: str) -> list[Json]:
        return [it for link, it in self.resources.items() if link.split("/")[-2] == collection]

    def free_address(self, network: IPv4Network) -> str:
        address = next(str(it) for it in network.hosts() if it > network[1] and str(it) not in self.taken)
        self.taken.add(address)
        return address

    def proxy_subnets(self, network: str) -> list[Json]:
        return [
            it for it in self.all("subnetworks") if it["network"] == network and it.get("purpose") == "REGIONAL_MANAGED_PROXY"
        ]

    def complete(self, collection: str, new: Json) -> None:
        """Checks a new resource, and adds what Google adds."""
        for key, value in new.get("labels", {}).items():
            require(re.fullmatch(r"[a-z][-\w]{0,62}=[-a-z0-9_]{0,63}", f"{key}={value}"), f"{key}={value} is no label")
        match collection:
            case "subnetworks":
                peers = [IPv4Network(it["ipCidrRange"]) for it in self.all(collection) if it["network"] == new["network"]]
                network = IPv4Network(new["ipCidrRange"])
                require(not any(network.overlaps(it) for it in peers), "the subnets overlap")
                require("purpose" not in new or network.prefixlen <= 26, "proxies need a /26")
            case "addresses":
                is_internal = new["addressType"] == "INTERNAL"
                new["address"] = self.free_address(
                    IPv4Network(self.at(new["subnetwork"])["ipCidrRange"]) if is_internal else PUBLIC
                )
            case "firewalls":
                for email in new.get("sourceServiceAccounts", []) + new.get("targetServiceAccounts", []):
                    self.iam.require_known(email)
                require("sourceServiceAccounts" in new or "sourceRanges" in new, "a rule with no source lets everyone in")
            case "backendServices":
                require(len(new["healthChecks"]) == 1, "a backend service needs one health check")
                new["fingerprint"] = new_etag()
            case "forwardingRules":
                self.complete_forwarding(new)
            case "instances":
                self.complete_instance(new)

    def complete_forwarding(self, new: Json) -> None:
        address, scheme = self.at(new["IPAddress"]), new["loadBalancingScheme"]
        require(self.proxy_subnets(new["network"]), "an active proxy-only subnetwork is required")
        require(scheme == self.at(self.at(new["target"])["service"])["loadBalancingScheme"], "the schemes differ")
        require(scheme == f"{address['addressType']}_MANAGED", "the address is of another type")
        require(len(set(new["portRange"].split("-"))) == 1, "a proxy takes one port")
        sharing = [it for it in self.all("forwardingRules") if it["IPAddress"] == new["IPAddress"]]
        require(all(it["portRange"] != new["portRange"] for it in sharing), "the port is in use")
        is_shared = address["addressType"] == "EXTERNAL" or address.get("purpose") == "SHARED_LOADBALANCER_VIP"
        require(is_shared or not sharing, "the address is in use")

    def complete_instance(self, new: Json) -> None:
        machine_type(new["machineType"])
        self.iam.require_known(new["serviceAccounts"][0]["email"])
        require(all(len(it["value"]) <= 256 << 10 for it in new["metadata"]["items"]), "a metadata value is too long")
        [interface], [disk] = new["networkInterfaces"], new["disks"]
        given = disk.pop("initializeParams")
        require(given["sourceImage"] == URL + IMAGE, "there is no such image")
        disk |= {"diskSizeGb": given["diskSizeGb"], "deviceName": "persistent-disk-0"}
        subnet = self.at(interface["subnetwork"])
        interface |= {"network": subnet["network"], "networkIP": self.free_address(IPv4Network(subnet["ipCidrRange"]))}
        new["labelFingerprint"] = new_etag()
