"""The simulated account, with real guests and a real network."""

import base64
import threading
import uuid
from ipaddress import IPv4Network
from typing import Any

from aws.metadata import Metadata, tree_of
from aws.simulation import Simulation
from aws.simulation.calls import Answer, Call
from guests import ADDRESS, Guests
from guests.machine import Host
from guests.network import Listener, Network, Opening


class WithGuests(Simulation):
    def __init__(self, guests: Guests) -> None:
        super().__init__(ADDRESS)
        self.guests, self.metadata = guests, Metadata()
        # The balancers', by their names in DNS.
        self.addresses: dict[str, str] = {}
        self.front.before.append(self.answer)
        self.front.after.append(lambda call: guests.changed.set() if call.is_change else None)
        threading.Thread(target=self.metadata.serve_forever, daemon=True).start()
        guests.follow(self.network, self.front.lock)

    def network(self) -> Network:
        instances, balancers = self.instances(), self.balancers()
        used = {instance["SubnetId"] for instance in instances}
        members = {it["PrivateIpAddress"]: [group["GroupId"] for group in it["SecurityGroups"]] for it in instances}
        members |= {self.address_of(it): it["SecurityGroups"] for it in balancers}
        return Network(
            hosts=[self.host(it) for it in instances],
            subnets={IPv4Network(it["CidrBlock"]) for it in self.of_kind("subnet") if it["SubnetId"] in used},
            listeners=[it for balancer in balancers for it in self.listeners_of(balancer)],
            private_names=self.names(is_private=True),
            public_names=self.names(is_private=False),
            openings=self.openings(members),
        )

    def host(self, instance: dict[str, Any]) -> Host:
        name, address = instance["InstanceId"], instance["PrivateIpAddress"]
        if name not in self.guests.machines:
            data = self.ec2.describe_instance_attribute(InstanceId=name, Attribute="userData")["UserData"]["Value"]
            self.metadata.trees[address] = tree_of(instance, data, self.front.identities.of_instance(instance))
        links = [it for volume in self.of_kind("volume") for it in volume["Attachments"] if it["Device"] != "/dev/xvda"]
        identity = "ec2" + str(uuid.uuid4())[3:]
        volumes = {it["VolumeId"].replace("-", "") for it in links if it["InstanceId"] == name}
        return Host(name, address, f"uuid={identity},serial={identity}", volumes)

    def address_of(self, balancer: dict[str, Any]) -> str:
        return self.addresses.setdefault(balancer["DNSName"].lower(), f"198.51.100.{len(self.addresses) + 1}")

    def listeners_of(self, balancer: dict[str, Any]) -> list[Listener]:
        address, found = self.address_of(balancer), []
        for listener in self.listeners(balancer["LoadBalancerArn"]):
            arn = listener["DefaultActions"][0]["TargetGroupArn"]
            [group] = self.elb.describe_target_groups(TargetGroupArns=[arn])["TargetGroups"]
            health = self.elb.describe_target_health(TargetGroupArn=arn)["TargetHealthDescriptions"]
            targets = [(it["Target"]["Id"], group["Port"]) for it in health]
            path = group["HealthCheckPath"] if group["HealthCheckProtocol"] == "HTTPS" else None
            name, seconds = group["TargetGroupName"], group["HealthCheckIntervalSeconds"]
            found.append(Listener(name, address, listener["Port"], address, targets, seconds, path))
        return found

    def names(self, is_private: bool) -> dict[str, str]:
        found = dict(self.addresses)
        for zone in self.zones():
            for record in self.records(zone["Id"]) if zone["Config"]["PrivateZone"] == is_private else []:
                if address := self.addresses.get(record.get("AliasTarget", {}).get("DNSName", "").rstrip(".").lower()):
                    found[record["Name"].replace("\\052", "*")] = address
        return found

    def openings(self, members: dict[str, list[str]]) -> dict[str, list[Opening]]:
        """`members` has each address's security groups."""
        permissions = {group["GroupId"]: group["IpPermissions"] for group in self.of_kind("group")}

        def of_rule(rule: dict[str, Any]) -> list[Opening]:
            named = {it["GroupId"] for it in rule["UserIdGroupPairs"]}
            sources = [it for it, own in members.items() if named & set(own)] + [it["CidrIp"] for it in rule["IpRanges"]]
            return [Opening(it, rule["IpProtocol"], f"{rule['FromPort']}-{rule['ToPort']}") for it in sources]

        return {
            address: [it for group in groups for rule in permissions[group] for it in of_rule(rule)]
            for address, groups in members.items()
        }

    def answer(self, call: Call) -> Answer | None:
        if call.action == "GetConsoleOutput":
            output = base64.b64encode(self.guests.console(call["InstanceId"]))
            return Answer(b"<GetConsoleOutputResponse><output>%s</output></GetConsoleOutputResponse>" % output)
        if call.action != "DescribeTargetHealth":
            return None
        health, members = self.guests.health(call["TargetGroupArn"].split("/")[1]), ""
        for it in self.elb.describe_target_health(**call.parameters)["TargetHealthDescriptions"]:
            address = it["Target"]["Id"]
            state = {True: "healthy", False: "unhealthy", None: "initial"}[health.get(address)]
            members += f"<member><Target><Id>{address}</Id></Target><TargetHealth><State>{state}</State></TargetHealth></member>"
        result = f"<{call.action}Result><TargetHealthDescriptions>{members}</TargetHealthDescriptions></{call.action}Result>"
        return Answer(f"<{call.action}Response>{result}</{call.action}Response>".encode())
