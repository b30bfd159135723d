import socket
import threading

from pool_daemons.poolctl.steps.check_host import closed_ports


def test_a_peer_that_is_starting_is_waited_for_and_one_that_stays_closed_is_named():
    with socket.socket() as late:
        late.bind(("127.0.0.1", 0))
        port = late.getsockname()[1]
        threading.Timer(0.2, late.listen).start()
        assert closed_ports(["127.0.0.1"], port, 30) == []
        errors = closed_ports(["127.0.0.1", "127.0.0.2"], port, 0)
    assert [error.cause for error in errors] == [f"127.0.0.2 refuses port {port}"]
