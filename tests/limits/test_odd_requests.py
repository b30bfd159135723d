"""Well-formed requests with awkward values, to the real handlers. A daemon that meets a bug in one would exit."""

import contextlib
import random

import pytest
from msgspec import inspect

from pool_daemons.config import load
from pool_daemons.errors import PoolError
from pool_daemons.jobs.attributes import ATTRIBUTES
from pool_daemons.wire import requests
from pool_daemons.wire.client import connect

INTEGERS = [0, 1, 2, 3, 5, -1, 2**31, 2**63 - 1, -(2**63), 2**64 - 1]
REALS = [0.0, -1.5, 1e308, float("inf"), float("nan")]
TEXTS = ["", " ", "a", "ProcId", "JobPrio", "true", "1", "{1}", "[a=a].a", '"', "é\n", "$$(x)", "*", "1e999", "a\0"]
EXPRESSIONS = [(text,) for text in ("undefined", "error", "{}", "[]", 'real("NaN")', "time()", '"\\377"')]
PATHS = ("Iwd", "UserLog", "DAGManNodesLog")
ASKED = {
    "schedd": "QueryJobs QueryBatches QueryHistory Act Edit Tail FetchOutput OutputsFetched AskKnob",
    "collector": "QueryAds CheckJob",
    "negotiator": "QueryPriorities SetPriority",
}


def some(kind, dice):
    match kind:
        case inspect.StructType():
            fields = [field for field in kind.fields if field.required or dice.random() < 0.5]
            return {field.name: some(field.type, dice) for field in fields} | ({"type": kind.tag} if kind.tag else {})
        case inspect.UnionType():
            return some(dice.choice(kind.types), dice)
        case inspect.ListType():
            return [some(kind.item_type, dice) for _ in range(dice.randrange(3))]
        case inspect.TupleType():
            return [some(item, dice) for item in kind.item_types]
        case inspect.DictType():
            return {name: some(kind.value_type, dice) for name in some_names(dice)}
        case inspect.LiteralType():
            return dice.choice(kind.values)
    choices = {
        inspect.IntType: INTEGERS,
        inspect.FloatType: REALS,
        inspect.StrType: TEXTS,
        inspect.BoolType: [True, False],
    }
    return dice.choice(choices.get(type(kind), [None]))


def some_names(dice):
    return dice.sample([name for name in ATTRIBUTES if name not in PATHS], dice.randrange(1, 4))


def submit(schedd, dice, directory):
    def ad():
        return {name: dice.choice([*INTEGERS, *REALS, *TEXTS, *EXPRESSIONS]) for name in some_names(dice)}

    shared = {"Cmd": "/bin/true", "Iwd": str(directory), "UserLog": str(directory / "job.log"), "Requirements": True}
    cluster = schedd.ask({"type": "NewCluster"})["cluster"]
    schedd.send({"type": "AddJobs", "cluster": cluster, "shared": shared | ad(), "jobs": [{}, ad()]})
    schedd.ask({"type": "CommitJobs"})


@pytest.mark.parametrize("rounds", [100, pytest.param(1000, marks=pytest.mark.slow)])
def test_no_request_stops_a_daemon(start_pool, rounds):
    pool, dice = start_pool(), random.Random(rounds)
    config, daemons = load(environ=pool.env), {name: pool.processes(f"condor_{name}") for name in [*ASKED, "startd"]}
    for _ in range(rounds):
        with contextlib.closing(connect(config, "schedd")) as schedd, contextlib.suppress(PoolError):
            submit(schedd, dice, pool.work)
        for daemon, names in ASKED.items():
            request = some(inspect.type_info(getattr(requests, dice.choice(names.split()))), dice)
            with contextlib.closing(connect(config, daemon)) as connection, contextlib.suppress(PoolError):
                connection.ask(request)
    assert {name: pool.processes(f"condor_{name}") for name in daemons} == daemons  # the fixture reads the logs
