"""A host's own key. It is made on the host and never leaves it; only a request to sign it does."""

from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pool_daemons.keys import certificates, files

KEY_MODE = 0o640  # the daemons read it through their group


def needs_key(key_dir: Path, name: str) -> bool:
    """Whether the key is missing, damaged, or was certified for another host, as on a clone."""
    try:
        _read_key(key_dir)
    except (FileNotFoundError, ValueError):
        return True
    try:
        certificate = x509.load_pem_x509_certificate((key_dir / files.HOST_CERTIFICATE).read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    return certificates.name_in(certificate) != name


def create_key(key_dir: Path) -> None:
    pem = certificates.new_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    files.write(key_dir / files.HOST_KEY, pem, KEY_MODE)
    (key_dir / files.HOST_CERTIFICATE).unlink(missing_ok=True)


def signing_request(key_dir: Path) -> str:
    """Proof that this host holds its key. It claims no name or role: the manager decides those."""
    request = x509.CertificateSigningRequestBuilder(x509.Name([])).sign(_read_key(key_dir), hashes.SHA256())
    return request.public_bytes(serialization.Encoding.PEM).decode()


def _read_key(key_dir: Path) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key((key_dir / files.HOST_KEY).read_bytes(), None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise ValueError("not an elliptic-curve key")
    return key
