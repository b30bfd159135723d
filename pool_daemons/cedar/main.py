"""The door's shell. Whatever goes wrong on one connection ends that connection alone."""

import asyncio
import socket
import traceback

from pool_daemons.cedar.admission import Admission, read_opening
from pool_daemons.cedar.channel import Channel
from pool_daemons.cedar.commands import Command, requested
from pool_daemons.cedar.visit import Visit
from pool_daemons.config import Config
from pool_daemons.daemon.budget import Budget
from pool_daemons.daemon.child import Daemon, run_daemon
from pool_daemons.daemon.crowd import Strangers, too_much
from pool_daemons.errors import PoolError
from pool_daemons.keys.mapping import Mapping
from pool_daemons.keys.tokens import Issuer
from pool_daemons.wire.framing import MAX_FRAME_BYTES
from pool_daemons.wire.permissions import Level
from pool_daemons.wire.tls import HANDSHAKE_SECONDS

# The longest message, in bytes: during the handshake, from a reader, and from someone who may change the queue.
HANDSHAKE_LIMIT, READER_LIMIT, WRITER_LIMIT = 1 << 14, 1 << 18, 4 * MAX_FRAME_BYTES
STRANGERS_PER_ADDRESS, MOST_STRANGERS = 256, 1024


class Door(Daemon):
    """Serves the tools and bindings of an unmodified upstream installation."""

    name = "cedar"

    async def begin(self) -> None:
        self.strangers = Strangers(STRANGERS_PER_ADDRESS, MOST_STRANGERS)
        self.transactions = Budget(too_much)
        self.configure(self.config)

    def configure(self, config: Config) -> None:
        self.takes_remote_tokens = config.boolean("POOL_CEDAR_REMOTE_TOKENS")
        self.readers = config.items("POOL_CEDAR_READERS")
        self.issuer, self.mapping = Issuer(config), Mapping(config, self.personal)

    def accept(self, connection: socket.socket) -> None:
        if connection.family == socket.AF_UNIX:
            super().accept(connection)
        else:
            self.spawn(self.host(connection))

    async def host(self, connection: socket.socket) -> None:
        try:
            channel = Channel(connection, HANDSHAKE_LIMIT)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await self.loop.connect_accepted_socket(lambda: channel, connection)
        except OSError:
            connection.close()
            return
        visit = Visit(self, channel)
        self.strangers.add(channel.origin, channel.hang_up)
        try:
            if command := await self.admit(visit):
                self.seat(visit)
                await command.serve(visit)
            await channel.finish()
        except TimeoutError:
            visit.note("dropped, as it took too long")
        except PoolError as error:
            visit.note(f"dropped: {error}")
        except OSError:
            pass  # it went away
        except Exception:
            self.log.write(f"ERROR: a request from {visit.peer} met a bug:", *traceback.format_exc().splitlines())
        finally:
            self.strangers.remove(channel.origin, channel.hang_up)
            channel.hang_up()
            visit.close()

    async def admit(self, visit: Visit) -> Command | None:
        channel, admission = visit.channel, Admission(visit)
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            request = await read_opening(visit)
            number, command = requested(request)
            if command is None:
                refusal = f"command {number} is not served to HTCondor's clients. Use the pool's own commands."
                await admission.negotiate(request, Level.READ, False, refusal)
                return None
            if not await admission.negotiate(request, command.level, command.is_file_transfer, ""):
                return None
        channel.packets.limit = WRITER_LIMIT if command.level is Level.WRITE else READER_LIMIT
        return command

    def seat(self, visit: Visit) -> None:
        if visit.name:
            self.strangers.remove(visit.channel.origin, visit.channel.hang_up)
            seat = self.crowd.seating({visit.name: 1}, self.permissions.most_connections)
            visit.channel.weigh = visit.held.enter_context(seat)


def main() -> int:
    return run_daemon(Door)
