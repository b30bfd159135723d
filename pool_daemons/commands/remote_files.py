"""Sending jobs' inputs to a gateway's spool, and bringing their output back."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pool_daemons.classad import Ad
from pool_daemons.errors import PoolError
from pool_daemons.jobs import sandbox
from pool_daemons.jobs.launch import NULL, raw
from pool_daemons.jobs.remote import SHARED_INPUTS
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import TransferError, shown
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import unpack
from pool_daemons.wire.files import CHUNK_BYTES, MOST_REMARKS, WINDOW_BYTES, Placement, Source

if TYPE_CHECKING:
    from pool_daemons.submit import Cluster
    from pool_daemons.wire.client import Connection, Message

JobId = tuple[int, int]


def upload(schedd: Connection, cluster: Cluster) -> None:
    stream, ahead = cluster.number, 0
    procs = list(range(len(cluster.jobs)))
    schedd.send({"type": "UploadInputs", "stream": stream, "cluster": cluster.number, "procs": procs})
    for chunk in pack(cluster_inputs(cluster)):
        ahead += len(chunk)
        while ahead > WINDOW_BYTES:
            ahead -= next_of(schedd, stream)["count"]
        schedd.send({"type": "Chunk", "stream": stream, "data": chunk})
    while next_of(schedd, stream)["type"] != "Received":
        pass


def cluster_inputs(cluster: Cluster) -> list[Source]:
    """What all of its jobs need is sent once."""
    needs = [
        dict.fromkeys((source.path, source.name, source.executable) for source in sandbox.inputs(cluster.ad(proc)))
        for proc in range(len(cluster.jobs))
    ]
    shared = [need for need in needs[0] if all(need in others for others in needs)]
    parts = [(SHARED_INPUTS, shared)]
    parts += [(str(proc), sorted(own.keys() - shared)) for proc, own in enumerate(needs)]
    return [
        Source(path, os.path.join(raw(directory), name).rstrip(b"/"), executable)
        for directory, files in parts
        for path, name, executable in files
    ]


def download(schedd: Connection, stream: int, jobs: dict[JobId, Ad]) -> None:
    """Nothing is put in place until all of it has arrived."""

    def chunks() -> Iterator[bytes]:
        used = 0
        while True:
            yield (chunk := next_of(schedd, stream)["data"])
            if (used := used + len(chunk)) >= CHUNK_BYTES:
                schedd.send({"type": "Credit", "stream": stream, "count": used})
                used = 0

    staging = Staging(joint_placement(jobs), f"fetch-{os.getpid()}")
    schedd.send({"type": "DownloadOutputs", "stream": stream, "jobs": list(jobs)})
    try:
        trouble = unpack(chunks(), staging)[1] or staging.trouble
        staging.commit()
    except TransferError as error:
        trouble = error.trouble
    finally:
        staging.discard()
    schedd.send({"type": "Cancel", "stream": stream})
    for remark in staging.remarks[:MOST_REMARKS]:
        print(f"WARNING: {remark}.", file=sys.stderr)
    if trouble:
        raise PoolError(f"some output was not fetched: {trouble.cause}", "The pool keeps it, so try again.")


def joint_placement(jobs: dict[JobId, Ad]) -> Placement:
    here = os.getcwdb()
    joint = Placement(here)
    for (cluster, proc), ad in jobs.items():
        own, name = sandbox.placement(ad), b"%d.%d" % (cluster, proc)
        places = {name: own.directory}
        places |= {b"%s/%s" % (name, file): os.path.join(own.directory, to) for file, to in own.remaps.items()}
        for path in [*places.values(), *own.logs]:
            check_within(here, path, name)
        joint.remaps |= places
        joint.logs += own.logs
    return joint


def check_within(here: bytes, path: bytes, job: bytes) -> None:
    """The paths come back from the pool, which must not be able to write just anywhere on this machine."""
    plain = os.path.realpath(path) if b".." in path else os.path.abspath(path)
    if plain != raw(NULL) and not (plain + b"/").startswith(here.rstrip(b"/") + b"/"):
        fix = f"If that is what you submitted, run this again in {shown(os.path.commonpath([here, plain]))}."
        raise PoolError(f"job {shown(job)} would write to {shown(plain)!r}, which is outside this directory", fix)


def next_of(schedd: Connection, stream: int) -> Message:
    while (reply := schedd.receive())["stream"] != stream:
        pass
    if trouble := reply.get("trouble"):
        raise PoolError(trouble["cause"])
    return reply
