"""What goes wrong on GCP before any host runs. Each fault must be named, and the install must go on once it is gone."""

import json
from unittest import TestCase

from contract import kinds
from drill import Drill
from gcp.simulation import Simulation
from gcp.simulation.calls import PROJECT, Call, Malformed
from gcp.simulation.catalogue import ZONES
from gcp.simulation.iam import new_etag


def metadata(instance):
    return {it["key"]: it["value"] for it in instance["metadata"]["items"]}


class Drills(Drill, TestCase):
    def make_cloud(self):
        return Simulation()

    def instance(self, host):
        [found] = [it for it in self.cloud.all("instances") if it["name"].endswith(host)]
        return found

    def test_quota(self):
        limits = self.cloud.compute.catalogue.limits
        limits |= {"N2_CPUS": 2, "NETWORKS": 0}
        self.assert_stopped_by_preflight("4 more vCPUs", "1 more networks")
        limits["NETWORKS"] = 5
        self.assert_fails_of("cloud-quota", "QUOTA_EXCEEDED")
        limits["N2_CPUS"] = 4
        self.assert_goes_on()

    def test_denied_permission(self):
        self.cloud.user.permissions.remove("compute.routers.create")
        self.assert_stopped_by_preflight("may not compute.routers.create")
        self.assert_fails_of("cloud-permission", "compute.routers.create")
        self.cloud.user.permissions.add("compute.routers.create")
        self.assert_goes_on()

    def test_a_persons_sign_in_that_has_run_out(self):
        tokens = self.cloud.front.tokens
        self.cloud.credentials.write_text(json.dumps(tokens.sign_in_file() | {"refresh_token": "old"}))
        self.assert_stopped_by_preflight("invalid_grant", "expired or revoked")
        self.cloud.credentials.write_text(json.dumps(tokens.sign_in_file()))
        self.assert_goes_on()

    def test_unknown_machine_type_and_zone(self):
        for machines, phrase in [
            ({"type": "z9-huge"}, "z9-huge is not offered"),
            ({"type": "t2a-standard-4"}, "not amd64"),
            ({"zones": ["europe-west1-z"]}, "no zone europe-west1-z"),
        ]:
            self.config["compute"][0]["platform"] = {"gcp": machines}
            self.installer.configure(self.config)
            self.assert_stopped_by_preflight(phrase)

    def test_no_capacity(self):
        full = self.cloud.compute.catalogue.full_zones
        full |= set(ZONES)
        self.assert_fails_of("cloud-api", "ZONE_RESOURCE_POOL_EXHAUSTED")
        full.remove(ZONES[2])
        self.assert_goes_on()
        self.assertEqual({it["zone"].rpartition("/")[2] for it in self.cloud.all("instances")}, {ZONES[2]})

    def test_late_record(self):
        self.cloud.front.dns.delay = 3600
        self.assert_fails_of("dns", "api.demo.example.test", "--timeout", "5s")
        self.cloud.front.dns.delay = 3
        self.assert_goes_on()

    def test_another_clusters_record_is_left_alone(self):
        theirs = {"name": "api.demo.example.test.", "type": "A", "ttl": 60, "rrdatas": ["203.0.113.7"]}
        zone = self.cloud.front.dns.zones["public"]
        zone.records.append(theirs)
        self.assert_stopped_by_preflight("name is taken")
        self.assertIn("does not lead to this cluster", self.installer.run("create", "cluster", "--skip-preflight", fails=True))
        self.installer.destroy()
        self.assertEqual(zone.records[2:], [theirs])

    def test_firewall_without_its_rule_for_etcd(self):
        """No host runs here, so the API stays away in any case. What is tested is that the gap is found and mended."""
        self.cloud.front.after.append(lambda call: self.cloud.block_etcd() if call.query.get("name") == "outputs.json" else None)
        self.assert_fails_of("host-network", "master-to-master blocks etcd (2379-2380/tcp)", "--timeout", "5s")
        self.cloud.front.after.clear()
        self.assert_goes_on()
        self.assertIn("tcp 2379-2380", str(self.cloud.inventory()))

    def test_throttling_and_lost_replies(self):
        self.cloud.be_unreliable(seed=1)
        self.assert_goes_on()
        made = kinds(self.cloud.inventory() - self.before)
        self.assertEqual([made[it] for it in ("network", "subnet", "addresses", "account", "endpoint")], [1, 3, 2, 2, 10])
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), self.before)

    def test_a_change_to_the_projects_policy_in_between_is_kept(self):
        policies, theirs = self.cloud.iam.policies, {"role": "roles/viewer", "members": ["user:new@example.test"]}

        def interfere(call):
            if call.verb == "getIamPolicy" and theirs not in policies[PROJECT]["bindings"]:
                policies[PROJECT] = policies[PROJECT] | {"bindings": [*policies[PROJECT]["bindings"], theirs], "etag": new_etag()}

        self.cloud.front.after.append(interfere)
        self.assert_goes_on()
        self.assertEqual(len(policies[PROJECT]["bindings"]), 4)

    def test_instances_are_as_configured_and_hold_no_key(self):
        machines = {"type": "e2-custom-6-16384", "zones": [ZONES[1]], "osDisk": {"diskSizeGB": 50}, "tags": ["web"]}
        self.config["compute"][0]["platform"] = {"gcp": machines | {"secureBoot": "Enabled"}}
        self.installer.configure(self.config)
        self.assert_goes_on()
        self.assertIn("not been run on GCP itself", self.installer.output)
        worker = self.instance("worker-0")
        self.assertRegex(worker["machineType"], f"/zones/{ZONES[1]}/machineTypes/e2-custom-6-16384$")
        self.assertEqual((worker["disks"][0]["diskSizeGb"], worker["tags"]["items"]), ("50", ["web"]))
        self.assertTrue(worker["shieldedInstanceConfig"]["enableSecureBoot"])
        for instance in self.cloud.all("instances"):
            self.assertEqual(instance["labels"]["team"], "platform-tests")
            self.assertNotIn("accessConfigs", instance["networkInterfaces"][0])
            self.assertNotRegex(str(metadata(instance)), f"PRIVATE KEY|{self.cloud.user.token}")

    def test_a_worker_can_neither_list_bundles_nor_read_the_control_planes(self):
        self.assert_goes_on()
        [bucket], worker = self.cloud.front.storage.buckets, self.instance("worker-0")
        who = self.cloud.iam.principal("serviceAccount:" + worker["serviceAccounts"][0]["email"])

        def may(verb, key=""):
            return self.cloud.iam.may(who, f"storage.objects.{verb}", bucket, f"projects/_/buckets/{bucket}/objects/{key}")

        self.assertIn(metadata(self.instance("master-0"))["garboard-seed"], self.cloud.objects())
        readable = [key for key in self.cloud.objects() if may("get", key) and not key.startswith("files/")]
        self.assertEqual(readable, [metadata(worker)["garboard-seed"]])
        self.assertFalse(may("list", "seeds/worker/"))


class Discovery(TestCase):
    def test_what_googles_documents_do_not_allow_is_refused(self):
        path = f"/compute/v1/projects/{PROJECT}/global/networks"
        self.assertEqual(Call("POST", path, b'{"name": "a"}').id, "compute.networks.insert")
        for target, body in [
            (path, {"nmae": "a"}),
            (path, {"name": "A"}),
            (path, {"name": "a", "mtu": "1460"}),
            (path, {"name": "a", "routingConfig": {"routingMode": "LOCAL"}}),
            (path + "?requestID=1", {"name": "a"}),
            (path + "z", {"name": "a"}),
        ]:
            with self.assertRaises(Malformed):
                Call("POST", target, json.dumps(body).encode())
