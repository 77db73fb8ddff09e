"""What goes wrong on AWS before any host runs. Each fault must be named, and the install must go on once it is gone."""

import base64
from unittest import TestCase

from aws.account import tags
from aws.simulation import Simulation
from aws.simulation.calls import Refusal
from aws.simulation.strictness import ADDRESSES, ON_DEMAND_VCPUS
from contract import kinds
from drill import Drill


class Drills(Drill, TestCase):
    def make_cloud(self):
        return Simulation()

    def test_quota(self):
        quotas = self.cloud.front.strictness.quotas
        quotas |= {ON_DEMAND_VCPUS: 2, ADDRESSES: 1}
        self.assert_stopped_by_preflight("4 more vCPUs", "2 more elastic IP addresses")
        quotas[ADDRESSES] = 5
        self.assert_fails_of("cloud-quota", "VcpuLimitExceeded")
        quotas[ON_DEMAND_VCPUS] = 4
        self.assert_goes_on()

    def test_denied_permission(self):
        self.cloud.user.deny("ec2:CreateNatGateway")
        self.assert_stopped_by_preflight("may not ec2:CreateNatGateway")
        self.assert_fails_of("cloud-permission", "ec2:CreateNatGateway")
        self.cloud.user.statements.pop()
        self.assert_goes_on()

    def test_unknown_instance_type_and_zone(self):
        for machines, phrase in [({"type": "mac2.metal"}, "mac2.metal"), ({"zones": ["eu-west-1z"]}, "no zone eu-west-1z")]:
            self.config["compute"][0]["platform"] = {"aws": machines}
            self.installer.configure(self.config)
            self.assert_stopped_by_preflight(phrase)

    def test_no_capacity(self):
        full = {"eu-west-1a", "eu-west-1b"}

        def refuse(call):
            if call.action == "RunInstances":
                [subnet] = self.cloud.ec2.describe_subnets(SubnetIds=[call["NetworkInterfaces"][0]["SubnetId"]])["Subnets"]
                if (zone := subnet["AvailabilityZone"]) in full:
                    message = (
                        f"We currently do not have sufficient m6i.large capacity in the Availability Zone you requested ({zone})."
                    )
                    raise Refusal("InsufficientInstanceCapacity", message, 500)

        self.cloud.front.before.append(refuse)
        self.assert_fails_of("cloud-api", "InsufficientInstanceCapacity")
        full.remove("eu-west-1b")
        self.assert_goes_on()
        self.assertEqual({it["Placement"]["AvailabilityZone"] for it in self.cloud.instances()}, {"eu-west-1b"})

    def test_late_record(self):
        self.cloud.front.timing.delays.record = 3600
        self.assert_fails_of("dns", "api.demo.example.test", "--timeout", "8s")
        self.cloud.front.timing.delays.record = 3
        self.assert_goes_on()

    def test_security_group_without_its_rule_for_etcd(self):
        """No host runs here, so the API stays away in any case. What is tested is that the gap is found and mended."""

        def revoke(call):
            if call.action == "PutObject" and call["Key"] == "outputs.json":
                with self.cloud.front.lock:
                    self.cloud.block_etcd()

        self.cloud.front.after.append(revoke)
        self.assert_fails_of("host-network", "master-sg blocks etcd (2379-2380/tcp)", "--timeout", "5s")
        self.cloud.front.after.clear()
        self.assert_goes_on()
        self.assertIn("tcp 2379-2380", str(self.cloud.inventory()))

    def test_throttling_and_lost_replies(self):
        self.cloud.be_unreliable(seed=1)
        self.assert_goes_on()
        made = self.cloud.inventory() - self.before
        named = [(it.kind, it.name) for it in made if it.name.startswith("demo")]
        self.assertEqual(len(named), len(set(named)))
        self.assertEqual([kinds(made)[it] for it in ("network", "subnet", "address", "nat", "zone")], [1, 4, 2, 2, 1])
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), self.before)

    def test_instances_are_as_configured_and_hold_no_key(self):
        machines = {"type": "c6i.xlarge", "zones": ["eu-west-1b"], "rootVolume": {"size": 50}, "spotMarketOptions": {}}
        self.config["compute"][0]["platform"] = {"aws": machines}
        self.installer.configure(self.config)
        self.assert_goes_on()
        self.assertIn("not been run on AWS itself", self.installer.output)
        launches = {tags(call["TagSpecifications"][0])["garboard.io/host"]: call for call in self.cloud.calls_of("RunInstances")}
        for call in launches.values():
            self.assertEqual(call["MetadataOptions"]["HttpTokens"], "required")
            self.assertTrue(call["BlockDeviceMappings"][0]["Ebs"]["Encrypted"])
            self.assertNotRegex(base64.b64decode(call["UserData"]).decode(), f"PRIVATE KEY|{self.cloud.user.secret}")
        worker = launches["worker-0"]
        self.assertEqual((worker["InstanceType"], worker["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"]), ("c6i.xlarge", 50))
        self.assertEqual(worker["InstanceMarketOptions"]["MarketType"], "spot")
        self.assertNotIn("InstanceMarketOptions", launches["master-0"].parameters)
        self.assertEqual(sorted(len(it["SecurityGroups"]) for it in self.cloud.instances()), [1, 2])
        for resource in self.cloud.instances() + self.cloud.of_kind("nat") + self.cloud.of_kind("address"):
            self.assertEqual(tags(resource)["team"], "platform tests")

    def test_a_worker_reads_its_own_bundle_and_no_other(self):
        self.assert_goes_on()
        [bucket] = [it["Name"] for it in self.cloud.s3.list_buckets()["Buckets"]]
        keys = [it["Key"] for it in self.cloud.s3.list_objects_v2(Bucket=bucket)["Contents"]]
        [worker] = [it for it in self.cloud.instances() if tags(it)["garboard.io/role"] == "worker"]
        principal = self.cloud.front.identities.of_instance(worker)
        readable = [key for key in keys if principal.may("s3:GetObject", f"arn:aws:s3:::{bucket}/{key}", {})]
        self.assertEqual(len([key for key in keys if key.startswith("seeds/")]), 2)
        self.assertEqual([key for key in readable if not key.startswith("files/")], [f"seeds/{principal.user_id}"])
