"""Every release must open these. Never remake a sample: a new format gets a new one beside it."""

import contextlib
import json
import lzma
import platform
import sqlite3
import subprocess
from pathlib import Path

import pytest
from pools import EVICTED, EXECUTING, SUBMITTED, TERMINATED, until

from pool_daemons.errors import PoolError
from pool_daemons.jobs.stored import SKIPPED_CLUSTERS
from pool_daemons.negotiator import store as accounts
from pool_daemons.schedd import store as queue
from pool_daemons.schedd.salvage import salvage
from pool_daemons.starter import checkpoints
from pool_daemons.starter.scratch import IMAGE, ScratchDirectory
from pool_daemons.transfer import sets
from pool_daemons.transfer.records import TransferError
from pool_daemons.wire.requests import Selection

HERE = Path(__file__).parent
STATES = {"2.0": 1, "3.0": 5, "4.0": 1, "5.0": 1, "6.0": 4, "7.0": 2, "8.0": 1}


def unpack(directory, *options, sample="spool-1"):
    subprocess.run(["tar", "-x", *options, "-f", HERE / f"{sample}.tar.xz", "-C", directory], check=True)
    return directory / "pool/spool"


def install(site, sample):
    site.run("root", "install", "-d", "-o", "condor", "/srv/pool")
    unpack(site.files, "--numeric-owner", sample=sample)


@pytest.fixture
def spool(tmp_path):
    return unpack(tmp_path, "--no-same-owner")


def test_each_format_has_its_sample():
    assert (queue.FORMAT, accounts.FORMAT, sets.FORMAT) == (1, 1, 1)


@pytest.mark.parametrize("salvaged", [False, True])
def test_the_queue_and_history_are_read_whole(spool, salvaged):
    if salvaged:
        assert salvage(spool / "queue.db")[0] == "Kept 9 queued job(s) and 2 in history."
    store = queue.Store(str(spool / "queue.db"))
    recovered = store.load()
    jobs = {str(job): job for cluster in recovered.clusters for job in cluster.jobs.values()}
    assert {name: job.status for name, job in jobs.items()} == STATES and not recovered.damaged
    assert [str(job) for cluster in recovered.clusters for job in cluster.latent or ()] == ["4.1", "4.2"]
    assert (jobs["7.0"].lookup("savedfilesnumber"), jobs["3.0"].lookup("holdreasoncode")) == (1, 15)
    assert any(text.startswith(b"000 (008.000.000)") for each in recovered.events for text in each.entries.values())
    history = store.history(Selection(), "ada", forwards=True)
    assert sorted((str(job), job.lookup("exitcode")) for job in history) == [("1.0", 0), ("1.1", 0)]
    assert recovered.last_cluster == 8 + salvaged * SKIPPED_CLUSTERS


def test_the_accounts_are_read_whole(spool):
    found, warnings = accounts.open_accounts(spool / "accounts.json")
    assert found["bob@pool.test"].factor == 250 and found["optics.ada@pool.test"].slot_seconds > 0 and not warnings


def test_a_standard_jobs_checkpoint_is_read_whole_unless_it_is_newer(tmp_path):
    stored = lzma.decompress((HERE / "checkpoint-1.xz").read_bytes())
    scratch = ScratchDirectory(str(tmp_path / "scratch"))
    scratch.create(b"", b"")
    newer = sets.HEADER.pack(sets.START, sets.FORMAT + 1) + stored[sets.HEADER.size :]
    with pytest.raises(TransferError, match=f"has format {sets.FORMAT + 1}"):
        checkpoints.restore(scratch, [newer, b""])
    assert checkpoints.restore(scratch, [stored, b""])[1] is None
    assert [(tmp_path / "scratch" / name).read_text() for name in ("notes", "_condor_stdout")] == [
        "half done\n",
        "begun\n",
    ]
    assert Path(scratch.beside(IMAGE).decode()).read_bytes().startswith(b"pol-ckpt\1\0")


def test_a_newer_queue_is_refused_untouched(spool):
    with contextlib.closing(sqlite3.connect(path := spool / "queue.db")) as database:
        database.execute(f"PRAGMA user_version = {queue.FORMAT + 1}")
        files = {part: part.read_bytes() for part in (path, spool / "queue.db-wal")}
    for part, data in files.items():  # as its writer would leave it if killed
        part.write_bytes(data)
    for attempt in (lambda: queue.Store(str(path)), lambda: salvage(path)):
        with pytest.raises(PoolError, match=f"is in format {queue.FORMAT + 1}"):
            attempt()
    assert {part: part.read_bytes() for part in files} == files


def test_newer_accounts_are_refused_untouched(spool):
    path = spool / "accounts.json"
    path.write_text(text := json.dumps(json.loads(path.read_text()) | {"format": accounts.FORMAT + 1}))
    with pytest.raises(PoolError, match=f"has format {accounts.FORMAT + 1}"):
        accounts.open_accounts(path)
    assert path.read_text() == text


def test_real_daemons_finish_every_job_of_the_sample(site):
    install(site, "spool-1")
    site.write("later", "")
    site.up("Later = true\nSTARTD_ATTRS = Later")
    site.run("ada", "condor_release", "3")
    site.run("ada", "condor_wait", "-wait", "50", "log")
    until(lambda: site.queued("ada", "ClusterId", "JobStatus") == ["5 4", "6 4"])
    site.run("ada", "condor_transfer_data", "5", "6")
    plain = ["finished.0", "finished.1", "idle.0", "held.0", "latent.0", "latent.1", "latent.2", "unlogged.0"]
    expected = {name: name.replace(".", " ") for name in plain} | {"running.0": "resumed with saved"}
    expected |= {f"{word}.0": word for word in ("spooled-waiting", "spooled-done")}
    assert {name: (site.files / "home/ada" / name).read_text().strip() for name in expected} == expected
    assert site.story("home/ada/log", "8") == [SUBMITTED, EXECUTING, TERMINATED]
    assert site.story("home/ada/log", "7") == [SUBMITTED, EXECUTING, EVICTED, EXECUTING, TERMINATED]
    assert {"1 0", "1 1", "4 2"} < set(site.run("ada", "condor_history", "-af", "ClusterId", "ProcId").splitlines())
    assert "bob@pool.test 250" in site.run("ada", "condor_userprio", "-allusers", "-af", "Name", "PriorityFactor")


def assert_resumes(site, job):
    site.write("later", "")
    site.run("ada", "condor_release", job)
    assert site.output_of("ada", job) == "begun\nended\n"
    assert (site.files / "home/ada/notes").read_text() == "half done\nall done, resumed\n"


def test_real_daemons_resume_the_stored_standard_job(site):
    install(site, "standard-1")
    site.up()
    (needed,) = site.queued("ada", "LastCheckpointPlatform")
    if lacking := set(needed.split()) - set(site.run("ada", "condor_status", "-af", "CheckpointPlatform").split()):
        pytest.skip(f"the image needs a processor with {' '.join(sorted(lacking))}")
    assert_resumes(site, "1")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86_64")
def test_the_stored_program_is_still_checkpointed_and_resumed(site):
    """It carries its own release's library. Unlike its image, it runs on any processor."""
    install(site, "standard-1")
    site.up()
    site.run("ada", "condor_rm", "1")
    job = site.queue("ada", "executable = standard\noutput = out\nlog = log")
    until(lambda: "begun" in site.attempt("ada", "condor_tail", f"{job}.0").stdout)
    site.run("ada", "condor_hold", job)
    until(lambda: site.queued("ada", "ClusterId", "NumCkpts") == [f"{job} 1"])
    assert_resumes(site, job)
