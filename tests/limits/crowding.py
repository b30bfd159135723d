"""Opens many connections to a test's pool, prints one line, and keeps them until its input ends."""

import contextlib
import select
import socket
import sys
import time

from pool_daemons.config import load
from pool_daemons.errors import PoolError
from pool_daemons.wire.client import Connection
from pool_daemons.wire.framing import MAX_FRAME_BYTES, preamble

held = []


def connections(count, daemon):
    config = load()
    for _ in range(int(count)):
        held.append(connection := Connection(config, daemon))
        yield connection


def idle(count):
    for connection in connections(count, "schedd"):
        connection.ask({"type": "Ping"})


def unfinished(count, daemon):
    """What the last is told."""
    almost = MAX_FRAME_BYTES.to_bytes(4) + bytes(MAX_FRAME_BYTES - 1)
    for connection in connections(count, daemon):
        with contextlib.suppress(ConnectionError):
            connection.socket.sendall(almost)
    return last_refusal()


def last_refusal():
    try:
        held[-1].receive()
    except PoolError as error:
        return error.cause


def unread(count, cluster, more_ids):
    """What the last is told."""
    ids = [(int(cluster), -1), *((10**6, number) for number in range(int(more_ids)))]
    for connection in connections(count, "schedd"):
        connection.send({"type": "QueryJobs", "selection": {"ids": ids}})
    return last_refusal()


def strangers(count, from_each_address, door, host, port):
    """How many have been dropped after a while, which is less than the time to log in."""
    ended = select.epoll()
    for number in range(int(count)):
        origin = f"127.0.1.{1 + number // int(from_each_address)}"
        held.append(connection := socket.create_connection((host, int(port)), source_address=(origin, 0)))
        connection.sendall(preamble("gateway") if door == "gateway" else b"\1")
        ended.register(connection, select.EPOLLRDHUP)
    time.sleep(3)
    return len(ended.poll(0, len(held)))


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]), flush=True)
    sys.stdin.read()
