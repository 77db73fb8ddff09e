"""A whole cluster on a simulated cloud, whose instances are real guests. A provider's test mixes `Life` in.
Needs dnsmasq and HAProxy.

With PAUSE_ON_FAILURE set to a file's name, a failure leaves all running until that file exists."""

import json
import os
import re
import subprocess
import tarfile
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

from guests import Guests
from installer import Installer, within

MACHINE_API = ["--namespace", "openshift-machine-api"]
SHOP = """
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: stock}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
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


def output_of(*command: str | Path, stdin: str | None = None) -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


class Life(ABC):
    platform: str
    zone: str
    instance_type: str
    # A pattern for how the log bundle says so.
    healthy_api: str
    addCleanup: Callable[..., None]
    enterContext: Callable[..., Any]

    @abstractmethod
    def make_cloud(self, guests: Guests) -> Any:
        """A `contract.Cloud` that also has `block_etcd` and `close`."""

    @abstractmethod
    def make_config(self) -> dict[str, Any]: ...

    @abstractmethod
    def provider_ids(self) -> list[str]:
        """Of the cloud's instances."""

    @abstractmethod
    def waiting_bundles(self) -> int: ...

    def setUp(self) -> None:
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.guests = Guests(self.work)
        self.cloud = self.make_cloud(self.guests)
        self.addCleanup(self.cloud.close)
        self.addCleanup(self.guests.close)
        self.before, config = self.cloud.inventory(), self.make_config()
        output_of("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", self.work / "key")
        (self.work / "ssh_config").write_text(f"IdentityFile {self.work}/key\n")
        # Two cores carry two emulated guests, and few add-ons.
        config["compute"][0]["replicas"] = 0
        for pool in (config["controlPlane"], config["compute"][0]):
            pool["platform"] = {self.platform: {"zones": [self.zone]}}
        config["capabilities"] = {"baselineCapabilitySet": "None", "additionalEnabledCapabilities": ["LoadBalancer"]}
        config["sshKey"] = (self.work / "key.pub").read_text()
        self.installer = Installer(config, self.cloud.environment | {"GARBOARD_SSH_CONFIG": f"{self.work}/ssh_config"})
        self.addCleanup(self.installer.clean_up)

    def kubectl(self, *arguments: str, stdin: str | None = None) -> str:
        folder = self.installer.dir
        program, files = folder / ".garboard/release/programs/bin/kubectl", f"--kubeconfig={folder}/auth/kubeconfig"
        return output_of(program, files, f"--cache-dir={self.work}/kubectl", *arguments, stdin=stdin)

    def get(self, *arguments: str) -> Any:
        return json.loads(self.kubectl("get", *arguments, "-ojson"))

    def page_of_shop(self) -> str:
        entrances = self.get("service", "shop")["status"]["loadBalancer"].get("ingress")
        assert entrances, "the Service has no load balancer"
        return output_of("curl", "-fsS", "--max-time", "10", entrances[0].get("hostname") or entrances[0]["ip"])

    def test_a_clusters_life(self) -> None:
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

    def install(self) -> None:
        """The install ends, and the node knows its instance"""
        self.installer.run("create", "cluster", "--timeout", "25m")
        node = self.get("node", "master-0")
        assert [node["spec"]["providerID"]] == self.provider_ids(), node
        labels = node["metadata"]["labels"]
        assert labels["topology.kubernetes.io/zone"] == self.zone, labels
        assert labels["node.kubernetes.io/instance-type"] == self.instance_type, labels
        assert "master-0" in self.installer.run("ssh", "master-0", "hostname")

    def serve(self) -> None:
        """A pod with one of the cloud's disks answers behind a load balancer"""
        self.kubectl("apply", "-f-", stdin=SHOP)
        self.page = within(400, self.page_of_shop, pause=10)
        assert self.page.startswith("shop-"), self.page

    def grow(self) -> None:
        """A MachineSet grows, and no bundle is left waiting"""
        self.kubectl(*MACHINE_API, "scale", "machineset", "worker", "--replicas", "1")
        within(1200, lambda: self.get(*MACHINE_API, "machineset", "worker")["status"]["readyReplicas"] == 1, pause=15)
        within(60, lambda: self.waiting_bundles() == 0)

    def move_volume(self) -> None:
        """The volume follows its pod to the new node"""
        self.kubectl("cordon", "master-0")
        self.kubectl("delete", "pod", "--selector", "app=shop")
        assert within(600, self.page_of_shop, pause=10) == self.page
        [pod] = self.get("pods", "--selector", "app=shop")["items"]
        assert pod["spec"]["nodeName"].startswith("worker-"), pod
        self.kubectl("uncordon", "master-0")

    def block_etcd(self) -> None:
        """A firewall that blocks etcd shows in the bundle, with the rest of the cloud's view, and is mended"""
        self.cloud.block_etcd()
        self.guests.changed.set()
        self.installer.run("gather")
        with tarfile.open(max(self.installer.dir.glob("log-bundle-*"))) as bundle:
            files = {"/".join(it.name.split("/")[-2:]): bundle.extractfile(it) for it in bundle}
            texts = {name: file.read().decode(errors="replace") for name, file in files.items() if file}
        assert "Cloud-init" in texts["serial/master-0.log"]
        log = texts[f"infrastructure/{self.platform}.log"]
        assert re.search(f"(?si)of master-0, .* is running.*{self.healthy_api}.*lacks its rule for etcd", log), log
        assert "tcp 2379-2380" not in str(self.cloud.inventory())
        self.installer.run("create", "cluster", "--timeout", "10m")
        assert "tcp 2379-2380" in str(self.cloud.inventory())
        assert len(self.provider_ids()) == 2

    def destroy(self) -> None:
        """Nothing is left, not even what the cluster made itself"""
        self.installer.destroy()
        assert self.cloud.inventory() == self.before, self.cloud.inventory() ^ self.before
        within(10, lambda: not self.guests.machines)
