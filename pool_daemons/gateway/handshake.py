"""The gateway's end of TLS. It shows the host's certificate, and a caller may show one of their own."""

import socket
import ssl
from contextvars import ContextVar

from cryptography import x509

from pool_daemons.errors import PoolError
from pool_daemons.gateway.authorities import Authorities
from pool_daemons.wire.link import Link
from pool_daemons.wire.tls import Credentials

REJECTIONS: ContextVar[list[ssl.SSLCertVerificationError]] = ContextVar("rejections")


class Candid(ssl.SSLObject):
    """The event loop hangs up on a failed handshake without sending the alert that says why, unless made to wait."""

    def do_handshake(self) -> None:
        if rejections := REJECTIONS.get():
            raise rejections[0]
        try:
            super().do_handshake()
        except ssl.SSLCertVerificationError as error:
            rejections.append(error)
            raise ssl.SSLWantReadError from None


def server_context(credentials: Credentials, authorities: Authorities) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sslobject_class = Candid
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.num_tickets = 0  # every connection shows its certificate
    context.verify_mode = ssl.CERT_OPTIONAL
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a site may trust one branch of an authority
    context.load_cert_chain(credentials.certificate, credentials.key)
    if authorities.certificates:
        context.load_verify_locations(cadata=b"".join(authorities.certificates))
    return context


async def shake_hands(link: Link, connection: socket.socket, context: ssl.SSLContext) -> x509.Certificate | None:
    """Put the connection behind `link`, and return the caller's verified certificate if they showed one."""
    REJECTIONS.set(rejections := list[ssl.SSLCertVerificationError]())
    try:
        await link.loop.connect_accepted_socket(lambda: link, connection, ssl=context)
    except OSError:
        if rejections:
            raise PoolError(f"its certificate was not accepted: {rejections[0].verify_message}") from None
        raise
    shown = link.transport.get_extra_info("ssl_object").getpeercert(binary_form=True)
    return x509.load_der_x509_certificate(shown) if shown else None
