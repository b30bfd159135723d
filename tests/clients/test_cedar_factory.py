"""Expanding a client's digest of its submit file."""

import asyncio
import os
import sys

import pytest

from pool_daemons.cedar.factory import Factory
from pool_daemons.config.loader import from_text
from pool_daemons.errors import PoolError
from pool_daemons.submit import Cluster


def expand(digest, rows=(), **shared):
    cluster = Cluster(7)
    cluster.shared.update({"Cmd": "/bin/true", "Iwd": "/"} | shared)
    asyncio.run(Factory(digest, list(rows), cluster, from_text("")).fill_cluster())
    return cluster


def test_jobs_get_what_varies_and_keep_what_getenv_copied():
    digest = 'arguments=$(a) $(Step)\nenvironment="$(b)=1"\nMY.Fixed=3\n\nQueue 2 a,b from [1::] items\n'
    cluster = expand(digest, ["x\x1fX", "y z\x1fY"], Environment="HOME=/h X=1", Args="x 0", HoldReasonCode=15)
    assert cluster.jobs == [{"Args": f"y z {step}", "Environment": "HOME=/h Y=1"} for step in (0, 1)]
    assert cluster.shared["JobStatus"] == 5


def test_too_many_jobs_are_refused_before_any_is_made():
    with pytest.raises(PoolError, match="MAX_JOBS_PER_SUBMISSION"):
        expand("Queue 999999999\n")


@pytest.mark.parametrize("universe", ["", "java", "standard", "container", "local"])
def test_no_file_that_a_digest_names_is_looked_at(universe, monkeypatch):
    seen, watching = [], True
    sys.addaudithook(lambda event, details: watching and "/private" in repr(details) and seen.append(event))
    for name in ("stat", "lstat"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, *, real=real, **options: (sys.audit("stat", path), real(path, **options))[1]
        )
    commands = ("executable", "input", "output", "log", "initialdir", "transfer_input_files", "jar_files")
    digest = "".join(f"{name}=/private/$(Process).class\n" for name in commands)
    try:
        cluster = expand(f"universe={universe}\n{digest}Queue 2\n")
    finally:
        watching = False
    assert cluster.jobs[1]["Cmd"] == "/private/1.class" and not seen
