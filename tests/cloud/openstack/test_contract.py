"""The contract, against OpenStack's real services."""

from unittest import TestCase

from contract import Contract
from openstack.project import Project


class WithOctavia(Contract, TestCase):
    def setUp(self):
        self.cloud = Project()


class WithVirtualAddresses(Contract, TestCase):
    def setUp(self):
        self.cloud = Project(has_octavia=False)
