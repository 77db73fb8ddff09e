"""The contract, against the simulation."""

import os
from unittest import TestCase

from contract import Contract
from gcp.simulation import Simulation


class SimulatedGcp(Contract, TestCase):
    def setUp(self):
        self.cloud = Simulation()
        self.cloud.kills_at_every_call = "KILL_AT_EVERY_CALL" in os.environ
        self.addCleanup(self.cloud.close)
