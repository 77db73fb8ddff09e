"""A whole cluster on the simulation."""

from unittest import TestCase

from aws.guests import WithGuests
from life import Life


class Cluster(Life, TestCase):
    platform, zone, instance_type = "aws", "eu-west-1a", "m6i.large"
    healthy_api = r":6443 of \S+ is healthy"

    def make_cloud(self, guests):
        return WithGuests(guests)

    def make_config(self):
        config = self.cloud.config("demo")
        services = ["ec2", "elasticloadbalancing", "s3"]
        config["platform"]["aws"]["serviceEndpoints"] = [{"name": it, "url": self.cloud.front.url} for it in services]
        return config

    def provider_ids(self):
        return [f"aws:///{it['Placement']['AvailabilityZone']}/{it['InstanceId']}" for it in self.cloud.instances()]

    def waiting_bundles(self):
        [bucket] = [it["Name"] for it in self.cloud.s3.list_buckets()["Buckets"]]
        return self.cloud.s3.list_objects_v2(Bucket=bucket, Prefix="seeds/")["KeyCount"]

    def serve(self):
        """A pod with an encrypted EBS volume answers behind a load balancer"""
        super().serve()
        [volume] = self.cloud.calls_of("CreateVolume")
        self.assertTrue(volume["Encrypted"])
