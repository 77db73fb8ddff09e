"""The contract, against AWS itself. Only `on-aws.sh` runs this."""

import os
import threading
from contextlib import contextmanager
from unittest import TestCase

import boto3

from aws.account import Account
from contract import Contract


class RealAccount(Account):
    def __init__(self):
        session = boto3.Session(region_name=os.environ["CONTRACT_REGION"])
        super().__init__(session, os.environ["CONTRACT_BASE_DOMAIN"])
        self.environment = dict(os.environ)
        self.secrets = [session.get_credentials().secret_key]
        self.seconds_to_live = 2.0

    @contextmanager
    def interrupting(self, kill):
        """No call can be seen from here, so each run gets a little longer than the last."""
        self.seconds_to_live *= 1.3
        timer = threading.Timer(self.seconds_to_live, kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


class RealAws(Contract, TestCase):
    def setUp(self):
        self.cloud = RealAccount()
