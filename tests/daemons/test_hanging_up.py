"""A peer that accepts a connection and drops it at once, as a host does while its daemons restart."""

import asyncio
import socket
import struct

import pytest
import uvloop

from pool_daemons import config
from pool_daemons.errors import PoolError
from pool_daemons.keys import authority
from pool_daemons.wire.address import Address
from pool_daemons.wire.network import Network, preamble


def test_it_is_a_failed_connection_and_no_bug(tmp_path, monkeypatch):
    authority.create(tmp_path)
    authority.enroll(tmp_path, tmp_path, "node.test", ["execute"])
    settings = f"POOL_KEY_DIR = {tmp_path}\nCONDOR_HOST = 127.0.0.1\nNETWORK_INTERFACE = 127.0.0.1\n"
    network, bugs = Network(config.from_text(settings), personal=False), []

    def hang_up_first(daemon):
        """The worst moment: the connection is up, and nothing has been sent."""
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        return preamble(daemon)

    async def call():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: bugs.append(context))
        with pytest.raises(PoolError, match="cannot reach"):
            await network.connect_remote(asyncio.Protocol(), "collector", Address(*listener.getsockname()))

    monkeypatch.setattr("pool_daemons.wire.network.preamble", hang_up_first)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        uvloop.run(call())
    assert not bugs
