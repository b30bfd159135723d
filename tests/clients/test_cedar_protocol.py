"""Packets, values and projections, with no socket."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.cedar.main import MOST_STRANGERS, STRANGERS_PER_ADDRESS
from pool_daemons.cedar.projection import Projection
from pool_daemons.cedar.selection import selection_for
from pool_daemons.classad import Ad, evaluate, is_true, parse, to_wire, unparse
from pool_daemons.daemon.crowd import Strangers
from pool_daemons.errors import PoolError
from pool_daemons.wire.cedar import ProtocolError
from pool_daemons.wire.cedar.cipher import KeyExchange
from pool_daemons.wire.cedar.expressions import spell, understand
from pool_daemons.wire.cedar.packets import BODY_BYTES, Packets
from pool_daemons.wire.cedar.values import Reader, Writer

quickly = settings(derandomize=True, deadline=None, max_examples=100)
texts = st.text('a \\"\n\r\té,', max_size=8)


def joined(key=None):
    near, far = Packets(1 << 24), Packets(1 << 24)
    far.feed(near.pack(b"hello"))
    assert far.next_message() == b"hello"
    near.end_transcript(key)
    far.end_transcript(key)
    return near, far


@quickly
@given(st.lists(st.binary(min_size=1, max_size=50), max_size=5), st.integers(1, 40), st.sampled_from([None, bytes(32)]))
def test_messages_arrive_whole_however_the_stream_is_cut(messages, step, key):
    near, far = joined(key)
    stream, found = b"".join(map(near.pack, messages)), []
    for at in range(0, len(stream), step):
        far.feed(stream[at : at + step])
        found += iter(far.next_message, None)
    assert found == messages


@pytest.mark.parametrize("size", [BODY_BYTES, BODY_BYTES + 1, 3 * BODY_BYTES])
def test_a_long_message_spans_packets(size):
    near, far = joined(bytes(32))
    far.feed(near.pack(b"x" * size))
    assert far.next_message() == b"x" * size and far.next_message() is None


def test_a_message_is_refused_by_its_header_before_it_arrives():
    packets = Packets(100)
    packets.feed(b"\0\0\0\0\x40" + bytes(64) + b"\0\0\0\0\x40")
    with pytest.raises(ProtocolError, match="limit of 100 bytes"):
        packets.next_message()


def test_a_changed_or_repeated_packet_is_refused():
    for spoil in (lambda first, second: first + second[:-1] + bytes([second[-1] ^ 1]), lambda a, b: a + b + b):
        near, far = joined(bytes(32))
        far.feed(spoil(near.pack(b"one"), near.pack(b"two")))
        with pytest.raises(ProtocolError, match="changed on its way"):
            list(iter(far.next_message, None))


def test_a_changed_handshake_spoils_the_first_packet():
    near, far = Packets(100), Packets(100)
    far.feed(near.pack(b"hello").replace(b"h", b"j"))
    far.next_message()
    near.end_transcript(bytes(32))
    far.end_transcript(bytes(32))
    far.feed(near.pack(b"one"))
    with pytest.raises(ProtocolError):
        far.next_message()


def test_both_sides_find_one_key():
    ours, theirs = KeyExchange(), KeyExchange()
    assert ours.key_with(theirs.public) == theirs.key_with(ours.public) != KeyExchange().key_with(ours.public)
    with pytest.raises(ProtocolError, match="P-256"):
        ours.key_with("AAAA")


@quickly
@given(st.binary(max_size=60), st.booleans())
def test_any_bytes_are_an_ad_or_a_clear_error(data, is_counted):
    try:
        assert Reader(bytes(7) + b"\1" + data, is_counted).ad().integer("absent", 7) == 7
    except PoolError as error:
        assert "end" in str(error)


@quickly
@given(st.one_of(texts, st.lists(texts, max_size=3), st.integers(-(2**63), 2**63 - 1), st.floats(allow_nan=False)))
def test_a_value_keeps_its_meaning_in_the_old_syntax(value):
    assert unparse(evaluate(understand(spell(to_wire(value))))) == unparse(value)


def test_a_projection_brings_what_its_attributes_refer_to():
    shared = {"Disk": ("Size * 2 + TARGET.Other",), "size": 1, "Other": 1, "Extra": 5, "Gone": 1}
    jobs = [{"Size": 2}, {"Size": ("Extra",)}, {"Size": 3, "Gone": ("undefined",)}]
    projection = Projection(frozenset({"disk", "gone"}), Writer(is_counted=True))
    ads = [Reader(data, is_counted=True).ad() for data in projection.jobs(shared, jobs)]
    assert [[ad.source(name) for name in ("Size", "Extra", "Gone", "Other")] for ad in ads] == [
        ["2", "", "1", ""],
        ["Extra", "5", "1", ""],
        ["3", "", "", ""],
    ]


clauses = st.recursive(
    st.builds(
        "{} {} {}".format,
        st.sampled_from(["ClusterId", "procid"]),
        st.sampled_from(["==", "=?=", "!=", ">"]),
        st.sampled_from(["1", "2", "1.0", "true"]),
    ),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["&&", "||"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["", "!"]), inner)
    ),
    max_leaves=5,
)


@quickly
@given(clauses)
def test_the_ids_read_from_a_constraint_cover_every_job_that_meets_it(constraint):
    ids = selection_for(constraint).ids
    for cluster, proc in ((cluster, proc) for cluster in range(4) for proc in range(4)):
        if is_true(evaluate(parse(constraint), Ad({"ClusterId": cluster, "ProcId": proc}))):
            assert not ids or (cluster, proc) in ids or (cluster, -1) in ids


def test_ids_are_read_from_the_constraints_that_the_tools_send():
    constraint = '((ClusterId == 5 && ProcId == 2) || (ClusterID == 7)) && Owner == "a"'
    assert selection_for(constraint).ids == [(5, 2), (7, -1)]


def test_one_address_cannot_take_the_room_of_the_others():
    strangers, dropped = Strangers(STRANGERS_PER_ADDRESS, MOST_STRANGERS), []
    strangers.add("quiet", lambda: dropped.append("quiet"))
    for number in range(STRANGERS_PER_ADDRESS + 2):
        strangers.add("busy", lambda number=number: dropped.append(number))
    assert dropped == [0, 1]
    for number in range(MOST_STRANGERS):
        strangers.add(f"crowd{number % 20}", lambda: dropped.append("crowd"))
    assert sum(map(len, strangers.by_address.values())) == MOST_STRANGERS and "quiet" not in dropped
