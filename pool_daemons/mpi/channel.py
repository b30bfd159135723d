"""How node 0 has a command run on another node of the same job.

Each other node listens on one of a few ports that follow from the job's secret. A request is signed with that secret
and the listener's fresh challenge, so nobody else can make or replay one.
"""

import hmac
import os
import secrets
import socket
import time
from dataclasses import dataclass

from pool_daemons.errors import PoolError
from pool_daemons.jobs.nodes import VARIABLES

FIRST_PORT, PORT_COUNT, PORTS_TRIED = 20000, 10000, 4  # below the ports that Linux hands out by itself
DIGEST_BYTES = 32
MAX_COMMAND_BYTES = 1 << 20
ANSWER_SECONDS = 5
ARRIVAL_SECONDS = 600  # a node's script may have work to do before it calls condor_mpirun


@dataclass(frozen=True)
class Nodes:
    own: int
    hosts: list[str]
    addresses: list[str]
    cpus: list[int]
    secret: bytes

    @classmethod
    def from_environment(cls) -> "Nodes":
        if not VARIABLES.keys() <= os.environ.keys():
            raise PoolError("this is not a node of a parallel job", "Call it from a job with universe = parallel.")
        hosts, addresses, cpus = (
            os.environ[f"_CONDOR_NODE_{name}"].split(",") for name in ("HOSTS", "ADDRESSES", "CPUS")
        )
        secret = os.environ["_CONDOR_NODE_SECRET"].encode()
        return cls(int(os.environ["_CONDOR_PROCNO"]), hosts, addresses, [*map(int, cpus)], secret)

    def sign(self, purpose: bytes, node: int, text: bytes) -> bytes:
        return hmac.digest(self.secret, b"%s %d %s" % (purpose, node, text), "sha256")

    def ports(self, node: int) -> list[int]:
        digests = (self.sign(b"port", node, b"%d" % attempt) for attempt in range(PORTS_TRIED))
        return [FIRST_PORT + int.from_bytes(digest) % PORT_COUNT for digest in digests]


def listen(nodes: Nodes) -> socket.socket:
    address = nodes.addresses[nodes.own]
    for port in nodes.ports(nodes.own):
        try:
            return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
        except OSError as error:
            why = error.strerror
    raise PoolError(f"node {nodes.own} cannot listen on {address}: {why}")


def take_command(nodes: Nodes, connection: socket.socket) -> bytes | None:
    """None if the caller is not of this job."""
    challenge = secrets.token_bytes(DIGEST_BYTES)
    try:
        connection.settimeout(ANSWER_SECONDS)
        with connection.makefile("rb") as incoming:
            connection.sendall(challenge + nodes.sign(b"listener", nodes.own, incoming.read(DIGEST_BYTES)))
            signature, length = incoming.read(DIGEST_BYTES), int.from_bytes(incoming.read(4))
            command = incoming.read(min(length, MAX_COMMAND_BYTES))
    except OSError:
        return None
    connection.settimeout(None)
    return command if hmac.compare_digest(signature, nodes.sign(b"command", nodes.own, challenge + command)) else None


def send_command(nodes: Nodes, node: int, command: bytes) -> socket.socket:
    """The connection then carries the command's exit status."""
    deadline, pause, why = time.monotonic() + ARRIVAL_SECONDS, 0.01, ""
    while time.monotonic() < deadline:
        for port in nodes.ports(node):
            try:
                return offer(nodes, node, port, command)
            except OSError as error:
                why = error.strerror or str(error)
        time.sleep(pause := min(pause * 1.5, 1))
    raise PoolError(
        f"node {node} on {nodes.hosts[node]} has not answered in {ARRIVAL_SECONDS} s ({why})",
        "Every node must run condor_mpirun, and workers must reach each other on all TCP ports.",
    )


def offer(nodes: Nodes, node: int, port: int, command: bytes) -> socket.socket:
    with socket.create_connection((nodes.addresses[node], port), ANSWER_SECONDS) as connection:
        connection.sendall(asked := secrets.token_bytes(DIGEST_BYTES))
        with connection.makefile("rb") as incoming:
            challenge, proof = incoming.read(DIGEST_BYTES), incoming.read(DIGEST_BYTES)
        if not hmac.compare_digest(proof, nodes.sign(b"listener", node, asked)):
            raise ConnectionError("another program has its port")
        connection.sendall(nodes.sign(b"command", node, challenge + command) + len(command).to_bytes(4) + command)
        connection.settimeout(None)
        return connection.dup()
