"""Mutual TLS 1.3 with this host's key and the pool's authority."""

import os
import ssl
import stat

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.wire.identity import plain_serial

HANDSHAKE_SECONDS = 10


class Credentials:
    def __init__(self, config: Config) -> None:
        self.key, self.certificate, self.authority = map(
            config.text, ("POOL_KEY_FILE", "POOL_CERT_FILE", "POOL_CA_FILE")
        )
        check_key_file(self.key)
        self.server = self._context(ssl.PROTOCOL_TLS_SERVER)
        self.server.num_tickets = 0  # every connection shows its certificate
        self.client = self._context(ssl.PROTOCOL_TLS_CLIENT)
        self.expiries = {path: expiry_of(path) for path in (self.certificate, self.authority)}

    def _context(self, protocol: ssl._SSLMethod) -> ssl.SSLContext:
        context = ssl.SSLContext(protocol)
        context.minimum_version = ssl.TLSVersion.TLSv1_3
        context.check_hostname = False  # the name and roles are checked after the handshake, for a clear refusal
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        try:
            context.load_verify_locations(self.authority)
            context.load_cert_chain(self.certificate, self.key)
        except OSError as error:
            raise PoolError(
                f"cannot load {self.authority}, {self.certificate} and {self.key}: {error.strerror}",
                "Run `ansible-playbook site.yml` to issue this host's certificate again.",
            ) from None
        return context


def expiry_of(path: str) -> int:
    from cryptography import x509  # a personal pool never needs it

    with open(path, "rb") as file:
        return int(x509.load_pem_x509_certificate(file.read()).not_valid_after_utc.timestamp())


def load_credentials(config: Config, personal: bool) -> Credentials | None:
    """None for a pool that serves this host alone."""
    if personal or not os.path.lexists(config.text("POOL_KEY_FILE")):
        return None
    return Credentials(config)


def check_key_file(path: str) -> None:
    status = os.stat(path)
    shared = status.st_mode & (stat.S_IRWXO | stat.S_IWGRP)
    foreign = status.st_uid not in (0, os.geteuid()) or (
        status.st_mode & stat.S_IRGRP and status.st_gid != os.getegid()
    )
    if shared or foreign or not os.access(path, os.R_OK):
        raise PoolError(
            f"{path} has the wrong owner or mode ({stat.filemode(status.st_mode)} {status.st_uid}:{status.st_gid})",
            f"Run `chown root:{os.getegid()} {path} && chmod 640 {path}`.",
        )


def exposed_secrets(config: Config) -> list[str]:
    """No daemon reads the manager's secrets, so these warn and do not stop the pool."""
    paths = [path for path in map(config.text, ("SEC_PASSWORD_FILE", "POOL_SIGNING_KEY_FILE")) if os.path.exists(path)]
    return [
        f"WARNING: {path} must be root's alone. Run `chown root:root {path} && chmod 600 {path}`."
        for path in paths
        if (status := os.stat(path)).st_uid or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    ]


def read_revoked(config: Config) -> set[str]:
    try:
        with open(config.text("POOL_REVOKED_FILE"), encoding="utf-8-sig") as file:
            return {plain_serial(line.split()[0]) for line in file if line.strip()}
    except FileNotFoundError:
        return set()
