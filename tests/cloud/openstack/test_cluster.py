"""A whole cluster on OpenStack's real services."""

import json
from unittest import TestCase

from contract import kinds
from installer import within
from life import Life, output_of
from openstack.guests import WithGuests


class Cluster(Life, TestCase):
    platform, zone, instance_type = "openstack", "nova", "m1.large"
    # No amphora runs, so Octavia knows no member's health.
    healthy_api = r":6443 of \S+-api-lb is \w+"

    def make_cloud(self, guests):
        return WithGuests(guests)

    def make_config(self):
        return self.cloud.config("demo")

    def provider_ids(self):
        return [f"openstack:///{it['id']}" for it in self.cloud.of_kind("instance")]

    def waiting_bundles(self):
        return sum(it["name"].endswith("-bundle") for it in self.cloud.of_kind("image"))

    def serve(self):
        """A pod with a Cinder volume answers behind a load balancer, and a balancer follows its Service to the end"""
        super().serve()
        before = kinds(self.cloud.inventory())
        self.kubectl("expose", "deployment", "shop", "--name=side", "--type=LoadBalancer", "--port=81", "--target-port=8080")

        def answers_at(prefix, port):
            entrances = self.get("service", "side")["status"]["loadBalancer"].get("ingress", [])
            return [output_of("curl", "-fsS", "-m10", f"{it['ip']}:{port}") for it in entrances if it["ip"].startswith(prefix)]

        self.assertEqual(within(300, lambda: answers_at("198.51.100.", 81), pause=10), [self.page])
        internal = {"annotations": {"service.beta.kubernetes.io/openstack-internal-load-balancer": "true"}}
        change = {"metadata": internal, "spec": {"ports": [{"port": 82, "targetPort": 8080}]}}
        self.kubectl("patch", "service", "side", "--type=merge", "--patch", json.dumps(change))
        self.assertEqual(within(300, lambda: answers_at("10.0.", 82), pause=10), [self.page])
        added = kinds(self.cloud.inventory()) - before
        self.assertEqual((added["listener"], added["pool"], added["address"]), (1, 1, 0))
        self.kubectl("delete", "service", "side")
        within(300, lambda: kinds(self.cloud.inventory()) == before, pause=10)
