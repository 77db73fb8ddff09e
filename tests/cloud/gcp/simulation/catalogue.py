"""What Compute Engine has before anyone makes anything: a region, machine types, an image and quotas."""

import re

from .calls import PROJECT, REGION, Call, Json, not_found

URL = "https://www.googleapis.com/compute/v1/"
ZONES = [f"{REGION}-{letter}" for letter in "bcd"]
IMAGE = "projects/debian-cloud/global/images/debian-13-trixie-v20261201"
REGIONAL_QUOTAS = {"CPUS": 24, "N2_CPUS": 24, "INSTANCES": 24, "SSD_TOTAL_GB": 2048, "STATIC_ADDRESSES": 8}
GLOBAL_QUOTAS = {"NETWORKS": 5, "SUBNETWORKS": 100, "ROUTERS": 10}


def machine_type(link: str) -> Json:
    zone, _, name = link.split("/")[-3:]
    shape = re.fullmatch(r"(e2|n2|t2a)-(?:standard-(\d+)|custom-(\d+)-(\d+))", name)
    if not shape or zone not in ZONES:
        raise not_found(link)
    cpus, architecture = int(shape[2] or shape[3]), "ARM64" if shape[1] == "t2a" else "X86_64"
    return {"name": name, "guestCpus": cpus, "memoryMb": int(shape[4] or cpus * 4096), "architecture": architecture}


def demands(link: str, resource: Json) -> dict[str, int]:
    """What a resource takes of each quota."""
    match link.split("/")[-2]:
        case "instances":
            cpus = "N2_CPUS" if "/n2-" in resource["machineType"] else "CPUS"
            disk = int(resource["disks"][0]["diskSizeGb"])
            return {cpus: machine_type(resource["machineType"])["guestCpus"], "INSTANCES": 1, "SSD_TOTAL_GB": disk}
        case "disks":
            return {"SSD_TOTAL_GB": int(resource["sizeGb"])}
        case "addresses":
            return {"STATIC_ADDRESSES": resource["addressType"] == "EXTERNAL"}
        case collection:
            return {collection.upper(): 1}


class Catalogue:
    def __init__(self, resources: dict[str, Json]) -> None:
        self.resources = resources
        self.limits = REGIONAL_QUOTAS | GLOBAL_QUOTAS
        self.full_zones: set[str] = set()

    def usage(self, metric: str) -> int:
        return sum(demands(link, it).get(metric, 0) for link, it in self.resources.items())

    def failure(self, link: str) -> tuple[int, str, str] | None:
        """Why the resource cannot be had after all: a status, a code and a message."""
        for metric in demands(link, self.resources[link]).keys() & self.limits.keys():
            if self.usage(metric) > self.limits[metric]:
                return 403, "QUOTA_EXCEEDED", f"Quota '{metric}' exceeded.  Limit: {self.limits[metric]}.0 in region {REGION}."
        if "/instances/" in link and (zone := link.split("/")[3]) in self.full_zones:
            message = f"The zone '{zone}' does not have enough resources available to fulfill the request."
            return 503, "ZONE_RESOURCE_POOL_EXHAUSTED", message
        return None

    def get(self, call: Call, link: str) -> Json:
        def quotas(names: dict[str, int]) -> list[Json]:
            return [{"metric": it, "limit": self.limits[it], "usage": self.usage(it)} for it in names]

        if call.collection == "machineTypes":
            return machine_type(link)
        if link in (IMAGE, "projects/debian-cloud/global/images/family/debian-13"):
            return {"name": IMAGE.rpartition("/")[2], "selfLink": URL + IMAGE, "architecture": "X86_64"}
        if link == f"projects/{PROJECT}":
            return {"name": PROJECT, "quotas": quotas(GLOBAL_QUOTAS)}
        if link == f"projects/{PROJECT}/regions/{REGION}":
            zones = [f"{URL}projects/{PROJECT}/zones/{it}" for it in ZONES]
            return {"name": REGION, "zones": zones, "quotas": quotas(REGIONAL_QUOTAS)}
        raise not_found(link)
