"""What a host can prove, and to whom it gives too much: certificates, tokens, signing keys and root logins."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from shlex import quote

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from pool_daemons.doctor.facts import AUTHORITY_KEY, TOKEN_KEY, Certificates, Facts
from pool_daemons.doctor.rules import Problem, listed
from pool_daemons.keys.certificates import name_in, roles_in
from pool_daemons.lint.rule import ERROR, NOTE, WARNING
from pool_daemons.wire.identity import plain_serial

CERTIFICATE_NOTICE = timedelta(days=90)  # well within the time in which site.yml renews
TOKEN_NOTICE = timedelta(days=14)
WIDE_SCOPES = {"condor:/WRITE", "condor:/ADMINISTRATOR", "condor:/NEGOTIATOR", "condor:/CONFIG"}
RENEW = "Run site.yml, which issues a new one."


def certificates_hold(facts: Facts) -> Iterator[Problem]:
    held, found = facts.certificates, facts.configuration
    if not held or not (held.has_key or held.host or held.authority or facts.peers):
        return  # a pool that serves its own host alone needs none
    path, authority_path = found.text("POOL_CERT_FILE"), found.text("POOL_CA_FILE")
    host, authority = parsed(held.host), parsed(held.authority)
    now = datetime.fromtimestamp(facts.started, UTC)
    if authority:
        fix = "Delete the signing key on the manager and run site.yml, which certifies every host anew."
        yield from _validity(authority_path, authority, now, fix)
    else:
        yield Problem("H14", f"{authority_path} is missing or damaged", "Copy it from another host of the pool.")
    if not host:
        yield Problem("H14", f"{path} is missing or damaged", RENEW)
    elif defect := _defect(host, authority, held, facts):
        yield Problem("H14", f"{path} {defect}", RENEW)
    else:
        yield from _validity(path, host, now, RENEW)


def parsed(pem: str) -> x509.Certificate | None:
    with suppress(ValueError, x509.InvalidVersion):
        return x509.load_pem_x509_certificate(pem.encode())
    return None


def is_revoked(certificate: x509.Certificate, held: Certificates) -> bool:
    return plain_serial(f"{certificate.serial_number:X}") in map(plain_serial, held.revoked)


def _defect(host: x509.Certificate, authority: x509.Certificate | None, held: Certificates, facts: Facts) -> str:
    found = facts.configuration
    try:
        if authority:
            host.verify_directly_issued_by(authority)
        name = name_in(host)
    except (ValueError, TypeError, IndexError, InvalidSignature, x509.ExtensionNotFound):
        return f"was not signed by {found.text('POOL_CA_FILE')}"
    if is_revoked(host, held):
        return "has been revoked"
    if found.is_complete and name != found.text("FULL_HOSTNAME").lower():
        return f"is for {name}, not {found.text('FULL_HOSTNAME')}"
    if not held.has_key or held.key_fits is False:
        return f"{'does not fit' if held.has_key else 'lacks'} its key, {found.text('POOL_KEY_FILE')}"
    if lacking := sorted(set(facts.roles) - roles_in(host)):
        return f"does not allow the role {listed(lacking)}"
    return ""


def _validity(path: str, certificate: x509.Certificate, now: datetime, fix: str) -> Iterator[Problem]:
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if now < start:
        yield Problem("H14", f"{path} is not valid until {start:%F}, and it is {now:%F} here", "Set the clock.")
    elif end <= now:
        yield Problem("H14", f"{path} expired on {end:%F}", fix)
    elif end - now < CERTIFICATE_NOTICE:
        yield Problem("H14", f"{path} expires on {end:%F}", fix, WARNING)


def tokens_hold(facts: Facts) -> Iterator[Problem]:
    domain, fix = (
        facts.configuration.text("TRUST_DOMAIN"),
        "Have a new one issued with condor_token_create, or delete it.",
    )
    for token in facts.tokens:
        what = f"a token in {token.path}"
        if token.is_damaged:
            yield Problem("H10", f"a line of {token.path} is not a token", fix)
        elif token.expires is not None and token.expires <= facts.started:
            yield Problem("H10", f"{what} expired on {_day(token.expires)}", fix)
        elif domain and token.issuer != domain:
            # A user may well hold tokens for several pools.
            cause = f"{what} is from {token.issuer}, and this pool is {domain}"
            yield Problem("H10", cause, fix, WARNING if token.is_system else NOTE)
        elif token.is_system and token.expires and token.expires - facts.started < TOKEN_NOTICE.total_seconds():
            yield Problem("H10", f"{what} expires on {_day(token.expires)}", fix)


def _day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F}"


def secrets_in_place(facts: Facts) -> Iterator[Problem]:
    if facts.configuration.is_personal or not facts.roles or "manager" in facts.roles:
        return
    is_worker = not {"submit", "gateway"}.intersection(facts.roles)
    for secret in facts.secrets:
        if secret.kind == AUTHORITY_KEY or (secret.kind == TOKEN_KEY and is_worker):
            cause = f"{secret.entry.path}, {secret.kind}, lets root on this host pose as anyone"
            yield Problem(
                "H11", cause, "Delete it here. If this host is less trusted than the manager, replace it too."
            )
    for token in facts.tokens if is_worker else []:
        is_live = not token.is_damaged and (token.expires is None or token.expires > facts.started)
        if is_live and (not token.scopes or WIDE_SCOPES.intersection(token.scopes)):
            cause = f"a token in {token.path} allows more than a worker needs: {listed(token.scopes) or 'everything'}"
            yield Problem("H11", cause, "Revoke and delete it. Keep only a token that is limited to advertising.")


def root_logins(facts: Facts) -> Iterator[Problem]:
    for path in facts.root_logins.trust_files:
        # The system-wide files never apply to root, but root elsewhere can become any other user.
        whom, severity = ("any other user", WARNING) if path.endswith(".equiv") else ("root", ERROR)
        cause = f"{path} trusts hosts by name, so that root on one of them can be {whom} here"
        yield Problem("H13", cause, f"Run `rm {quote(path)}`; the pool does not need it.", severity)
