"""Cloud DNS."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from .calls import Call, Json, Refusal, not_found, require
from .iam import Iam, Principal


@dataclass
class Zone:
    description: Json
    records: list[Json] = field(default_factory=list)
    # Each with the time at which it was made.
    changes: list[tuple[float, Json]] = field(default_factory=list)

    def __post_init__(self) -> None:
        name = self.description["dnsName"]
        self.records += [{"name": name, "type": it, "ttl": 21600, "rrdatas": ["ns.example.test."]} for it in ("NS", "SOA")]


class Dns:
    def __init__(self, iam: Iam, require_network: Callable[[str], object]) -> None:
        self.iam, self.require_network = iam, require_network
        self.zones: dict[str, Zone] = {}
        # Until a change has reached the name servers.
        self.delay = 0.3

    def serve(self, who: Principal, call: Call) -> Json | None:
        self.iam.demand(who, call.id)
        if call.id == "dns.managedZones.list":
            zones = [it.description for it in self.zones.values()]
            return call.listing("managedZones", [it for it in zones if it["dnsName"] == call.query.get("dnsName", it["dnsName"])])
        if call.id == "dns.managedZones.create":
            return self.create(who, call.body)
        name = call.parts["managedZone"]
        if name not in self.zones:
            raise not_found(name)
        zone = self.zones[name]
        if call.id == "dns.resourceRecordSets.list":
            return call.listing("rrsets", [it for it in zone.records if it["name"] == call.query.get("name", it["name"])])
        if call.id == "dns.changes.create":
            return self.change(who, zone, call.body)
        if call.id == "dns.changes.list":
            changes = [it | {"status": "done" if time.monotonic() > at + self.delay else "pending"} for at, it in zone.changes]
            return call.listing("changes", changes[::-1] if call.query.get("sortOrder") == "descending" else changes)
        assert call.id == "dns.managedZones.delete", call.id
        if len(zone.records) > 2:
            raise Refusal(400, "containerNotEmpty", f"The resource named '{name}' cannot be deleted because it is not empty")
        del self.zones[name]
        return None

    def create(self, who: Principal, zone: Json) -> Json:
        require(zone["dnsName"].endswith(".") and "description" in zone, "a zone needs a full name and a description")
        for network in zone.get("privateVisibilityConfig", {}).get("networks", []):
            self.iam.demand(who, "dns.networks.bindPrivateDNSZone")
            require(network["networkUrl"].startswith("https://www.googleapis.com/compute/v1/"), "a network needs its whole URL")
            self.require_network(network["networkUrl"])
        if zone["name"] in self.zones:
            raise Refusal(409, "alreadyExists", f"The resource 'entity.managedZone' named '{zone['name']}' already exists")
        self.zones[zone["name"]] = Zone(zone)
        return zone

    def change(self, who: Principal, zone: Zone, change: Json) -> Json:
        additions, deletions = change.get("additions", []), change.get("deletions", [])
        require(additions or deletions, "a change cannot be empty")
        for record in deletions:
            self.iam.demand(who, "dns.resourceRecordSets.delete")
            require(record["type"] not in ("NS", "SOA"), "a zone keeps its NS and SOA")
            if record not in zone.records:
                raise not_found(record["name"])
        staying = [it for it in zone.records if it not in deletions]
        for record in additions:
            self.iam.demand(who, "dns.resourceRecordSets.create")
            require(record["name"].endswith(zone.description["dnsName"]), f"{record['name']} is outside the zone")
            if any((it["name"], it["type"]) == (record["name"], record["type"]) for it in staying):
                raise Refusal(409, "alreadyExists", f"The resource named '{record['name']} ({record['type']})' already exists")
        zone.records = staying + additions
        zone.changes.append((time.monotonic(), change | {"id": str(len(zone.changes))}))
        return zone.changes[-1][1] | {"status": "pending"}
