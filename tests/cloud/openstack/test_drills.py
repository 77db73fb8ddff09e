"""What goes wrong on OpenStack before any host runs. Each fault must be named, and the install must go on once it is gone."""

import base64
import io
import json
import random
import re
import tarfile
from unittest import TestCase

from contract import kinds
from drill import Drill
from openstack.api import internal_url
from openstack.front import Answer, LostReply
from openstack.project import Project


class Drills(Drill, TestCase):
    def make_cloud(self):
        return Project()

    def change(self, **fields):
        self.config["platform"]["openstack"] |= fields
        self.installer.configure(self.config)

    def set_quota(self, service, **limits):
        path, key = {"compute": ("/os-quota-sets", "quota_set"), "network": ("/v2.0/quotas", "quota")}[service]
        self.cloud.admin.call("PUT", service, f"{path}/{self.cloud.id}", {key: limits})

    def servers(self):
        return {it["metadata"]["garboard-host"]: it for it in self.cloud.of_kind("instance")}

    def test_quota(self):
        self.set_quota("compute", cores=2)
        self.set_quota("network", floatingip=1)
        self.assert_stopped_by_preflight("4 more vCPUs", "2 more floating addresses")
        self.set_quota("network", floatingip=2)
        self.assert_fails_of("cloud-quota", "OverQuota")
        self.set_quota("compute", cores=4)
        self.assert_goes_on()

    def test_denied_permission(self):
        self.cloud.grant("reader")
        self.cloud.grant("member", "DELETE")
        self.assert_stopped_by_preflight("only a reader")
        self.assert_fails_of("cloud-permission", "POST")
        self.cloud.grant("member")
        self.assert_goes_on()

    def test_wrong_password_and_unknown_authority(self):
        right = self.cloud.clouds_file.read_text()
        self.cloud.clouds_file.write_text(right.replace(self.cloud.password, "mistaken"))
        self.assert_stopped_by_preflight("requires authentication")
        self.assert_fails_of("cloud-permission", "Unauthorized")
        self.cloud.clouds_file.write_text(right.replace("cacert", "unused"))
        self.assert_stopped_by_preflight("certificate")
        self.cloud.clouds_file.write_text(right)

    def test_application_credentials(self):
        def sign_in(**fields):
            path, key = f"/users/{self.cloud.user}/application_credentials", "application_credential"
            made = self.cloud.session.call("POST", "identity", path, {key: fields})[key]
            self.cloud.sign_in_with(application_credential_id=made["id"], application_credential_secret=made["secret"])

        sign_in(name="restricted")
        self.assert_stopped_by_preflight("--unrestricted")
        sign_in(name="unrestricted", unrestricted=True)
        before = self.cloud.inventory()
        self.assert_goes_on()
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), before)

    def test_what_the_cloud_lacks(self):
        right = dict(self.config["platform"]["openstack"])
        for fields, phrase in [
            ({"defaultMachinePlatform": {"type": "m9.none"}}, "no flavour m9.none"),
            ({"defaultMachinePlatform": {"type": "m1.tiny"}}, "only 512 MiB"),
            ({"defaultMachinePlatform": {"type": "m1.large", "zones": ["moon"]}}, "no zone moon"),
            ({"defaultMachinePlatform": {"type": "m1.large", "rootVolume": {"size": 20, "type": "ice"}}}, "no volume type ice"),
            ({"clusterOSImage": "plan9"}, "no active image plan9"),
            ({"externalNetwork": "outer"}, "no external network outer"),
            ({"machinesSubnet": "0a1b2c3d-0000-4000-8000-00000000abcd"}, "SubnetNotFound"),
            ({"apiFloatingIP": "198.51.100.1"}, "no floating address 198.51.100.1"),
            ({"region": "Atlantis"}, "RegionOne"),
        ]:
            self.config["platform"]["openstack"] = dict(right)
            self.change(**fields)
            self.assert_stopped_by_preflight(phrase)

    def test_no_valid_host(self):
        def set_hypervisor(status):
            [service] = self.cloud.admin.call("GET", "compute", "/os-services?binary=nova-compute")["services"]
            self.cloud.admin.call("PUT", "compute", f"/os-services/{service['id']}", {"status": status})

        self.addCleanup(set_hypervisor, "enabled")
        set_hypervisor("disabled")
        self.assert_fails_of("cloud-api", "NoValidHost")
        set_hypervisor("enabled")
        self.assert_goes_on()
        self.assertEqual({it["status"] for it in self.servers().values()}, {"ACTIVE"})

    def test_anti_affinity_keeps_two_workers_off_the_one_hypervisor(self):
        self.config["compute"][0] |= {"platform": {"openstack": {"serverGroupPolicy": "anti-affinity"}}}
        self.change()
        self.assert_goes_on()
        self.config["compute"][0]["replicas"] = 2
        self.change()
        self.assert_fails_of("cloud-api", "NoValidHost")

    def test_security_group_without_its_rule_for_etcd(self):
        """No host runs here, so the API stays away in any case. What is tested is that the gap is found and mended."""

        def revoke(call, _):
            if call.path.endswith("/garboard-seeded") and revoke in self.cloud.front.after:
                self.cloud.front.after.remove(revoke)
                self.cloud.block_etcd()

        self.cloud.front.after.append(revoke)
        self.assert_fails_of("host-network", "master blocks etcd (2379-2380/tcp)", "--timeout", "60s")
        with tarfile.open(max(self.installer.dir.glob("log-bundle-*"))) as bundle:
            [console] = [it for it in bundle if it.name.endswith("serial/master-0.log")]
            self.assertIn(b"FAKE CONSOLE OUTPUT", bundle.extractfile(console).read())
        self.assert_goes_on()
        self.assertIn("tcp 2379-2380", str(self.cloud.inventory()))

    def test_a_balancer_that_has_lost_parts_is_mended(self):
        self.assert_goes_on()
        whole = kinds(self.cloud.inventory())
        for kind, name, path in [("pool", "api-lb-6443", "pools"), ("listener", "ingress-lb-80", "listeners")]:
            [part] = [it for it in self.cloud.of_kind(kind) if it["name"].endswith(name)]
            self.cloud.session.call("DELETE", "load-balancer", f"/v2/lbaas/{path}/{part['id']}")
        self.assert_goes_on()
        pools = {it["id"]: it for it in self.cloud.of_kind("pool")}
        used = [pools[it["default_pool_id"]] for it in self.cloud.of_kind("listener")]
        self.assertEqual([(len(it["members"]), bool(it["healthmonitor_id"])) for it in used], [(1, True)] * whole["listener"])

    def test_throttling_and_lost_replies(self):
        dice, lost = random.Random(1), set()

        def lose(call, _):
            if call.action not in lost:
                lost.add(call.action)
                raise LostReply

        self.cloud.front.before.append(lambda _: Answer(429, b"Slow down") if dice.randrange(6) == 0 else None)
        self.cloud.front.after.append(lose)
        self.assert_goes_on()
        made = kinds(self.cloud.inventory() - self.before)
        expected = {"network": 1, "router": 1, "group": 2, "address": 2, "balancer": 2, "image": 4, "credential": 2}
        self.assertEqual({kind: made[kind] for kind in expected}, expected)
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), self.before)

    def test_a_server_whose_token_ended_before_its_bundle_came_is_made_anew(self):
        def kill_at_first_bundle(call):
            if call.action == "image POST /v2/images" and "id" in call.json:
                self.installer.kill()
                return Answer(503, b"")

        self.cloud.front.before.append(kill_at_first_bundle)
        self.assertFalse(self.installer.make_infrastructure())
        self.cloud.front.before.clear()
        old = self.servers()
        past = {"metadata": {"garboard-seed-deadline": "2020-01-01T00:00:00Z"}}
        self.cloud.session.call("POST", "compute", f"/servers/{old['worker-0']['id']}/metadata", past)
        self.assert_goes_on()
        self.assertEqual([host for host, it in self.servers().items() if it["id"] != old[host]["id"]], ["worker-0"])

    def test_credentials_of_another_project_destroy_nothing_and_say_so(self):
        self.assert_goes_on()
        made, right = self.cloud.inventory(), self.cloud.clouds_file.read_text()
        other = self.cloud.admin.make("identity", "/projects", "project", name=self.cloud.name + "-2", domain_id="default")
        self.cloud.grant("member", project=other)
        self.cloud.sign_in_with(user_id=self.cloud.user, password=self.cloud.password, project_id=other)
        self.installer.forget_all_but_metadata()
        output = self.installer.run("destroy", "cluster", "--yes", "--delete-volumes", fails=True)
        self.assertIn(f"is in the project {self.cloud.id}", output)
        self.assertEqual(self.cloud.inventory(), made)
        self.cloud.clouds_file.write_text(right)

    def test_user_data_opens_only_the_release_and_the_hosts_own_bundle(self):
        self.assert_goes_on()
        worker = self.servers()["worker-0"]
        data = base64.b64decode(self.cloud.user_data(worker)).decode()
        self.assertNotRegex(data, f"PRIVATE KEY|{self.cloud.password}|{self.servers()['master-0']['metadata']['garboard-seed']}")
        server = self.cloud.deployment.admin()
        [server.token] = re.findall(r"x-auth-token: ([\w-]+)", data)
        with server.open("GET", f"{internal_url('image')}/v2/images/{worker['metadata']['garboard-seed']}/file", None) as answer:
            seed = io.BytesIO(answer.read())
        with tarfile.open(fileobj=seed) as archive:
            self.assertEqual(archive.getnames(), ["host.json"])
            self.assertEqual(json.load(archive.extractfile("host.json"))["config"]["host"]["name"], "worker-0")
        credentials = f"/users/{self.cloud.user}/application_credentials"
        for service, path in [
            ("image", "/v2/images"),
            ("compute", "/servers"),
            ("network", "/v2.0/ports"),
            ("identity", credentials),
        ]:
            self.assertRaisesRegex(AssertionError, ": 40[13] ", server.call, "GET", service, path)

    def test_the_real_client_lists_what_was_configured(self):
        self.config["compute"][0]["platform"] = {"openstack": {"rootVolume": {"size": 20}, "zones": ["nova"]}}
        self.change(externalDNS=["192.0.2.53"])
        self.assert_goes_on()
        metadata, client = json.loads((self.installer.dir / "metadata.json").read_text()), self.cloud.client
        tag = ["--tags", f"garboard-cluster={metadata['clusterID']}"]

        def listed(*words, column):
            return {it["name" if "name" in it else "Name"].removeprefix(metadata["infraID"]): it[column] for it in client(*words)}

        images = listed("server", "list", *tag, column="Image")
        self.assertEqual(images, {"-master-0": "Debian 13", "-worker-0": "N/A (booted from volume)"})
        self.assertEqual([it["Size"] for it in client("volume", "list")], [20])
        self.assertEqual(listed("subnet", "list", "--long", *tag, column="Name Servers"), {"-nodes": ["192.0.2.53"]})
        self.assertEqual(listed("router", "list", *tag, column="Status"), {"-nodes": "ACTIVE"})
        balancers = listed("loadbalancer", "list", *tag, column="vip_address")
        self.assertEqual(set(balancers), {"-api-lb", "-ingress-lb"})
        self.assertEqual({it["Fixed IP Address"] for it in client("floating", "ip", "list", *tag)}, set(balancers.values()))
        members = client("loadbalancer", "member", "list", f"{metadata['infraID']}-ingress-lb-443")
        self.assertEqual([it["address"] for it in members], [self.servers()["worker-0"]["metadata"]["garboard-address"]])
        groups = client("server", "group", "list", "--long")
        self.assertEqual([(it["Policy"], len(it["Members"])) for it in groups], [("soft-anti-affinity", 1)] * 2)
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), self.before)

    def test_named_virtual_addresses_are_the_way_in(self):
        self.config["controlPlane"]["replicas"] = 3
        self.change(apiVIPs=["10.0.0.50"], ingressVIPs=["10.0.0.51"])
        self.assertTrue(self.installer.make_infrastructure())
        self.assertEqual(self.cloud.of_kind("balancer"), [])
        ports = {it["name"].split("-", 2)[2]: it for it in self.cloud.of_kind("port") if it["name"]}
        held = {name: sorted(pair["ip_address"] for pair in it["allowed_address_pairs"]) for name, it in ports.items()}
        self.assertEqual((held["master-2-port"], held["worker-0-port"]), (["10.0.0.50", "10.0.0.51"], ["10.0.0.51"]))
        exposed = {it["port_id"]: it["floating_ip_address"] for it in self.cloud.of_kind("address")}
        self.assertEqual(set(exposed), {ports[name]["id"] for name in ("api-vip", "ingress-vip", "master-0-port")})
        self.assertIn(f"api.demo.example.test the address {exposed[ports['api-vip']['id']]}", self.installer.output)
