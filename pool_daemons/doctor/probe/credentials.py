"""Keys, tokens and certificates. Nothing secret leaves this module."""

import os
import re
import ssl
from contextlib import suppress

from pool_daemons.doctor.facts import (
    AUTHORITY_KEY,
    HOST_KEY,
    OWN_SECRET,
    TOKEN_KEY,
    Certificates,
    Configuration,
    Secret,
    Token,
)
from pool_daemons.doctor.probe.reading import children, entry, head, lines_of, text_of
from pool_daemons.errors import PoolError
from pool_daemons.wire.claims import Claims
from pool_daemons.wire.list_files import files_in

SECRET_FILES = {
    "POOL_KEY_FILE": HOST_KEY,
    "POOL_SIGNING_KEY_FILE": AUTHORITY_KEY,
    "SEC_PASSWORD_FILE": AUTHORITY_KEY,
    "SEC_TOKEN_POOL_SIGNING_KEY_FILE": TOKEN_KEY,
}
CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


def pool_secrets(configuration: Configuration) -> list[Secret]:
    named = {configuration.text(knob): kind for knob, kind in SECRET_FILES.items() if configuration.text(knob)}
    kinds = dict(named)
    for path in children(configuration.text("POOL_KEY_DIR")):
        # A copy such as ca.key.bak is as secret as the original.
        if copied := next((kind for original, kind in named.items() if path.startswith(original)), None):
            kinds.setdefault(path, OWN_SECRET if copied == HOST_KEY else copied)
        else:
            with suppress(PermissionError):
                if b"PRIVATE KEY-----" in head(path, 1 << 16):
                    kinds[path] = OWN_SECRET
    owner = configuration.owner if configuration.is_personal else 0
    secrets = [Secret(kind, found, owner) for path, kind in kinds.items() if (found := entry(path))]
    if users_key := entry(os.path.expanduser(configuration.text("AUTH_SSL_CLIENT_KEYFILE"))):
        secrets.append(Secret(OWN_SECRET, users_key, os.geteuid()))
    return secrets


def token_keys(configuration: Configuration) -> list[Secret]:
    directories = [configuration.text("POOL_TOKEN_KEY_DIR"), configuration.text("SEC_PASSWORD_DIRECTORY")]
    owner = configuration.owner if configuration.is_personal else 0
    return [secret for directory in directories for secret in secrets_in(directory, TOKEN_KEY, owner)]


def token_directories(configuration: Configuration) -> list[tuple[str, bool]]:
    """The daemons' own, then that of whoever runs the probe; and whether each is the daemons'."""
    own = os.path.expanduser(configuration.text("SEC_TOKEN_DIRECTORY") or "~/.condor/tokens.d")
    system = configuration.text("SEC_TOKEN_SYSTEM_DIRECTORY") or "/etc/condor/tokens.d"
    return [(own, False)] if configuration.is_personal or own == system else [(system, True), (own, False)]


def secrets_in(directory: str, kind: str, owner: int) -> list[Secret]:
    return [Secret(kind, found, owner) for path in files_in(directory) if (found := entry(path))]


def tokens_in(directory: str, is_system: bool) -> list[Token]:
    return [claims_of(line, path, is_system) for path in files_in(directory) for line in lines_of(path)]


def claims_of(token: str, path: str, is_system: bool) -> Token:
    try:
        claims = Claims(token.rpartition(".")[0])
    except PoolError:
        return Token(path, is_system, is_damaged=True)
    return Token(path, is_system, False, claims.issuer, claims.expires, claims.scopes or [])


def certificates(configuration: Configuration) -> Certificates:
    def public_part(knob: str) -> str:
        return next(iter(CERTIFICATE.findall(text_of(configuration.text(knob)))), "")

    key = configuration.text("POOL_KEY_FILE")
    found = Certificates(public_part("POOL_CERT_FILE"), public_part("POOL_CA_FILE"), os.path.lexists(key))
    found.revoked = [line.split()[0] for line in lines_of(configuration.text("POOL_REVOKED_FILE"))]
    if found.host and os.path.isfile(key) and os.access(key, os.R_OK):
        found.key_fits = False
        with suppress(ssl.SSLError):
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(configuration.text("POOL_CERT_FILE"), key, "")
            found.key_fits = True
    return found
