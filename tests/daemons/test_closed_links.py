"""The master uses the standard event loop, whose TLS transport breaks if it is closed twice."""

import asyncio
import ssl

import pytest
from access.callers import tls_context

from pool_daemons.keys import authority
from pool_daemons.wire.link import Link, decoder_for
from pool_daemons.wire.message import Done


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_link_that_has_been_closed_can_still_be_revoked(tmp_path, has_ended):
    authority.create(tmp_path)
    authority.enroll(tmp_path, tmp_path, "head.test", ["manager"])

    async def converse():
        loop, link = asyncio.get_running_loop(), Link(decoder_for(Done), print)
        secure = tls_context(ssl.PROTOCOL_TLS_SERVER, tmp_path)
        async with await loop.create_server(asyncio.Protocol, "127.0.0.1", 0, ssl=secure) as server:
            address = server.sockets[0].getsockname()
            await loop.create_connection(lambda: link, *address, ssl=tls_context(ssl.PROTOCOL_TLS_CLIENT))
            link.close()
            if has_ended:
                await link.closed
            link.close()
            link.abort("revoked")
            await link.closed
        return link

    assert not asyncio.run(converse()).is_open
