"""Faults, and the random mix of work and faults that a seed stands for."""

from simulation.manager import COLLECTOR, NEGOTIATOR
from simulation.pool import NEVER, RELINKED, SELF_CHECKPOINTING, USERS, SimPool, parallel
from simulation.world import NOTICE_SECONDS

from pool_daemons.wire.address import Address
from pool_daemons.wire.matching import Match
from pool_daemons.wire.requests import Drain, VacateSlots

STORMY_SECONDS = 300
OUTAGES = (0.05, 3, 40, 130)
DAEMON_OF = {"shadow": "schedd", "starter": "startd"}


def daemon_for(pool, name):
    kind, _, host = name.partition("@")
    return pool.daemons[f"{DAEMON_OF.get(kind, kind)}@{host}"]


def kill(pool, name, outage):
    daemon = daemon_for(pool, name)
    if daemon.alive and daemon.name != name:
        daemon.kill_helper()
    elif daemon.alive:
        daemon.die()
        pool.world.after(outage, pool.start, name)


def cut_link(pool, name, outage):
    pool.world.partition(name.partition("@")[2], outage)


def cut_power(pool, name, outage):
    cut_link(pool, name, outage)
    for daemon in list(pool.daemons.values()):
        if daemon.host == name.partition("@")[2]:
            kill(pool, daemon.name, outage)


def reset_connections(pool, name, outage):
    """Both sides live on, so each says again what the other may have missed."""
    for end in daemon_for(pool, name).ends:
        if end.is_open:
            pool.world.reset(pool.random.choice([end, end.other]), pool.random.uniform(0, min(outage, NOTICE_SECONDS)))


def move_clock(pool, name, _):
    pool.world.clock_errors[name.partition("@")[2]] = pool.random.uniform(-4000, 4000)


def clear_worker(pool, *_):
    startd = pool.startds[pool.random.choice(pool.workers)]
    orders = [(startd.core.vacate, VacateSlots()), (startd.core.order_drain, Drain(resume=True))]
    startd.later(0, startd.feed, *pool.random.choice(orders))


def stale_matches(pool, *_):
    """As from a negotiator whose ads are out of date: every slot is offered to a waiting job, free or not."""

    def offer(core):
        for host, startd in pool.startds.items():
            for slot in startd.core.slots.roots:
                if groups := list(core.groups.by_id.values()):
                    group = pool.random.choice(groups)
                    group.answered -= 1  # today's negotiator did not send it
                    claim = f"stale#{next(pool.world.order)}"
                    core.claims.match(Match(group.id, claim, slot, str(Address(host, 9618, host))))

    schedd = pool.random.choice(pool.schedds)
    schedd.later(0, schedd.feed, offer, schedd.core)


def inflict(pool, fault, name, outage):
    pool.world.note("fault", f"{fault.__name__} {name} for {outage} s")
    fault(pool, name, outage)


def random_fault(pool):
    """At once, or a few steps of its victim from now, which is in the middle of something."""
    choose, world = pool.random.choice, pool.world
    submit, worker = choose(list(pool.disks)), choose(pool.workers)
    names = [COLLECTOR, NEGOTIATOR, f"shadow@{submit}", f"starter@{worker}"]
    name = choose(names + [f"schedd@{submit}", f"startd@{worker}"] * 2)
    fault = choose([kill] * 4 + [cut_link, cut_power, reset_connections, move_clock, clear_worker, stale_matches])
    arguments = pool, fault, name, choose(OUTAGES)
    if steps := choose([0, pool.random.randint(1, 40)]):
        world.traps[name, world.steps[name] + steps] = lambda: inflict(*arguments)
    else:
        inflict(*arguments)


def random_work(pool):
    choose, chance = pool.random.choice, pool.random
    durations = [0.001, 0.001, 1, 10, 150]
    if (kind := choose([{}] * 4 + [SELF_CHECKPOINTING, RELINKED, None, None])) is not None:
        count = chance.randint(1, 3 if kind else 8)
        pool.submit(count, choose(USERS), kind, durations, host=choose([0, 1]))
        return
    for host in choose([[0], [1], [0, 1], [0, 1]]):  # the pool has room for six such nodes, or for ten small ones
        gang = parallel(choose([1, 2, 4, 6]), choose([1, 2]), waits=choose([True, False]))
        pool.submit(chance.randint(1, 2), choose(USERS), gang, durations, host)


def storm(pool, submits=10, acts=12, faults=16):
    """Faults fall just after work as often as not, when the most is in flight."""
    world, chance = pool.world, pool.random
    moments = [chance.uniform(1, STORMY_SECONDS) for _ in range(submits)]
    for moment in moments:
        world.after(moment, random_work, pool)
    for action in [SimPool.act] * acts + [random_fault] * faults:
        soon = chance.choice(moments) + chance.expovariate(50)
        world.after(chance.choice([soon, chance.uniform(1, STORMY_SECONDS)]), action, pool)
    world.run_until(STORMY_SECONDS + 5)
    world.traps.clear()
    world.run_until(world.time + max(OUTAGES) + NOTICE_SECONDS)


def simulate(seed):
    pool = SimPool(seed, gathering_seconds=20 if seed % 4 == 0 else NEVER)
    pool.world.repetition = 0.05 if seed % 3 == 0 else 0
    with pool.explained(f"SIMULATION_SEEDS={seed}:{seed} pytest tests/simulation/test_simulation.py -k whatever_fails"):
        storm(pool)
        pool.calm()
        pool.check()
    return pool
