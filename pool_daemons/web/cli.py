"""The `poolctl web` command line."""

import argparse
import ipaddress
import socket

from aiohttp import web

from pool_daemons.commands import last_good
from pool_daemons.errors import PoolError
from pool_daemons.web.server import Site, application

DEFAULT_PORT = 9680


def port_number(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: give a number up to 65535")
    return int(text)


def parser() -> argparse.ArgumentParser:
    description = "Serve a read-only page that shows the pool, and /metrics for Prometheus."
    options = argparse.ArgumentParser(prog="poolctl web", description=description, allow_abbrev=False)
    options.add_argument("--listen", default="127.0.0.1", metavar="ADDRESS", help="default: %(default)s")
    options.add_argument("--port", default=DEFAULT_PORT, type=port_number, help="default: %(default)s; 0 picks one")
    options.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name that browsers may use for this host, such as a proxy's; may be repeated",
    )
    return options


def listen(address: str, port: int) -> socket.socket:
    try:
        family, *_, where = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(where, family=family)
    except (OSError, UnicodeError) as error:
        fix = "Give an address of this host with --listen, or a free port with --port."
        raise PoolError(f"cannot listen on {address!r}, port {port}: {error}", fix) from None


def main(words: list[str]) -> int:
    options = parser().parse_args(words)
    config = last_good.load()
    listener = listen(options.listen, options.port)
    address, port, *_ = listener.getsockname()
    print(f"Serving the pool at http://{f'[{address}]' if ':' in address else address}:{port}/", flush=True)
    if not ipaddress.ip_address(address).is_loopback:
        print("The page has no login: anyone who can reach that address can read it.", flush=True)
    names = ["localhost", options.listen, config.text("FULL_HOSTNAME"), config.text("HOSTNAME"), *options.allow_host]
    web.run_app(application(Site(config, names)), sock=listener, print=None, access_log=None, shutdown_timeout=1)
    return 0
