"""The time to the infrastructure with AWS's typical delays, against its longest chain of dependent calls."""

import time

from aws.simulation import Simulation
from aws.simulation.timing import Delays
from installer import Installer

# Estimates, not measurements of AWS.
READ, CHANGE = 0.2, 0.6
TYPICAL = Delays(
    lag=1,
    profile=10,
    nat=95,
    balancer=160,
    record=40,
    calls={"Describe": READ, "Get": READ, "List": READ, "RunInstances": 1.5, "CreateLoadBalancer": 1.5, "": CHANGE},
)
# The VPC, a subnet and a load balancer, each usable a moment after it is made, and the look that finds the last active.
LONGEST_CHAIN = 2 * (CHANGE + TYPICAL.lag) + TYPICAL.balancer + READ

cloud = Simulation()
cloud.front.timing.delays = TYPICAL
installer = Installer(cloud.config("demo"), cloud.environment)
started = time.monotonic()
assert installer.make_infrastructure()
took = time.monotonic() - started
print(f"{took:.1f} s with preflight, {len(cloud.front.calls)} calls. The longest chain is {LONGEST_CHAIN:.1f} s")
print(f"Ratio {took / LONGEST_CHAIN:.2f}, target 1.2")
cloud.front.timing.delays = Delays()
installer.clean_up()
cloud.close()
