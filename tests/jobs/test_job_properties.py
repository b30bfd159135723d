import os
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.schedd.cron import next_time
from pool_daemons.transfer.packing import pack
from pool_daemons.transfer.records import END, FILE, TransferError, record
from pool_daemons.transfer.staging import Staging
from pool_daemons.transfer.unpacking import Scratch, unpack
from pool_daemons.wire.files import Placement, Source

quick = settings(derandomize=True, deadline=None, max_examples=40)
names = st.binary(min_size=1, max_size=8).filter(lambda name: name not in (b".", b"..") and not {0, 47} & set(name))
contents = st.lists(st.binary(max_size=9) | st.just(bytes(300)), max_size=4).map(b"".join)
trees = st.dictionaries(
    names, st.recursive(contents, lambda inner: st.dictionaries(names, inner), max_leaves=6), max_size=3
)


def plant(path, tree):
    for name, content in tree.items():
        if isinstance(content, dict):
            (path / os.fsdecode(name)).mkdir()
            plant(path / os.fsdecode(name), content)
        else:
            (path / os.fsdecode(name)).write_bytes(content)


def survey(path):
    return {bytes(Path(each.name)): survey(each) if each.is_dir() else each.read_bytes() for each in path.iterdir()}


def stream_of(tree):
    with tempfile.TemporaryDirectory() as source:
        plant(Path(source), tree)
        return b"".join(pack([Source(source.encode(), b"")]))


@quick
@given(trees, st.integers(1, 400), st.booleans())
def test_any_tree_arrives_however_its_stream_is_cut_up(tree, size, as_output):
    stream = stream_of(tree)
    with tempfile.TemporaryDirectory() as target:
        destination = Staging(Placement(target.encode()), "job") if as_output else Scratch(target.encode())
        assert unpack((stream[at : at + size] for at in range(0, len(stream), size)), destination)[1] is None
        if as_output:
            destination.commit()
        assert survey(Path(target)) == tree


@quick
@given(trees, st.data())
def test_a_stream_that_ends_early_leaves_no_file(tree, data):
    stream = stream_of(tree)
    with tempfile.TemporaryDirectory() as target:
        staging = Staging(Placement(target.encode()), "job")
        with pytest.raises(TransferError, match="cut short"):
            unpack([stream[: data.draw(st.integers(0, len(stream) - 1))]], staging)
        staging.discard()
        assert not [path for path in Path(target).rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", [b"../x", b"/x", b"a/../../x", b"", b"a\0"])
def test_a_name_that_leaves_the_directory_is_refused(tmp_path, name):
    with pytest.raises(TransferError, match="not allowed"):
        unpack([record(FILE, name), record(END)], Staging(Placement(bytes(tmp_path / "a/b")), "job"))


def test_a_file_that_shrinks_on_its_way_is_not_put_in_place(tmp_path):
    (source := tmp_path / "source").write_bytes(b"x" * 2_000_000)

    def chunks():
        for chunk in pack([Source(bytes(source), b"copy")]):
            os.truncate(source, 10)
            yield chunk

    staging = Staging(Placement(bytes(tmp_path)), "job")
    assert "shrank" in unpack(chunks(), staging)[1].cause
    staging.commit()
    assert os.listdir(tmp_path) == ["source"]


@pytest.fixture
def summer_time(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize("change", [1774746000, 1792890000], ids=["clocks go forward", "clocks go back"])
def test_the_next_cron_time_is_always_ahead(summer_time, change):
    assert time.localtime(change - 1).tm_isdst != time.localtime(change).tm_isdst
    for now in range(change - 7200, change + 7200, 137):
        moment = next_time({"CronMinute": "*/15"}, now)
        assert now < moment <= now + 4500 and moment % 900 == 0


@quick
@given(st.integers(10**9, 2 * 10**9), st.integers(0, 23), st.integers(1, 31), st.integers(0, 7))
def test_a_day_of_the_month_and_of_the_week_are_alternatives(now, hour, day, weekday):
    def is_allowed(moment):
        at = time.localtime(moment)
        return (at.tm_hour, at.tm_min) == (hour, 0) and (at.tm_mday == day or (at.tm_wday + 1) % 7 == weekday % 7)

    fields = {"CronMinute": "0", "CronHour": str(hour), "CronDayOfMonth": str(day), "CronDayOfWeek": str(weekday)}
    assert next_time(fields, now) == next(filter(is_allowed, range(now // 900 * 900 + 900, now + 10**7, 900)))
