"""A whole cluster on the simulation."""

from unittest import TestCase

from gcp.guests import WithGuests
from gcp.simulation.calls import PROJECT
from life import Life


class Cluster(Life, TestCase):
    platform, zone, instance_type = "gcp", "europe-west1-c", "n2-standard-2"
    healthy_api = r":6443 of \S+ is HEALTHY"

    def make_cloud(self, guests):
        return WithGuests(guests)

    def make_config(self):
        return self.cloud.config("demo")

    def provider_ids(self):
        return [f"gce://{PROJECT}/{it['zone'].rpartition('/')[2]}/{it['name']}" for it in self.cloud.all("instances")]

    def waiting_bundles(self):
        return sum(key.startswith("seeds/") for key in self.cloud.objects())
