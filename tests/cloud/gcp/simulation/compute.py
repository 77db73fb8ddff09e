"""Compute Engine: resources by their links, and the operations that change them."""

import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from .calls import PROJECT, Call, Json, Refusal, not_found, require
from .catalogue import URL, Catalogue
from .iam import Iam, Principal, new_etag
from .kinds import Kinds, references, with_urls

VERBS = {"insert": "create", "patch": "update", "aggregatedList": "list", "getFromFamily": "get", "listNetworkEndpoints": "get"}
# For what a new resource uses.
USES = {
    "backendServices": "regionBackendServices.use",
    "healthChecks": "regionHealthChecks.useReadOnly",
    "targetTcpProxies": "regionTargetTcpProxies.use",
}
Failure = tuple[int, str, str] | None


@dataclass
class Pending:
    operation: Json
    due: float
    finish: Callable[[], Failure]


class Compute:
    def __init__(self, iam: Iam) -> None:
        self.iam = iam
        self.resources: dict[str, Json] = {}
        self.catalogue, self.kinds = Catalogue(self.resources), Kinds(self.resources, iam)
        self.endpoints: dict[str, list[Json]] = {}
        # By their links, and by their request ids.
        self.operations: dict[str, Json] = {}
        self.pending: list[Pending] = []
        # Links of what is still being made.
        self.unready: set[str] = set()
        self.delay = 0.2
        # Whether each endpoint of a group is healthy, and what an instance has printed.
        self.health: Callable[[str, Json], str] = lambda group, endpoint: "UNHEALTHY"
        self.console: Callable[[Json], str] = lambda instance: f"{instance['name']} has no guest\n"

    def advance(self) -> bool:
        """Ends the operations whose time has come. Returns whether there were any."""
        due = [it for it in self.pending if it.due <= time.monotonic()]
        for pending in due:
            self.pending.remove(pending)
            pending.operation["status"] = "DONE"
            if failure := pending.finish():
                status, code, message = failure
                pending.operation |= {"httpErrorStatusCode": status, "error": {"errors": [{"code": code, "message": message}]}}
        return bool(due)

    def existing(self, url: str) -> Json:
        if (link := url.removeprefix(URL)) not in self.resources:
            raise not_found(link)
        return self.resources[link]

    def ready(self, url: str) -> Json:
        if url.removeprefix(URL) in self.unready:
            raise Refusal(400, "resourceNotReady", f"The resource '{url}' is not ready")
        return self.existing(url)

    def serve(self, who: Principal, call: Call) -> Json:
        self.iam.demand(
            who, f"compute.{call.collection}.{VERBS.get(call.verb, call.verb)}".replace("detachNetwork", "attachNetwork")
        )
        link = call.path.removeprefix("/compute/v1/")
        if call.collection in ("images", "machineTypes", "projects", "regions"):
            return self.catalogue.get(call, link)
        if call.parts["project"] != PROJECT:
            raise not_found(f"projects/{call.parts['project']}")
        if call.collection.endswith("Operations"):
            return self.operations[link]
        if call.verb == "insert":
            link += "/" + call.body["name"]
        elif call.verb not in ("get", "list", "aggregatedList", "patch", "delete"):
            link = link.rpartition("/")[0]
        if not call.is_change:
            return self.read(call, link)

        request = call.query.get("requestId", str(uuid.uuid4()))
        require(str(uuid.UUID(request)) == request, "a request id is a UUID")
        if request not in self.operations:
            finish = self.insert(who, call, link) if call.verb == "insert" else self.change(who, call, link)
            name = f"operation-{uuid.uuid4().hex}"
            place = f"{link.rsplit('/', 2)[0]}/operations/{name}"
            operation = {"name": name, "status": "RUNNING", "selfLink": URL + place, "targetLink": URL + link}
            self.operations[request] = self.operations[place] = operation
            self.pending.append(Pending(operation, time.monotonic() + self.delay, finish))
        return self.operations[request]

    def read(self, call: Call, link: str) -> Json:
        if call.verb == "get":
            return self.existing(link)
        if call.verb == "getSerialPortOutput":
            return {"contents": self.console(self.ready(link))}
        if call.verb == "listNetworkEndpoints":
            self.ready(link)
            listed = [{"networkEndpoint": it, "healths": [{"healthState": self.health(link, it)}]} for it in self.endpoints[link]]
            return call.listing("items", listed)
        field, comparison, pattern = call.query.get("filter", "name eq .*").split(" ")
        require(comparison == "eq", "only that form of filter is known here")
        collection = link.rpartition("/")[2]
        found = [it for it in self.kinds.all(collection) if re.fullmatch(pattern, it.get(field, ""))]
        if call.verb == "list":
            return call.listing("items", found)
        (page, more), scopes = call.page(found), {"zones/us-east1-b": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
        for item in page:
            scopes.setdefault("zones/" + item["zone"].rpartition("/")[2], {}).setdefault(collection, []).append(item)
        return {"items": scopes} | more

    def demand_uses(self, who: Principal, body: Json) -> None:
        for used in references(body):
            self.ready(used)
            collection = used.split("/")[-2]
            # A network's own parts change its policy.
            if collection != "networks":
                self.iam.demand(who, "compute." + USES.get(collection, f"{collection}.use"))

    def insert(self, who: Principal, call: Call, link: str) -> Callable[[], Failure]:
        if link in self.resources:
            raise Refusal(409, "alreadyExists", f"The resource '{link}' already exists")
        self.demand_uses(who, call.body)
        for account in call.body.get("serviceAccounts", []):
            self.iam.demand(who, "iam.serviceAccounts.actAs", account["email"])
        scope, collection, _ = link.rsplit("/", 2)
        new = with_urls(call.body) | {"selfLink": URL + link, "id": str(uuid.uuid4().int >> 65)}
        new |= {"zone": URL + scope} if "/zones/" in scope else {}
        self.kinds.complete(collection, new)
        before, after = {"instances": ("PROVISIONING", "RUNNING"), "disks": ("CREATING", "READY")}.get(collection, ("", ""))
        self.resources[link], self.endpoints[link] = new | ({"status": before} if before else {}), []
        self.unready.add(link)

        def finish() -> Failure:
            self.unready.remove(link)
            if failure := self.catalogue.failure(link):
                del self.resources[link]
            elif after:
                self.resources[link]["status"] = after
            return failure

        return finish

    def change(self, who: Principal, call: Call, link: str) -> Callable[[], Failure]:
        resource, body = self.ready(link), with_urls(call.body)
        if call.verb == "delete":
            return self.delete(link)
        self.demand_uses(who, call.body)
        match call.verb:
            case "patch" | "setLabels":
                for key in {"fingerprint", "labelFingerprint"} & resource.keys():
                    if body.get(key) != resource[key]:
                        raise Refusal(412, "conditionNotMet", "Invalid fingerprint.")
                    body[key] = new_etag()
                resource |= body
            case "attachNetworkEndpoints":
                for endpoint in body["networkEndpoints"]:
                    [interface] = self.ready(f"{resource['zone']}/instances/{endpoint['instance']}")["networkInterfaces"]
                    is_there = (interface["subnetwork"], interface["networkIP"]) == (
                        resource["subnetwork"],
                        endpoint["ipAddress"],
                    )
                    require(is_there, f"{endpoint} is not in the group's subnet")
                self.endpoints[link] += [it for it in body["networkEndpoints"] if it not in self.endpoints[link]]
            case "detachNetworkEndpoints":
                self.endpoints[link] = [it for it in self.endpoints[link] if it not in body["networkEndpoints"]]
            case "attachDisk":
                disk = self.ready(body["source"])
                require(disk["zone"] == resource["zone"], "the disk is in another zone")
                if disk.get("users"):
                    raise Refusal(400, "resourceInUseByAnotherResource", f"The disk '{body['source']}' is already being used")
                disk["users"] = [resource["selfLink"]]
                resource["disks"].append(body)
            case "detachDisk":
                attached = [it for it in resource["disks"] if it["deviceName"] == call.query["deviceName"]]
                if not attached:
                    raise Refusal(400, "invalid", f"No attached disk found with device name '{call.query['deviceName']}'")
                resource["disks"].remove(attached[0])
                del self.existing(attached[0]["source"])["users"]
            case _:
                raise NotImplementedError(call.id)
        return lambda: None

    def delete(self, link: str) -> Callable[[], Failure]:
        resource = self.resources[link]
        users = [name for name, it in self.resources.items() if link in references(it)]
        if resource.get("purpose") == "REGIONAL_MANAGED_PROXY":
            users += [it["name"] for it in self.kinds.all("forwardingRules") if it["network"] == resource["network"]]
        if users:
            message = f"The resource '{link}' is already being used by '{users[0]}'"
            raise Refusal(400, "resourceInUseByAnotherResource", message)
        self.unready.add(link)

        def finish() -> Failure:
            self.unready.remove(link)
            del self.resources[link]
            for disk in self.kinds.all("disks"):
                if disk.get("users") == [URL + link]:
                    del disk["users"]
            for group in self.endpoints.values() if "/instances/" in link else []:
                group[:] = [it for it in group if it["instance"] != resource["name"]]
            return None

        return finish
