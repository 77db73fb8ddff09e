"""A whole cluster on the simulation, whose instances are real guests. Needs dnsmasq and HAProxy.

With PAUSE_ON_FAILURE set to a file's name, a failure leaves all running until that file exists."""

import json
import os
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from unittest import TestCase

from aws.guests import Guests
from installer import Installer, within

MACHINE_API = ["--namespace", "openshift-machine-api"]
SHOP = """
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: stock}
spec: {storageClassName: gp3, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: shop}
spec: {type: LoadBalancer, selector: {app: shop}, ports: [{port: 80, targetPort: 8080}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: garboard.local/tools:latest
        imagePullPolicy: Never
        command: [sh, -c, "[ -e /data/index.html ] || hostname > /data/index.html; exec httpd -f -p 8080 -h /data"]
        volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: stock}}]
"""


def output_of(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


class Cluster(TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.guests = Guests(self.work)
        self.addCleanup(self.guests.close)
        self.cloud = self.guests.cloud
        self.before, config = self.cloud.inventory(), self.cloud.config("demo")
        output_of("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.work / "key")
        (self.work / "ssh_config").write_text(f"IdentityFile {self.work}/key\n")
        # Two cores carry two emulated guests, and few add-ons.
        config["compute"][0] |= {"replicas": 0, "platform": {"aws": {"zones": ["eu-west-1a"]}}}
        config["capabilities"] = {"baselineCapabilitySet": "None", "additionalEnabledCapabilities": ["LoadBalancer"]}
        config["sshKey"] = (self.work / "key.pub").read_text()
        services = ["ec2", "elasticloadbalancing", "s3"]
        config["platform"]["aws"]["serviceEndpoints"] = [{"name": it, "url": self.cloud.front.url} for it in services]
        self.installer = Installer(config, self.cloud.environment | {"GARBOARD_SSH_CONFIG": f"{self.work}/ssh_config"})
        self.addCleanup(self.installer.clean_up)

    def kubectl(self, *arguments, stdin=None):
        folder = self.installer.dir
        program, files = folder / ".garboard/release/programs/bin/kubectl", f"--kubeconfig={folder}/auth/kubeconfig"
        return output_of(program, files, f"--cache-dir={self.work}/kubectl", *arguments, stdin=stdin)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-ojson"))

    def page_of_shop(self):
        entrances = self.get("service", "shop")["status"]["loadBalancer"].get("ingress")
        return entrances and output_of("curl", "-fsS", "--max-time", "10", entrances[0]["hostname"])

    def test_a_clusters_life(self):
        started = time.monotonic()
        for step in [self.install, self.serve, self.grow, self.move_volume, self.block_etcd, self.destroy]:
            print(f"=== [{time.monotonic() - started:4.0f}s] {step.__doc__}")
            try:
                step()
            except Exception as error:
                print(f"FAILED: {error!r}\nThe cluster is in {self.installer.dir}, and its guests in {self.work}")
                if "PAUSE_ON_FAILURE" in os.environ:
                    within(3600, Path(os.environ["PAUSE_ON_FAILURE"]).exists)
                raise

    def install(self):
        """The install ends, and the node knows its instance"""
        self.installer.run("create", "cluster", "--timeout", "25m")
        [instance], node = self.cloud.instances(), self.get("node", "master-0")
        zone, labels = instance["Placement"]["AvailabilityZone"], node["metadata"]["labels"]
        self.assertEqual(node["spec"]["providerID"], f"aws:///{zone}/{instance['InstanceId']}")
        self.assertEqual((labels["topology.kubernetes.io/zone"], labels["node.kubernetes.io/instance-type"]), (zone, "m6i.large"))
        self.assertIn("master-0", self.installer.run("ssh", "master-0", "hostname"))

    def serve(self):
        """A pod with an EBS volume answers behind a load balancer"""
        self.kubectl("apply", "-f-", stdin=SHOP)
        self.page = within(400, self.page_of_shop, pause=10)
        self.assertRegex(self.page, "^shop-")
        [volume] = self.cloud.calls_of("CreateVolume")
        self.assertTrue(volume["Encrypted"])

    def grow(self):
        """A MachineSet grows, and no bundle is left in the bucket"""
        self.kubectl(*MACHINE_API, "scale", "machineset", "worker", "--replicas", "1")
        within(1200, lambda: self.get(*MACHINE_API, "machineset", "worker")["status"]["readyReplicas"] == 1, pause=15)
        [bucket] = [it["Name"] for it in self.cloud.s3.list_buckets()["Buckets"]]
        within(60, lambda: self.cloud.s3.list_objects_v2(Bucket=bucket, Prefix="seeds/")["KeyCount"] == 0)

    def move_volume(self):
        """The volume follows its pod to the new node"""
        self.kubectl("cordon", "master-0")
        self.kubectl("delete", "pod", "--selector", "app=shop")
        self.assertEqual(within(600, self.page_of_shop, pause=10), self.page)
        [pod] = self.get("pods", "--selector", "app=shop")["items"]
        self.assertRegex(pod["spec"]["nodeName"], "^worker-")
        self.kubectl("uncordon", "master-0")

    def block_etcd(self):
        """A security group that blocks etcd shows in the bundle, with the rest of AWS's view, and is mended"""
        self.cloud.block_etcd()
        self.guests.changed.set()
        self.installer.run("gather")
        with tarfile.open(max(self.installer.dir.glob("log-bundle-*"))) as bundle:
            texts = {"/".join(it.name.split("/")[-2:]): bundle.extractfile(it).read() for it in bundle if it.isfile()}
        self.assertIn(b"Cloud-init", texts["serial/master-0.log"])
        self.assertRegex(texts["infrastructure/aws.log"], rb"(?s)of master-0, .* is running.*:6443 of \S+ is healthy")
        self.assertIn(b"lacks its rule for etcd", texts["infrastructure/aws.log"])
        self.installer.run("create", "cluster", "--timeout", "10m")
        self.assertIn("tcp 2379-2380", str(self.cloud.inventory()))
        self.assertEqual(len(self.cloud.instances()), 2)

    def destroy(self):
        """Nothing is left, not even what the cluster made itself"""
        self.installer.destroy()
        self.assertEqual(self.cloud.inventory(), self.before)
        within(10, lambda: not self.guests.machines)
