"""AWS takes its time: it lists a new thing late and in pages, and some things are pending for minutes."""

import re
import time
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .calls import Answer, Call, Refusal

EC2_ID = re.compile(r"\b(?:vpc|vpce|subnet|igw|nat|eipalloc|rtb|sg|i|vol)-[0-9a-f]{8,17}\b")
NOT_FOUND = {
    "vpc": "InvalidVpcID.NotFound",
    "vpce": "InvalidVpcEndpointId.NotFound",
    "subnet": "InvalidSubnetID.NotFound",
    "igw": "InvalidInternetGatewayID.NotFound",
    "nat": "NatGatewayNotFound",
    "eipalloc": "InvalidAllocationID.NotFound",
    "rtb": "InvalidRouteTableID.NotFound",
    "sg": "InvalidGroup.NotFound",
    "i": "InvalidInstanceID.NotFound",
    "vol": "InvalidVolume.NotFound",
}


@dataclass
class Delays:
    """In seconds."""

    lag: float = 0.3
    profile: float = 1
    nat: float = 1
    balancer: float = 1
    record: float = 1
    # How long a call takes, by the start of its action.
    calls: dict[str, float] = field(default_factory=dict)

    def of_call(self, action: str) -> float:
        return next((seconds for start, seconds in self.calls.items() if action.startswith(start)), 0)


class Timing:
    def __init__(self) -> None:
        self.delays, self.page_size = Delays(), 3
        self.births: dict[str, float] = {}

    def is_younger(self, name: str | None, seconds: float) -> bool:
        return name in self.births and time.monotonic() - self.births[name] < seconds

    def before(self, call: Call) -> None:
        if call.service != "ec2":
            return
        named = {key: value for key, value in call.parameters.items() if key != "Filters"}
        for name in EC2_ID.findall(str(named)):
            if self.is_younger(name, self.delays.lag):
                raise Refusal(NOT_FOUND[name.partition("-")[0]], f"The ID '{name}' does not exist")
        if self.is_younger(profile := named.get("IamInstanceProfile", {}).get("Name"), self.delays.profile):
            message = f"Value ({profile}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name"
            raise Refusal("InvalidParameterValue", message)
        if call.action == "CreateRoute" and self.is_younger(nat := named.get("NatGatewayId"), self.delays.nat):
            raise Refusal("InvalidNatGatewayID.NotFound", f"The natGateway ID '{nat}' does not exist")

    def after(self, call: Call, answer: Answer) -> Answer:
        if answer.status >= 300 or not answer.body or call.service in ("s3", "servicequotas"):
            return answer
        root = ElementTree.fromstring(answer.body)
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        if call.is_change:
            self.note_births(call, root)
        self.show_pending(call, root)
        if call.action.startswith("Describe"):
            self.cut_to_page(call, root)
        return Answer(ElementTree.tostring(root), answer.status)

    def note_births(self, call: Call, root: Element) -> None:
        names = set(EC2_ID.findall(" ".join(root.itertext()))) - set(EC2_ID.findall(str(call.parameters)))
        names = names if call.service == "ec2" else set()
        if call.action == "CreateInstanceProfile":
            names = {call["InstanceProfileName"]}
        elif call.action == "CreateLoadBalancer":
            names = {root.findtext(".//LoadBalancerArn", "")}
        elif call.action == "ChangeResourceRecordSets":
            # moto gives every change the same id.
            change = root.find("ChangeInfo/Id")
            assert change is not None
            change.text = f"/change/C{len(self.births)}"
            names = {change.text}
        for name in names:
            self.births.setdefault(name, time.monotonic())

    def show_pending(self, call: Call, root: Element) -> None:
        def put(parent: Element, path: str, text: str) -> None:
            for element in parent.findall(path):
                element.text = text

        for nat in root.findall("natGatewaySet/item[state='available']"):
            if self.is_younger(nat.findtext("natGatewayId"), self.delays.nat):
                put(nat, "state", "pending")
        for balancer in root.findall(".//LoadBalancers/member"):
            is_new = self.is_younger(balancer.findtext("LoadBalancerArn"), self.delays.balancer)
            put(balancer, "State/Code", "provisioning" if is_new else "active")
        if call.action == "GetChange":
            is_new = self.is_younger(f"/change/{call['Id']}", self.delays.record)
            put(root, "ChangeInfo/Status", "PENDING" if is_new else "INSYNC")

    def cut_to_page(self, call: Call, root: Element) -> None:
        is_ec2 = call.service == "ec2"
        parent = root if is_ec2 else root[0] if root[0].tag.endswith("Result") else root[1]
        items = next((child for child in parent if len(child)), None)
        if items is None:
            return
        items[:] = [item for item in items if not self.is_unlisted(item)]
        taken, given = ("NextToken", "nextToken") if is_ec2 else ("Marker", "NextMarker")
        if call.has_parameter(taken):
            start = int(call.parameters.get(taken, 0))
            parent[:] = [child for child in parent if child.tag != given]
            if len(items) > start + self.page_size:
                ElementTree.SubElement(parent, given).text = str(start + self.page_size)
            items[:] = items[start : start + self.page_size]

    def is_unlisted(self, item: Element) -> bool:
        ids = [child.text for child in item] + [it.text for it in item.findall("instancesSet/item/instanceId")]
        return any(self.is_younger(it, self.delays.lag) for it in ids)
