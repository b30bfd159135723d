"""A command's connection through a gateway.

A token carries its pool's authority, and leaves this machine only after the other end has shown a gateway's certificate
from that authority. The name that was typed may be an address or an alias, so the role is what counts.
"""

from __future__ import annotations

import os
import socket
import ssl
import time

from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address
from pool_daemons.wire.claims import decode_part, moment
from pool_daemons.wire.client import PATIENCE_SECONDS, Connection, Unreachable
from pool_daemons.wire.framing import preamble
from pool_daemons.wire.wallet import Held, tokens_in, user_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.config import Config

CONNECT_SECONDS = 20
SERVED = ("schedd", "collector", "negotiator")
ROLE = (("organizationalUnitName", "gateway"),)
ALERTS = {
    "TLSV1_ALERT_UNKNOWN_CA": "it does not trust the issuer, {issuer}",
    "SSLV3_ALERT_CERTIFICATE_EXPIRED": "it, or its authority's, has expired (yours lasts until {expiry})",
    "SSLV3_ALERT_UNSUPPORTED_CERTIFICATE": "it is not meant for a client",
    "SSLV3_ALERT_BAD_CERTIFICATE": "it is damaged, or not valid yet (yours starts at {start})",
}


class Untrusted(PoolError):
    """The other end is not a gateway of the pool that a credential is for."""


class GatewayConnection(Connection):
    socket: ssl.SSLSocket

    def __init__(self, address: Address, context: ssl.SSLContext) -> None:
        self.address = address
        self.peer = f"the gateway {address.endpoint}"
        self.logs = "its host's log directory"
        self.received = bytearray()
        try:
            with socket.create_connection((address.ip, address.port), CONNECT_SECONDS) as plain:
                plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                plain.sendall(preamble("gateway"))
                self.socket = context.wrap_socket(plain)
        except ssl.SSLCertVerificationError as error:
            raise Untrusted(error.verify_message) from None
        except (ssl.SSLEOFError, ConnectionResetError):
            fix = "Either that host runs no gateway, or too many connections from your address are waiting."
            raise Unreachable(f"{self.peer} hung up", fix) from None
        except (OSError, ValueError) as error:
            fix = "Check the name, and write HOST:PORT if the pool's port is not 9618."
            raise Unreachable(f"cannot reach {self.peer}: {getattr(error, 'strerror', '') or error}", fix) from None
        if ROLE not in (self.socket.getpeercert() or {})["subject"]:
            self.close()
            raise Untrusted("its certificate lacks the gateway role")
        self.socket.settimeout(PATIENCE_SECONDS)


def connect_through(config: Config, daemon: str, host: str) -> GatewayConnection:
    """With the first of the user's credentials that the gateway accepts."""
    named = config.text("POOL_GATEWAY")
    if daemon not in SERVED:
        raise PoolError(f"condor_{daemon} cannot be reached through a gateway", "Log in to one of the pool's hosts.")
    address, directory = Address.parse(named), user_path(config, "SEC_TOKEN_DIRECTORY")
    is_same = not host or Address.parse(host).ip == address.ip
    login = {"type": "Login", "daemon": daemon, "host": "" if is_same else host}
    tokens, failures = tokens_in(directory)
    # One with no authority is some other HTCondor pool's, and no gateway may see it.
    credentials: list[Held | None] = [*sorted((token for token in tokens if token.claims.authority), key=preference)]
    if os.path.exists(certificate := user_path(config, "AUTH_SSL_CLIENT_CERTFILE")):
        credentials.append(None)
    refusals = []
    for token in credentials:
        try:
            return log_in(config, address, login, token)
        except Unreachable:
            raise
        except Untrusted as error:
            path = token.path if token else certificate
            cause = (
                f"{address.endpoint} is not a gateway of the pool that {path} is for ({error}), so that was not sent"
            )
            failures.append(PoolError(cause, "Check the name."))
        except PoolError as error:
            refusals.append(error)
    if refusals or failures:
        raise PoolError("\n  Also: ".join(dict.fromkeys(map(str, refusals + failures))))
    others = "; those that you have carry no pool's authority" if tokens else ""
    fix = f"Ask the pool's administrator for a token, and save it as a file in {directory}."
    raise PoolError(f"you have no token or certificate to show to {address.endpoint}{others}", fix)


def preference(token: Held) -> tuple[bool, bool, float]:
    expires = token.claims.expires or float("inf")
    return expires < time.time(), not token.claims.allows("WRITE"), -expires


def log_in(config: Config, address: Address, login: dict[str, str], token: Held | None) -> GatewayConnection:
    connection = GatewayConnection(address, client_context(config, token))
    try:
        connection.ask(login | {"token": token.text if token else ""})
    except PoolError as error:
        connection.close()
        alert = next((alert for alert in ALERTS if alert in str(error)), "")
        if alert and not token:
            raise rejection(user_path(config, "AUTH_SSL_CLIENT_CERTFILE"), alert) from None
        raise
    return connection


def client_context(config: Config, token: Held | None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False
    path = token.path if token else user_path(config, "AUTH_SSL_CLIENT_CAFILE")
    try:
        if token:
            context.load_verify_locations(cadata=decode_part(token.claims.authority))
        else:
            context.load_verify_locations(path)
    except OSError as error:
        fix = "Ask the administrator for the pool's ca.pem, by which the gateway is known, and save it there."
        raise PoolError(f"cannot read the pool's authority in {path}: {error.strerror}", fix) from None
    if not token:
        pair = [user_path(config, f"AUTH_SSL_CLIENT_{part}FILE") for part in ("CERT", "KEY")]
        try:
            context.load_cert_chain(pair[0], pair[1])
        except OSError as error:
            fix = "They must be a PEM certificate and its own key."
            raise PoolError(f"cannot load {' and '.join(pair)}: {error.strerror}", fix) from None
    return context


def rejection(path: str, alert: str) -> PoolError:
    """TLS tells only the kind of reason, so the details come from the certificate."""
    from cryptography import x509

    with open(path, "rb") as file:
        own = x509.load_pem_x509_certificate(file.read())
    start, expiry = (moment(end.timestamp()) for end in (own.not_valid_before_utc, own.not_valid_after_utc))
    why = ALERTS[alert].format(issuer=own.issuer.rfc4514_string(), start=start, expiry=expiry)
    return PoolError(f"the gateway refused the certificate {path}: {why}", "Ask the pool's administrator.")
