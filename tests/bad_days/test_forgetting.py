import gc

from pool_daemons.negotiator.core import Matchmaker, Policy
from pool_daemons.negotiator.demand import SPARE_SHAPES
from pool_daemons.negotiator.shapes import Shape
from pool_daemons.wire.matching import AdChange, Advertise, Demand, Demands


def shapes_alive():
    gc.collect()
    return sum(type(found) is Shape for found in gc.get_objects())


def test_the_negotiator_lets_go_of_jobs_that_are_gone():
    core, before = Matchmaker(Policy()), shapes_alive()
    slot = {"Name": "slot1@node.test", "State": "Unclaimed", "Memory": 100, "Requirements": True}
    core.advertise(Advertise([AdChange("Machine", "slot1@node.test", slot)]))
    for number in range(1, 10 * SPARE_SHAPES):
        demand = Demand(number, 1, 0, (number, 0))
        demand.ad, demand.submitter = {"requirements": (f"TARGET.Memory > {100 + number}",)}, "ada@test"
        core.demands("link", Demands("node.test", [demand]))
        core.decide(number)
        core.regrouped("link")
        core.decide(number)
        core.demands("link", Demands("node.test", [Demand(number, 0, 0, (0, 0))]))
    assert 0 < shapes_alive() - before < 2 * SPARE_SHAPES
