"""Node 0 runs mpirun, with `stand_in_for_ssh` as its "ssh". The others run what it asks for, in their own slots."""

import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading

import psutil

from pool_daemons.errors import PoolError
from pool_daemons.mpi.channel import Nodes, listen, send_command, take_command

NAME = "condor-node-"  # nodes get names of their own, or two on one host would share a slot's limits
AGENT = "condor_mpirun -agent"  # every node looks it up, so it cannot be a path on node 0
FINISHED = b""


def launch(command: list[str]) -> int:
    nodes = Nodes.from_environment()
    return lead(nodes, command) if nodes.own == 0 else serve(nodes)


def lead(nodes: Nodes, command: list[str]) -> int:
    if len(set(nodes.hosts)) < len(nodes.hosts) and shutil.which("prte"):
        raise PoolError(
            "two nodes of this job are on one host, which makes Open MPI 5 hang",
            "Ask for fewer nodes, each with more than half of a host's cores.",
        )
    with tempfile.NamedTemporaryFile("w", prefix=".hosts") as hosts:
        names = ["localhost", *(f"{NAME}{number}" for number in range(1, len(nodes.cpus)))]
        hosts.writelines(f"{name} slots={cpus}\n" for name, cpus in zip(names, nodes.cpus, strict=True))
        hosts.flush()
        try:
            process = subprocess.Popen(command, env=open_mpi_settings(nodes, hosts.name) | os.environ)
        except OSError as error:
            fix = "Install Open MPI on the workers, or put its directory on the job's PATH."
            raise PoolError(f"cannot run {command[0]}: {error.strerror}", fix) from None
        signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
        status = process.wait()
    if status == 0:  # after a failure this node is about to exit, which ends the others
        for node in range(1, len(nodes.cpus)):
            send_command(nodes, node, FINISHED).close()
    return shell_status(status)


def open_mpi_settings(nodes: Nodes, hosts: str) -> dict[str, str]:
    """Open MPI 4 reads the OMPI names. Version 5 leaves launching to PRRTE, which has its own."""
    settings = {
        "OMPI_MCA_orte_default_hostfile": hosts,
        "OMPI_MCA_orte_leave_session_attached": "1",  # or mpirun would wait for ever for a daemon that died
        "OMPI_MCA_plm": "rsh",
        "OMPI_MCA_plm_rsh_agent": AGENT,
        "OMPI_MCA_plm_rsh_no_tree_spawn": "1",
        "OMPI_MCA_if_base_do_not_resolve": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",  # the cores are shared with other slots
        "PRTE_MCA_prte_default_hostfile": hosts,
        "PRTE_MCA_plm": "ssh",
        "PRTE_MCA_plm_ssh_agent": AGENT,
        "PRTE_MCA_plm_ssh_no_tree_spawn": "1",
        "PRTE_MCA_hwloc_default_binding_policy": "none",
    }
    if network := common_network(nodes):  # other interfaces, such as a NAT one, may have the same address everywhere
        settings["OMPI_MCA_oob_tcp_if_include"] = settings["OMPI_MCA_btl_tcp_if_include"] = network
        if not network.startswith("127."):  # PRRTE refuses to be held to loopback
            settings["PRTE_MCA_prte_if_include"] = network
    return settings


def common_network(nodes: Nodes) -> str:
    for entries in psutil.net_if_addrs().values():
        for entry in entries:
            if entry.family == socket.AF_INET and entry.netmask:
                network = ipaddress.ip_network(f"{entry.address}/{entry.netmask}", strict=False)
                if all(ipaddress.ip_address(address) in network for address in nodes.addresses):
                    return str(network)
    return ""


def serve(nodes: Nodes) -> int:
    finished = threading.Event()
    environment = os.environ | {"HOME": os.getcwd()}  # where ranks start if node 0's directory is not here
    if nodes.hosts[nodes.own] in nodes.hosts[: nodes.own]:  # their shared memory files would have the same names
        names = ("OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory")
        environment |= dict.fromkeys(names, tempfile.gettempdir())

    def attend(connection: socket.socket) -> None:
        with connection:
            command = take_command(nodes, connection)
            if command == FINISHED:
                finished.set()
            elif command:
                done = subprocess.run([b"/bin/sh", b"-c", command], env=environment)
                connection.sendall(bytes([shell_status(done.returncode)]))

    def accept(listener: socket.socket) -> None:
        while True:
            threading.Thread(target=attend, args=[listener.accept()[0]], daemon=True).start()

    threading.Thread(target=accept, args=[listen(nodes)], daemon=True).start()
    finished.wait()
    return 0


def shell_status(status: int) -> int:
    return status if status >= 0 else 128 - status


def stand_in_for_ssh(name: str, *words: str) -> int:
    command = os.fsencode(" ".join(words))
    with send_command(Nodes.from_environment(), int(name.removeprefix(NAME)), command) as connection:
        return (connection.recv(1) or b"\xff")[0]
