"""Queue management: numbered calls, one message each, that build up a transaction.

The answer is a number, and after a negative one an errno.
"""

import errno
from collections.abc import Awaitable, Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

from pool_daemons.cedar.projection import Projection, names_in
from pool_daemons.cedar.selection import selection_for
from pool_daemons.cedar.transaction import ENTRY_CHARACTERS, Missing, Target, Transaction
from pool_daemons.cedar.upstream import Upstream
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import Ad, to_wire
from pool_daemons.classad.values import from_bytes
from pool_daemons.errors import PoolError
from pool_daemons.wire.cedar import ProtocolError
from pool_daemons.wire.cedar.expressions import spell
from pool_daemons.wire.cedar.values import Reader, Value
from pool_daemons.wire.requests import QueryJobs, Selection

CLOSE = 10028
NEW_CLUSTER, COMMIT, COMMIT_WITH_FLAGS = EXPLAINED = 10002, 10007, 10031  # a failure of these carries its reason
NO_ANSWER, ONLY_MINE, ONLY_CHECK = 2, 16, 32  # flags
TOO_MANY_JOBS = -4  # clients know this result as MAX_JOBS_PER_SUBMISSION
UNLIMITED = 2**31 - 1

Answer = tuple[Value, ...]


async def manage_queue(visit: Visit) -> None:
    channel, calls = visit.channel, QueueCalls(visit, await visit.schedd())
    visit.held.callback(calls.table.clear)  # a cycle, which would keep the transaction until some later collection
    while (number := (message := await channel.receive()).integer()) != CLOSE:
        try:
            if number not in calls.table:
                raise PoolError(f"this pool does not implement queue call {number}")
            answer = await calls.table[number](message)
        except ProtocolError:
            raise
        except PoolError as error:
            visit.note(str(error))
            code = errno.ENOENT if isinstance(error, Missing) else errno.EACCES
            answer = (-1, code, {"ErrorCode": code, "ErrorReason": str(error)}) if number in EXPLAINED else (-1, code)
        if answer and channel.send_bytes(channel.writer.values(*answer)):
            await channel.flush()


class QueueCalls:
    def __init__(self, visit: Visit, schedd: Upstream) -> None:
        self.visit = visit
        self.schedd = schedd
        self.open = Transaction(schedd, visit.door.config, visit.weigher())
        self.scan: Iterator[Any] = iter(())  # of job ids
        self.weigh_scan = visit.weigher()
        self.table: dict[int, Callable[[Reader], Awaitable[Answer]]] = {
            NEW_CLUSTER: self.new_cluster,
            10003: self.new_job,
            10004: self.drop_cluster,
            10006: self.set,
            COMMIT: self.commit,
            10009: partial(self.get, int),
            10010: partial(self.get, str),
            10011: self.get_expression,
            10012: self.unset,
            10020: self.next_job,
            10021: self.set_where,
            10023: self.begin,
            10024: self.abort,
            10026: self.list_jobs,
            10027: self.set,
            10030: self.act_as,
            COMMIT_WITH_FLAGS: self.commit,
            10032: self.set_where,
            10036: self.capabilities,
            10037: self.set_digest,
            10039: self.set_rows,
        }

    async def capabilities(self, _: Reader) -> Answer:
        return ({"LateMaterialize": True, "LateMaterializeVersion": 2, "UseJobsets": False},)

    async def act_as(self, message: Reader) -> Answer:
        if message.text().partition("@")[0] not in ("", self.visit.caller.user):
            raise PoolError("nobody may act as another user")
        return (0,)

    async def begin(self, _: Reader) -> Answer:
        return (0,)

    async def abort(self, _: Reader) -> Answer:
        self.open = Transaction(self.schedd, self.visit.door.config, self.open.weigh)
        return (0,)

    async def commit(self, message: Reader) -> Answer:
        try:
            self.visit.check_token()
            await self.open.commit()
        finally:
            await self.abort(message)
        return 0, {}

    # New jobs

    async def new_cluster(self, _: Reader) -> Answer:
        return (await self.open.new_cluster(),)

    async def new_job(self, message: Reader) -> Answer:
        if self.open.jobs >= self.open.most_jobs:
            return TOO_MANY_JOBS, errno.EINVAL
        return (self.open.new_job(message.integer()),)

    async def drop_cluster(self, message: Reader) -> Answer:
        number = self.open.opened(message.integer()).number
        del self.open.clusters[number]
        self.open.digests.pop(number, None)
        return (0,)

    async def set_rows(self, message: Reader) -> Answer:
        cluster, _, text = self.open.opened(message.integer()), message.integer(), from_bytes(message.rest())
        self.open.reserve(len(text) + text.count("\n") * ENTRY_CHARACTERS)
        rows = self.open.rows[cluster.number] = text.removesuffix("\n").split("\n") if text else []
        return "items", len(rows), 0

    async def set_digest(self, message: Reader) -> Answer:
        cluster, limit = self.open.opened(message.integer()), message.integer()
        _, digest = message.text(), message.text()
        self.open.reserve(len(digest))
        self.open.digests[cluster.number] = digest
        if 0 < limit < UNLIMITED:
            cluster.shared["JobMaterializeLimit"] = limit
        return (0,)

    # Attributes

    async def set(self, message: Reader) -> Answer:
        cluster, proc, text, name = message.integer(), message.integer(), message.text(), message.text()
        flags = int.from_bytes(message.rest())
        try:
            if cluster in self.open.clusters:
                self.open.define(cluster, proc, name, text)
            else:
                await self._edit((cluster, proc), name, text, flags)
        except PoolError as error:
            if not flags & NO_ANSWER:
                raise
            self.open.failure = self.open.failure or copy(error)  # a traceback would keep the transaction
        return () if flags & NO_ANSWER else (0,)

    async def unset(self, message: Reader) -> Answer:
        await self._edit((message.integer(), message.integer()), message.text(), "undefined", 0)
        return (0,)

    async def set_where(self, message: Reader) -> Answer:
        constraint, text, name = message.text(), message.text(), message.text()
        if not constraint.strip():  # to the schedd that would mean every job
            raise PoolError("the constraint is empty")
        return (await self._edit(constraint, name, text, int.from_bytes(message.rest())),)

    async def _edit(self, target: Target, name: str, text: str, flags: int) -> int:
        return await self.open.edit(target, name, text, bool(flags & ONLY_MINE), bool(flags & ONLY_CHECK))

    async def get(self, kind: type[int] | type[str], message: Reader) -> Answer:
        ad, name = await self._job(message.integer(), message.integer()), message.text()
        if not isinstance(value := ad.evaluate(name), kind):
            raise Missing(f"the job has no {kind.__name__} called {name[:80]}")
        return 0, value

    async def get_expression(self, message: Reader) -> Answer:
        ad, name = await self._job(message.integer(), message.integer()), message.text()
        if name not in ad:
            raise Missing(f"the job has no attribute called {name[:80]}")
        return 0, spell(to_wire(ad[name]))

    async def next_job(self, message: Reader) -> Answer:
        starts_afresh, constraint = message.integer(), message.text()
        if starts_afresh:
            query = QueryJobs(constraint, columns=["ClusterId", "ProcId"], selection=selection_for(constraint))
            self.scan, ids = iter(()), await self.schedd.rows(query)
            self.weigh_scan(len(ids) * ENTRY_CHARACTERS)
            self.scan = iter(ids)
        for cluster, proc in self.scan:
            for ad in await self.schedd.ads(QueryJobs(selection=Selection([(cluster, proc)]))):
                return 0, ad
        return -1, errno.ENOENT

    async def list_jobs(self, message: Reader) -> Answer:
        constraint, channel = message.text(), self.visit.channel
        projection = Projection(names_in(message.text()), channel.writer)
        query = QueryJobs(constraint, selection=selection_for(constraint))
        async for shared, jobs in self.schedd.clusters(query):
            for ad in projection.jobs(shared, jobs):
                if channel.send_bytes(channel.writer.values(0, ad), ends=False):
                    await channel.flush()
        return -1, errno.ENOENT

    async def _job(self, number: int, proc: int) -> Ad:
        if cluster := self.open.clusters.get(number):
            return cluster.ad(proc) if 0 <= proc < len(cluster.jobs) else cluster.shared
        if not (found := await self.schedd.ads(QueryJobs(limit=1, selection=Selection([(number, proc)])))):
            raise Missing(f"there is no job {number}.{proc}")
        return Ad.from_wire(found[0])
