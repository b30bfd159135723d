"""The manager's side: the signing key, the record of what it signed, and revocation."""

import contextlib
import re
import secrets
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pool_daemons.disk import is_there
from pool_daemons.errors import PoolError
from pool_daemons.keys import certificates, files, host

RENEW_WITHIN = timedelta(days=365)
PEM = serialization.Encoding.PEM


def exists(key_dir: Path) -> bool:
    return is_there(key_dir / files.AUTHORITY_KEY)


def create(key_dir: Path) -> None:
    """Make a pool password and the signing key that it locks."""
    password = secrets.token_urlsafe(32).encode()
    key = certificates.new_key()
    locked = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(password))
    certificate = certificates.authority_certificate(key)
    files.write(key_dir / files.PASSWORD, password + b"\n", files.SECRET)
    files.write(key_dir / files.AUTHORITY_CERTIFICATE, certificate.public_bytes(PEM), files.PUBLIC)
    files.write(key_dir / files.AUTHORITY_KEY, locked, files.SECRET)  # last, since `exists` looks for it


def is_near_expiry(key_dir: Path) -> bool:
    return _is_near_expiry(_own_certificate(key_dir))


def renew(key_dir: Path) -> None:
    """The key and name stay, so what either certificate vouches for is good under the other, and hosts may change
    over one at a time."""
    certificate = certificates.authority_certificate(unlock(key_dir))
    files.write(key_dir / files.AUTHORITY_CERTIFICATE, certificate.public_bytes(PEM), files.PUBLIC)


def unlock(key_dir: Path) -> ec.EllipticCurvePrivateKey:
    key_file, password_file = key_dir / files.AUTHORITY_KEY, key_dir / files.PASSWORD
    try:
        key = serialization.load_pem_private_key(key_file.read_bytes(), password_file.read_bytes().rstrip(b"\r\n"))
    except (FileNotFoundError, TypeError, ValueError):
        raise PoolError(
            f"{password_file} does not unlock {key_file}",
            f"Restore both from a backup, or delete {key_file} and run site.yml to give every host a new certificate.",
        ) from None
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def sign(key_dir: Path, request: str, name: str, roles: Collection[str]) -> str:
    """Certify that the key in `request` belongs to the host `name` with these roles."""
    if not roles or not set(roles) <= set(certificates.ROLES):
        raise PoolError(f"{name} cannot have the roles {list(roles)}", f"Choose from {', '.join(certificates.ROLES)}.")
    certificate = certificates.host_certificate(
        name, roles, _requested_key(request, name), _own_certificate(key_dir), unlock(key_dir)
    )
    return _record(key_dir, certificate)


def sort_out(
    earlier: list[x509.Certificate], request: str, name: str, roles: Collection[str]
) -> tuple[str | None, bool]:
    """Of a host's `earlier` certificates: one that says just what `sign` would and is not close to expiry, and
    whether any names another key or other roles. One that is merely old does no harm, and may still be in use."""
    public_key = _requested_key(request, name)
    same = [
        certificate
        for certificate in earlier
        if certificates.name_in(certificate) == name
        and certificates.roles_in(certificate) == set(roles)
        and certificate.public_key() == public_key
    ]
    fresh = next((certificate for certificate in same if not _is_near_expiry(certificate)), None)
    return fresh.public_bytes(PEM).decode() if fresh else None, len(same) < len(earlier)


def adopt(key_dir: Path, pems: list[str], revoked: str) -> None:
    """Add what a restored record lacks: certificates that this authority did sign, and revocations."""
    authority = _own_certificate(key_dir)
    for pem in pems:
        with contextlib.suppress(ValueError, TypeError, InvalidSignature):
            certificate = x509.load_pem_x509_certificate(pem.encode())
            certificate.verify_directly_issued_by(authority)
            if certificate.subject != authority.subject:
                _record(key_dir, certificate)
    lines = re.findall(r"^[0-9A-F]+ [\w.-]+$", f"{revocations(key_dir)}\n{revoked}", re.MULTILINE)
    files.write(key_dir / files.REVOKED, "".join(f"{line}\n" for line in dict.fromkeys(lines)).encode(), files.PUBLIC)


def in_force(key_dir: Path) -> list[x509.Certificate]:
    """The certificates that this authority has signed and not revoked."""
    revoked = {int(line.split()[0], 16) for line in revocations(key_dir).splitlines() if line.strip()}
    key_id = _own_certificate(key_dir).extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value.digest
    issued = [
        x509.load_pem_x509_certificate(path.read_bytes()) for path in sorted(key_dir.glob(f"{files.ISSUED}/*.pem"))
    ]
    return [
        certificate
        for certificate in issued
        if certificate.serial_number not in revoked
        and certificate.extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value.key_identifier == key_id
    ]


def revoke(key_dir: Path, name: str) -> bool:
    """Revoke every certificate of the host `name`, and say whether it had any. The host need not be alive."""
    lines = [f"{found.serial_number:X} {name}\n" for found in in_force(key_dir) if certificates.name_in(found) == name]
    if lines:
        files.write(key_dir / files.REVOKED, "".join([revocations(key_dir), *lines]).encode(), files.PUBLIC)
    return bool(lines)


def revocations(key_dir: Path) -> str:
    path = key_dir / files.REVOKED
    return path.read_text() if is_there(path) else ""


def enroll(key_dir: Path, host_key_dir: Path, name: str, roles: Collection[str]) -> None:
    """Give a host a key and a certificate in one step, where both directories are on this machine."""
    host.create_key(host_key_dir)
    certificate = sign(key_dir, host.signing_request(host_key_dir), name, roles)
    files.write(host_key_dir / files.HOST_CERTIFICATE, certificate.encode(), files.PUBLIC)
    files.write(host_key_dir / files.AUTHORITY_CERTIFICATE, _own_certificate(key_dir).public_bytes(PEM), files.PUBLIC)


def _record(key_dir: Path, certificate: x509.Certificate) -> str:
    pem = certificate.public_bytes(PEM)
    files.write(key_dir / files.ISSUED / f"{certificate.serial_number:X}.pem", pem, files.PUBLIC)
    return pem.decode()


def _is_near_expiry(certificate: x509.Certificate) -> bool:
    return certificate.not_valid_after_utc < datetime.now(UTC) + RENEW_WITHIN


def _own_certificate(key_dir: Path) -> x509.Certificate:
    path = key_dir / files.AUTHORITY_CERTIFICATE
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise PoolError(f"{path} is missing or damaged", "Copy it back from any other host of the pool.") from None


def _requested_key(request: str, name: str) -> ec.EllipticCurvePublicKey:
    refusal = PoolError(
        f"the request from {name} does not prove that it holds an EC P-256 key",
        f"Delete {files.HOST_KEY} on that host and run site.yml again.",
    )
    try:
        parsed = x509.load_pem_x509_csr(request.encode())
    except ValueError:
        raise refusal from None
    key = parsed.public_key()
    if parsed.is_signature_valid and isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise refusal
