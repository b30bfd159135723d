"""The files that follow a standard job, and the sets that carry them."""

import errno
import os
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pools import until
from relinking import built, contents

from pool_daemons.ckpt_server.shelves import Shelves
from pool_daemons.errors import PoolError
from pool_daemons.shadow.wanted import pack_wanted
from pool_daemons.transfer import sets
from pool_daemons.transfer.merging import Merging
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import TransferError
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.checkpoints import Holding, Holdings, MoveSet, SendWanted
from pool_daemons.wire.files import Original, Placement, Source


def copy_together(pool, mode, texts, more=""):
    """Every job has its copy of the file before any ends."""
    for number, text in enumerate(texts):
        pool.write(f"home/from.{number}", text)
    words = f"arguments = {mode} results from.$(Process) {pool.work}/go"
    lines = f"initialdir = home\noutput = ../out.$(Process)\nlog = ../job.log\n{more}\nqueue {len(texts)}"
    job = pool.submit(f"executable = {built('copy.c')}\n{words}\n{lines}")
    for number in range(len(texts)):
        until(lambda: "ready: open" in pool.out("condor_tail", f"{job}.{number}", check=False))  # noqa: B023
    pool.write("go")
    return job.wait()


@pytest.mark.parametrize("before", ["", "earlier\n"])
def test_jobs_that_append_to_one_file_lose_nothing(pool, before):
    if before:
        pool.write("home/results", before)
    copy_together(pool, "a", ["same\n", "same\n", "other\n"])
    assert pool.read("home/results").startswith(before)
    assert sorted(pool.read("home/results").removeprefix(before).split()) == ["other", "same", "same"]


def test_jobs_that_rewrite_one_file_keep_a_version_each(pool):
    pool.write("home/results", "000")
    job = copy_together(pool, "r+", ["1", "2"])
    assert sorted(path.read_text() for path in pool.work.glob("home/results*")) == ["100", "200"]
    assert "Two files are named" in job.log.read_text()


def test_an_input_from_elsewhere_does_not_hide_its_namesake(pool):
    copy_together(pool, "w", ["at home"], f"input = {pool.write('elsewhere/from.0', 'elsewhere')}")
    assert contents(pool.work / "home") == {"from.0": b"at home", "results": b"at home"}


def test_a_child_gets_the_files_that_its_command_names_and_replaces_no_other(pool):
    for name, text in {"command": "./tool data>>out; ls deep/er>>out", "data": "1\n", "deep/er/leaf": ""}.items():
        pool.write(f"home/{name}", text)
    pool.write("home/tool", '#!/bin/sh\ncat "$1"; echo new > unnamed', 0o755)
    pool.write("home/unnamed", "old")
    pool.submit(
        f"executable = {built('copy.c')}\narguments = system - command\ninitialdir = home\nlog = ../job.log"
    ).wait()
    assert pool.read("home/out") == "1\nleaf\n"
    assert [path.read_text() for path in sorted(pool.work.glob("home/unnamed*"))] == ["old", "new\n"]


def test_a_file_left_outside_the_initial_directory_is_named_in_the_log(pool):
    pool.write("home/go")
    job = pool.submit(f"executable = {built('copy.c')}\narguments = w ../up go go\ninitialdir = home\nlog = ../job.log")
    assert f"wrote {pool.work}/up on node.test" in job.wait().event(8)


def merge(tmp_path, original, again):
    merging = Merging(Placement(bytes(tmp_path), again=again), "1.0")
    unpack(pack([Source(bytes(tmp_path / "ours"), b"file", original=original)]), merging, merging.take_note)
    merging.commit()


@given(st.binary(min_size=1), st.binary(min_size=1), st.binary())
@settings(derandomize=True, deadline=None, max_examples=30)
def test_delivering_an_append_again_doubles_nothing(tmp_path_factory, start, theirs, ours):
    directory = tmp_path_factory.mktemp("merge")
    (directory / "file").write_bytes(start + theirs)
    (directory / "ours").write_bytes(start + ours)
    for again in (False, True):
        merge(directory, Original(len(start), 0), again)
        assert contents(directory) == {"file": start + theirs + ours, "ours": start + ours}


def fetch(tmp_path, directory, name, extent="contents"):
    (arrived := tmp_path / "arrived").mkdir(exist_ok=True)
    trouble = unpack(pack_wanted(SendWanted(1, bytes(directory), name, extent)), Scratch(bytes(arrived)))[1]
    return trouble, contents(arrived)


@pytest.mark.parametrize("name", [b"../secret", b"sub/../../secret", b"SECRET", b"", b".", b"a\0b", b"sub//x"])
def test_the_shadow_sends_nothing_from_outside_the_initial_directory(tmp_path, name):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "home/sub").mkdir(parents=True)
    trouble, arrived = fetch(tmp_path, tmp_path / "home", name.replace(b"SECRET", bytes(tmp_path / "secret")))
    assert "not allowed" in trouble.cause and not arrived


def test_the_shadow_keeps_back_the_hidden_files_of_a_home_directory(tmp_path, monkeypatch):
    (home := tmp_path / "home").joinpath(".ssh").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(home))
    (home / ".ssh/key").write_text("secret")
    (home / "innocent").symlink_to(".ssh/key")
    (home / "data").write_text("data")
    for name in (b".ssh", b".ssh/key", b"innocent"):
        trouble, arrived = fetch(tmp_path, home, name)
        assert trouble.errno == errno.EACCES and not arrived
    assert fetch(tmp_path, home, b"", "listing") == (None, {"data": b"data"})


def test_a_set_is_stored_whole_or_not_at_all(tmp_path):
    chance = random.Random(5)
    (tmp_path / "image").write_bytes(chance.randbytes(1_200_000))
    good, path = b"".join(sets.sealed(pack([Source(bytes(tmp_path / "image"), b"image")]))), tmp_path / "set"
    assert sets.store([good], bytes(path)) == len(good)
    for at in [*range(60), *(chance.randrange(len(good)) for _ in range(20))]:
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 1 << chance.randrange(8)]) + good[at + 1 :]):
            with pytest.raises(TransferError):
                sets.store([bad], bytes(path))
    with pytest.raises(TransferError, match="missing"):
        sets.store(sets.sealed(pack([Source(bytes(tmp_path / "missing"), b"image")])), bytes(path))
    assert b"".join(sets.load(bytes(path))) == good and sorted(os.listdir(tmp_path)) == ["image", "set"]


def test_a_server_gives_a_set_only_to_the_host_that_its_schedd_names(tmp_path):
    for name in ("head/1.0.3", "head/1.0.2", "head/2.0.1", "head/1.0.4.x.part", "other/1.0.3"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    shelves, get = Shelves(str(tmp_path)), MoveSet("get", "head", "1.0", 3)
    assert not shelves.allows("one", get) and not (tmp_path / "head/1.0.4.x.part").exists()
    unwanted = shelves.apply("head", Holdings([Holding("1.0", 3, 4, "one")], complete=True))
    assert sorted(unwanted) == [bytes(tmp_path / "head/1.0.2"), bytes(tmp_path / "head/2.0.1")]
    assert not shelves.apply("other", Holdings([Holding("1.0", 3, 0, "two")], complete=True))
    assert shelves.allows("one", get) and shelves.allows("one", MoveSet("put", "head", "1.0", 4))
    assert not shelves.allows("two", get) and not shelves.allows("one", MoveSet("put", "head", "1.0", 3))
    assert shelves.apply("head", Holdings([Holding("1.0")])) == [bytes(tmp_path / "head/1.0.3")]
    assert not shelves.allows("one", get)
    with pytest.raises(PoolError):
        shelves.apply("head", Holdings([Holding("../other/1.0", 3, 0, "one")]))
