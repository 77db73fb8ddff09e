"""What AWS refuses, or answers as it did before, where moto would go ahead."""

import base64
import json
from collections.abc import Callable
from typing import Any

from aws.account import Account

from .calls import Answer, Call, Malformed, Refusal

MOST_USER_DATA = 16384
VPCS, ADDRESSES, ON_DEMAND_VCPUS, SPOT_VCPUS = "L-F678F1CE", "L-0263D0A3", "L-1216C47A", "L-34B43A08"
# A repeated call is answered with what the first one made.
REPEATABLE = {"CreateLoadBalancer", "CreateTargetGroup", "CreateListener"}


def in_use(resource: str) -> Refusal:
    return Refusal("DependencyViolation", f"resource {resource} has a dependent object")


class Strictness:
    def __init__(self, account: Account) -> None:
        self.account = account
        self.quotas = {VPCS: 5, ADDRESSES: 5, ON_DEMAND_VCPUS: 32, SPOT_VCPUS: 32}
        self.earlier: dict[str, tuple[dict[str, Any], Answer]] = {}

    def serve(self, call: Call, forward: Callable[[Call], Answer]) -> Answer:
        if call.action == "GetServiceQuota":
            return Answer(json.dumps({"Quota": {"Value": float(self.quotas[call["QuotaCode"]])}}).encode())
        key = self.repetition_key(call)
        if key in self.earlier:
            parameters, answer = self.earlier[key]
            if call.action == "CreateHostedZone":
                raise Refusal(
                    "HostedZoneAlreadyExists", "A hosted zone has already been created with the specified caller reference.", 409
                )
            if parameters != call.parameters:
                raise Malformed("IdempotentParameterMismatch", key)
            return answer
        getattr(self, f"before_{call.action}", lambda _: None)(call)
        answer = forward(call)
        if key and answer.status < 300:
            self.earlier[key] = (call.parameters, answer)
        if call.service == "elasticloadbalancing" and call.action.startswith("Delete") and answer.status < 300:
            [arn] = call.parameters.values()
            self.earlier = {key: it for key, it in self.earlier.items() if arn.encode() not in it[1].body}
        return answer

    def repetition_key(self, call: Call) -> str:
        given = call.parameters
        if call.action in REPEATABLE:
            return f"{call.action} {given.get('Name') or (given['LoadBalancerArn'], given['Port'])}"
        return given.get("ClientToken") or given.get("CallerReference", "")

    def within_quota(self, quota: str, used: int, code: str) -> None:
        if used > self.quotas[quota]:
            raise Refusal(code, f"You have requested more than your current limit of {self.quotas[quota]} allows.")

    def before_CreateVpc(self, _: Call) -> None:
        self.within_quota(VPCS, len(self.account.of_kind("network")) + 1, "VpcLimitExceeded")

    def before_AllocateAddress(self, _: Call) -> None:
        self.within_quota(ADDRESSES, len(self.account.of_kind("address")) + 1, "AddressLimitExceeded")

    def before_RunInstances(self, call: Call) -> None:
        if len(base64.b64decode(call["UserData"])) > MOST_USER_DATA:
            raise Malformed("InvalidParameterValue", "User data is limited to 16384 bytes")
        types = [it["InstanceType"] for it in self.account.instances()] + [call["InstanceType"]]
        described = self.account.ec2.describe_instance_types(InstanceTypes=list(set(types)))["InstanceTypes"]
        vcpus = sum(it["VCpuInfo"]["DefaultVCpus"] * types.count(it["InstanceType"]) for it in described)
        self.within_quota(ON_DEMAND_VCPUS, vcpus, "VcpuLimitExceeded")

    def before_CreateRoute(self, call: Call) -> None:
        [table] = self.account.ec2.describe_route_tables(RouteTableIds=[call["RouteTableId"]])["RouteTables"]
        if any(it.get("DestinationCidrBlock") == call["DestinationCidrBlock"] for it in table["Routes"]):
            raise Refusal("RouteAlreadyExists")

    def before_RemoveRoleFromInstanceProfile(self, call: Call) -> None:
        profiles = self.account.iam.list_instance_profiles_for_role(RoleName=call["RoleName"])["InstanceProfiles"]
        if not profiles:
            raise Refusal("NoSuchEntity", "The role cannot be found in the instance profile.", 404)

    def before_DeleteSubnet(self, call: Call) -> None:
        subnet, account = call["SubnetId"], self.account
        zones = [zone for balancer in account.balancers() for zone in balancer["AvailabilityZones"]]
        if any(it.get("SubnetId") == subnet for it in account.instances() + account.of_kind("nat") + zones):
            raise in_use(subnet)
        # On AWS they go with the subnet.
        for table in account.of_kind("routes"):
            for link in table["Associations"]:
                if link.get("SubnetId") == subnet:
                    account.ec2.disassociate_route_table(AssociationId=link["RouteTableAssociationId"])

    def before_DeleteSecurityGroup(self, call: Call) -> None:
        group, account = call["GroupId"], self.account
        rules = [rule for it in account.of_kind("group") if it["GroupId"] != group for rule in it["IpPermissions"]]
        users = [it["SecurityGroups"] for it in account.instances() + account.balancers()]
        if group in json.dumps([rules, users]):
            raise in_use(group)

    def before_ReleaseAddress(self, call: Call) -> None:
        held = [it["AllocationId"] for nat in self.account.of_kind("nat") for it in nat["NatGatewayAddresses"]]
        if call["AllocationId"] in held:
            raise Refusal("AuthFailure", "You do not have permission to access the specified resource.")

    def before_DetachInternetGateway(self, call: Call) -> None:
        public = [it for it in self.account.balancers() if it["Scheme"] == "internet-facing"]
        if any(it["VpcId"] == call["VpcId"] for it in public + self.account.of_kind("nat")):
            raise in_use(call["VpcId"])

    def before_DeleteVpc(self, call: Call) -> None:
        parts = [it for kind in ("subnet", "endpoint", "group") for it in self.account.of_kind(kind)]
        if any(it["VpcId"] == call["VpcId"] and it.get("GroupName") != "default" for it in parts):
            raise in_use(call["VpcId"])
