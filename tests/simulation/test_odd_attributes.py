"""A job is stored before it is acted on, so one that raised in a core would do so again after every restart."""

import pytest
from simulation.pool import USERS, SimPool
from simulation.storms import random_fault

from pool_daemons.errors import PoolError
from pool_daemons.jobs.attributes import ATTRIBUTES
from pool_daemons.schedd.orders import UNEDITABLE
from pool_daemons.schedd.store import rows_for
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.wire.link import encode

NAMES = {*ATTRIBUTES, *(command.attribute for command in COMMANDS.values() if command.summary)}
NAMES |= {"NextRequestMemory", "MaxRequestMemory", "DAGManJobId", "Env", "RequestWidgets", "MATCH_EXP_Out"}
NAMES -= {""}
VALUES = [
    True,
    0,
    -1,
    3,
    2**63 - 1,
    -(2**63),
    0.5,
    1e308,
    float("inf"),
    float("nan"),
    "",
    "'",
    "\0",
    "x\n...\n",
    "$$(X)",
]
VALUES += [(text,) for text in ("error", "undefined", "{1, {}}", "[a = 1]", "time()", '"\\351"', "eval(Cmd)", "-Rank")]


@pytest.mark.parametrize("seed", range(40))
def test_no_value_of_any_attribute_upsets_a_core(seed):
    pool = SimPool(seed)
    chance = pool.random

    def oddities():
        return {name: chance.choice(VALUES) for name in chance.sample(sorted(NAMES), 6)}

    def submit():
        try:
            pool.submit(2, chance.choice(USERS), oddities(), [0.001, 3])
        except PoolError:
            return

    def edit():
        for job in list(pool.schedd.core.queue) if pool.schedd.alive else ():
            changes = {name: value for name, value in oddities().items() if name.lower() not in UNEDITABLE}
            if pool.schedd.core.queue.holds(job):
                pool.schedd.feed(pool.schedd.core.actions.edit, job, changes)

    for second in range(1, 13):
        pool.world.after(second, submit)
        pool.world.after(second + 0.5, chance.choice([edit, pool.act, pool.release_all, lambda: random_fault(pool)]))
    pool.world.run_until(150)
    assert pool.schedd.disk.user_log
    assert all(encode(job.to_wire()) for job in pool.schedd.core.queue)
    assert rows_for(pool.schedd.core.take()[0])
