"""A small client of HTCondor's protocol, for what its real tools will not say."""

import os
import socket

from pool_daemons.wire.cedar.packets import Packets
from pool_daemons.wire.cedar.values import Reader, Writer

QUERY_SLOTS, ACT, QUERY_HISTORY, QUERY_JOBS, MANAGE_QUEUE = 5, 478, 515, 516, 1112
FS = 4


class Client:
    def __init__(self, port, connection=None):
        self.socket = connection or socket.create_connection(("127.0.0.1", port), timeout=60)
        self.packets, self.writer = Packets(1 << 26), Writer(is_counted=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, *values):
        self.socket.sendall(self.packets.pack(self.writer.values(*values)))

    def receive(self):
        while (message := self.packets.next_message()) is None:
            if not (data := self.socket.recv(1 << 16)):
                raise ConnectionResetError
            self.packets.feed(data)
        return Reader(message, is_counted=self.packets.is_encrypted)

    def ask(self, *values):
        self.send(*values)
        return self.receive()

    def is_dropped(self):
        try:
            while self.socket.recv(1 << 16):
                pass
        except ConnectionResetError:
            pass
        return True

    def begin(self, command, make=None, suffix=""):
        """The outcome of a handshake. `make` is what the client does with the path of an FS challenge."""
        self.ask(60010, {"Command": command, "AuthMethods": "FS" if make else "", "Authentication": "OPTIONAL"})
        if make:
            assert self.ask(FS).integer() == FS
            path = self.receive().text() + suffix
            make(path)
            try:
                is_accepted = self.ask(0, suffix).integer() == 0
            finally:
                if os.path.lexists(path):
                    (os.unlink if os.path.islink(path) else os.rmdir)(path)
            assert (self.receive() if is_accepted else self.ask(0)).integer() == 0
        return self.receive().ad()

    def jobs(self, **request):
        """The ads of a listing, and the one that ends it."""
        self.send(request)
        ads = []
        while (ad := self.receive().ad()).value("Owner") != 0:
            ads.append(ad)
        return ads, ad


def honestly(path):
    os.mkdir(path, 0o700)
