"""Spooled jobs: taking their inputs, and handing their output back. A failure hangs up, and the log says why."""

import itertools
import re

from pool_daemons.cedar.projection import Projection
from pool_daemons.cedar.record_streams import Download, Upload
from pool_daemons.cedar.sandbox_exchange import Entry, read_sandbox, write_sandbox
from pool_daemons.cedar.selection import JobId, selection_for
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import Ad, WireAd, to_wire, unparse
from pool_daemons.classad.values import from_bytes
from pool_daemons.errors import PoolError
from pool_daemons.jobs import sandbox, values
from pool_daemons.jobs.status import COMPLETED
from pool_daemons.transfer.records import TransferError, check_name
from pool_daemons.wire.requests import (
    Acted,
    DownloadOutputs,
    OutputsFetched,
    QueryJobs,
    Selection,
    UploadInputs,
)

REMAP_PUNCTUATION = re.compile(r"[;=\\]")


async def jobs_found(visit: Visit, selection: Selection, constraint: str = "") -> dict[JobId, Ad]:
    found = {}
    async for shared, jobs in (await visit.schedd()).clusters(QueryJobs(constraint, selection=selection)):
        parent = Ad.from_wire(shared)
        for job in (Ad.from_wire(own, parent) for own in jobs):
            found[values.integer(job, "clusterid"), values.integer(job, "procid")] = job
    return found


async def receive_inputs(visit: Visit) -> None:
    channel, schedd = visit.channel, await visit.schedd()
    opening, listed = await channel.receive(), await channel.receive()
    _, count = opening.text(), opening.integer()
    ids = [(listed.integer(), listed.integer()) for _ in range(count)]
    jobs = await jobs_found(visit, Selection(ids)) if ids else {}
    for stream, (cluster, run) in enumerate(itertools.groupby(ids, lambda job: job[0]), 1):
        procs, upload = [proc for _, proc in run], Upload(schedd, stream)
        await schedd.send(UploadInputs(stream, cluster, procs))
        for proc in procs:
            directory, program = b"%d" % proc, sandbox.base_name(jobs.get((cluster, proc), Ad()), "cmd")
            await upload.write(Entry(directory, 0o700, None))
            async for part in read_sandbox(channel):
                await upload.write(placed(part, directory, program) if isinstance(part, Entry) else part)
        await upload.finish()
    channel.send(1)


def placed(entry: Entry, directory: bytes, program: bytes) -> Entry:
    try:
        check_name(entry.name)
    except TransferError as error:
        raise PoolError(str(error)) from None
    return Entry(directory + b"/" + entry.name, entry.mode | (0o755 if entry.name == program else 0), entry.size)


async def send_outputs(visit: Visit) -> None:
    channel, schedd = visit.channel, await visit.schedd()
    opening = await channel.receive()
    _, constraint = opening.text(), opening.text()
    ready = f"JobStatus == {COMPLETED} && StageInFinish > 0 && Owner =?= {unparse(visit.caller.user)}"
    jobs = await jobs_found(visit, selection_for(constraint), f"({constraint}) && {ready}")
    if not jobs:
        raise PoolError(f"none of their finished, spooled jobs meets {constraint[:200]}")
    channel.send(len(jobs))
    for stream, (job_id, job) in enumerate(jobs.items(), 1):
        channel.send_bytes(Projection(frozenset(), channel.writer).ad(job.to_wire() | destinations(job)))
        await schedd.send(DownloadOutputs(stream, [job_id]))
        await write_sandbox(channel, Download(schedd, stream).parts())
    if (await channel.receive()).integer() == 1:
        await schedd.ask(OutputsFetched(Selection(list(jobs))), Acted)


def destinations(job: Ad) -> WireAd:
    """Files go under the names that they have in the spool, so the client is told where each belongs."""
    pairs = (map(from_bytes, pair) for pair in sandbox.placement(job).remaps.items())
    remaps = ("=".join(REMAP_PUNCTUATION.sub(r"\\\g<0>", part) for part in pair) for pair in pairs)
    return {"TransferOutputRemaps": to_wire(";".join(remaps))}
