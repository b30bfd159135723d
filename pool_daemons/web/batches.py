"""The queues, summed up by batch and by user."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pool_daemons.commands.job_tables import progress
from pool_daemons.web.source import Reply, Source

STAGES = ("finished", "running", "idle", "held", "unsubmitted")
UNNAMED = re.compile(r"(ID|DAG): ([0-9]{1,18})")
MAX_NAME_IN_LINK = 200


@dataclass(slots=True)
class Batch:
    schedd: str
    owner: str
    name: str
    submitted: int
    cluster: int  # the first that is still in the queue
    counts: Sequence[int]  # by stage

    @property
    def stages(self) -> dict[str, int]:
        return dict(zip(STAGES, self.counts, strict=True))

    @property
    def job_filter(self) -> dict[str, object]:
        if unnamed := UNNAMED.fullmatch(self.name):
            return {"schedd": self.schedd, "cluster" if unnamed[1] == "ID" else "dag": unnamed[2]}
        if len(self.name) > MAX_NAME_IN_LINK or not self.name.isprintable():
            return {"schedd": self.schedd, "cluster": self.cluster}
        return {"schedd": self.schedd, "user": self.owner, "batch": self.name}


def newest_first(batch: Batch) -> tuple[int, int]:
    return -batch.submitted, -batch.cluster


class Queue:
    def __init__(self, replies: list[Reply]) -> None:
        schedd = replies[-1]["schedd"]
        self.batches = [
            Batch(
                schedd,
                row["owner"],
                row["name"],
                row["submitted"],
                row["first"][0],
                (*progress(row), row["unsubmitted"]),
            )
            for reply in replies
            for row in reply.get("batches", ())
        ]
        self.batches.sort(key=newest_first)
        self.by_owner: defaultdict[str, list[Batch]] = defaultdict(list)
        for batch in self.batches:
            self.by_owner[batch.owner].append(batch)
        self.stages_of = {
            owner: dict(zip(STAGES, map(sum, zip(*(batch.counts for batch in own), strict=True)), strict=True))
            for owner, own in self.by_owner.items()
        }


async def read_queue(source: Source, schedd: str) -> Queue:
    return await source.ask("schedd", {"type": "QueryBatches"}, Queue, schedd)


def all_batches(queues: Iterable[Queue], owner: str = "") -> tuple[Iterator[Batch], int]:
    """And how many they are."""
    lists = [queue.by_owner.get(owner, []) if owner else queue.batches for queue in queues]
    return heapq.merge(*lists, key=newest_first), sum(map(len, lists))


def all_users(queues: Iterable[Queue]) -> list[tuple[str, Counter[str]]]:
    """The busiest first."""
    users: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for queue in queues:
        for owner, stages in queue.stages_of.items():
            users[owner].update(stages)
    return sorted(users.items(), key=lambda user: (-user[1]["running"], -user[1]["idle"], user[0]))
