"""An AWS account as its owner sees it, through boto3. It may be a real one or moto's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import boto3

from contract import Resource
from installer import within

# For each kind: the call, its list, and an item's id.
EC2_KINDS = {
    "network": ("describe_vpcs", "Vpcs", "VpcId"),
    "subnet": ("describe_subnets", "Subnets", "SubnetId"),
    "gateway": ("describe_internet_gateways", "InternetGateways", "InternetGatewayId"),
    "nat": ("describe_nat_gateways", "NatGateways", "NatGatewayId"),
    "address": ("describe_addresses", "Addresses", "AllocationId"),
    "routes": ("describe_route_tables", "RouteTables", "RouteTableId"),
    "endpoint": ("describe_vpc_endpoints", "VpcEndpoints", "VpcEndpointId"),
    "group": ("describe_security_groups", "SecurityGroups", "GroupId"),
    "volume": ("describe_volumes", "Volumes", "VolumeId"),
}


def tags(resource: dict[str, Any]) -> dict[str, str]:
    return {tag["Key"]: tag["Value"] for tag in resource.get("Tags", [])}


class Account:
    def __init__(self, session: boto3.Session, base_domain: str, endpoint: str | None = None) -> None:
        self.region, self.base_domain = session.region_name, base_domain
        self.client = cache(lambda service: session.client(service, endpoint_url=endpoint))
        self.ec2, self.elb, self.iam, self.route53, self.s3 = map(self.client, ["ec2", "elbv2", "iam", "route53", "s3"])

    def config(self, name: str) -> dict[str, Any]:
        return {
            "apiVersion": "v1",
            "metadata": {"name": name},
            "baseDomain": self.base_domain,
            "controlPlane": {"name": "master", "replicas": 1},
            "compute": [{"name": "worker", "replicas": 1}],
            "platform": {
                "aws": {
                    "region": self.region,
                    "userTags": {"team": "platform tests"},
                    # Two clusters then keep within a new account's five addresses.
                    "defaultMachinePlatform": {"type": "m6i.large", "zones": [self.region + "a", self.region + "b"]},
                }
            },
        }

    def all(self, service: str, call: str, key: str, **parameters: Any) -> list[dict[str, Any]]:
        client = self.client(service)
        if not client.can_paginate(call):
            return getattr(client, call)(**parameters)[key]
        return [item for page in client.get_paginator(call).paginate(**parameters) for item in page.get(key, [])]

    def of_kind(self, kind: str) -> list[dict[str, Any]]:
        call, key, _ = EC2_KINDS[kind]
        return [item for item in self.all("ec2", call, key) if item.get("State") != "deleted"]

    def instances(self) -> list[dict[str, Any]]:
        reservations = self.all("ec2", "describe_instances", "Reservations")
        return [it for each in reservations for it in each["Instances"] if it["State"]["Name"] != "terminated"]

    def balancers(self) -> list[dict[str, Any]]:
        return self.all("elbv2", "describe_load_balancers", "LoadBalancers")

    def listeners(self, balancer: str) -> list[dict[str, Any]]:
        return self.all("elbv2", "describe_listeners", "Listeners", LoadBalancerArn=balancer)

    def zones(self) -> list[dict[str, Any]]:
        return self.all("route53", "list_hosted_zones", "HostedZones")

    def records(self, zone: str) -> list[dict[str, Any]]:
        return self.all("route53", "list_resource_record_sets", "ResourceRecordSets", HostedZoneId=zone)

    def inventory(self) -> set[Resource]:
        found = {Resource("instance", tags(it).get("Name", ""), it["InstanceId"]) for it in self.instances()}
        for kind, (_, _, key) in EC2_KINDS.items():
            found |= {Resource(kind, tags(it).get("Name", ""), it[key]) for it in self.of_kind(kind)}
        for group in self.of_kind("group"):
            for rule in group["IpPermissions"]:
                sources = [it["GroupId"] for it in rule["UserIdGroupPairs"]] + [it["CidrIp"] for it in rule["IpRanges"]]
                ports = f"{rule['IpProtocol']} {rule.get('FromPort')}-{rule.get('ToPort')}"
                found |= {Resource("rule", f"{ports} from {source}", group["GroupId"]) for source in sources}
        for table in self.of_kind("routes"):
            found |= {Resource("route", it.get("DestinationCidrBlock", ""), table["RouteTableId"]) for it in table["Routes"]}
        for balancer in self.balancers():
            found.add(Resource("balancer", balancer["LoadBalancerName"], balancer["LoadBalancerArn"]))
            listeners = self.listeners(balancer["LoadBalancerArn"])
            found |= {Resource("listener", str(it["Port"]), it["ListenerArn"]) for it in listeners}
        for zone in self.zones():
            found.add(Resource("zone", zone["Name"], zone["Id"]))
            found |= {Resource("record", f"{it['Name']} {it['Type']}", zone["Id"]) for it in self.records(zone["Id"])}
        for kind, service, call, key, name in [
            ("target group", "elbv2", "describe_target_groups", "TargetGroups", "TargetGroupArn"),
            ("role", "iam", "list_roles", "Roles", "Arn"),
            ("profile", "iam", "list_instance_profiles", "InstanceProfiles", "Arn"),
            ("bucket", "s3", "list_buckets", "Buckets", "Name"),
        ]:
            # AWS makes its services' own roles when they are first used.
            names = [it[name] for it in self.all(service, call, key) if "/aws-service-role/" not in it[name]]
            found |= {Resource(kind, it, it) for it in names}
        return found

    @contextmanager
    def users_network(self, config: dict[str, Any]) -> Iterator[None]:
        """A disconnected VPC with private endpoints and a private zone, for an internal cluster."""
        ec2, route53 = self.ec2, self.route53
        with ExitStack() as undo:
            vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
            undo.callback(self.retry, ec2.delete_vpc, VpcId=vpc)
            ec2.modify_vpc_attribute(VpcId=vpc, EnableDnsHostnames={"Value": True})
            subnets = []
            for number, zone in enumerate("ab"):
                made = ec2.create_subnet(VpcId=vpc, CidrBlock=f"10.0.{number}.0/24", AvailabilityZone=self.region + zone)
                subnets.append(made["Subnet"]["SubnetId"])
                undo.callback(self.retry, ec2.delete_subnet, SubnetId=subnets[-1])
            for service in ["s3", "ec2", "elasticloadbalancing"]:
                place = (
                    {"VpcEndpointType": "Gateway"} if service == "s3" else {"VpcEndpointType": "Interface", "SubnetIds": subnets}
                )
                made = ec2.create_vpc_endpoint(VpcId=vpc, ServiceName=f"com.amazonaws.{self.region}.{service}", **place)
                undo.callback(ec2.delete_vpc_endpoints, VpcEndpointIds=[made["VpcEndpoint"]["VpcEndpointId"]])
            zone = route53.create_hosted_zone(
                Name=self.base_domain,
                VPC={"VPCRegion": self.region, "VPCId": vpc},
                CallerReference=vpc,
                HostedZoneConfig={"PrivateZone": True},
            )["HostedZone"]["Id"]
            undo.callback(route53.delete_hosted_zone, Id=zone)
            config["publish"] = "Internal"
            config["platform"]["aws"] |= {"subnets": subnets, "hostedZone": zone}
            yield

    def retry(self, call: Any, **parameters: Any) -> None:
        """An endpoint holds on to its subnets for minutes."""

        def attempt() -> Any:
            try:
                return call(**parameters)
            except self.ec2.exceptions.ClientError as error:
                raise AssertionError(error) from error

        within(600, attempt, pause=5)
