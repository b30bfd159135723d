"""People's X.509 certificates: the authorities that the site trusts, and what those have revoked."""

import re
import time
from dataclasses import dataclass, field
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from pool_daemons.errors import PoolError
from pool_daemons.keys.subjects import one_line
from pool_daemons.wire.claims import moment
from pool_daemons.wire.list_files import files_in

PEM_BLOCK = re.compile(rb"-----BEGIN (CERTIFICATE|X509 CRL)-----.*?(?:-----END \1-----|\Z)", re.DOTALL)
DER_OPENINGS = (b"\x30\x81", b"\x30\x82", b"\x30\x83")


@dataclass(eq=False)
class Authorities:
    certificates: set[bytes] = field(default_factory=set)  # in DER
    revoked: set[tuple[x509.Name, int]] = field(default_factory=set)  # issuer and serial number
    trouble: str = ""  # while there is any, no certificate is accepted

    def identify(self, certificate: x509.Certificate, verified_by: "Authorities") -> str:
        """The holder of a certificate whose chain TLS has verified, perhaps some time ago."""
        subject, expiry = one_line(certificate.subject), certificate.not_valid_after_utc.timestamp()
        if self.trouble:
            raise PoolError(self.trouble, "Tell the pool's administrator.")
        if verified_by is not self and not verified_by.certificates <= self.certificates:
            raise PoolError("the gateway has stopped trusting an authority", "Run the command again.")
        if (certificate.issuer, certificate.serial_number) in self.revoked:
            raise PoolError(f"{one_line(certificate.issuer)} has revoked the certificate of {subject}")
        if expiry < time.time():
            raise PoolError(f"the certificate of {subject} expired at {moment(expiry)}")
        if not subject:
            raise PoolError("the certificate has no subject")
        return subject


def read_authorities(directory: str) -> Authorities:
    """Other files, such as the policies in a grid's bundle of authorities, are passed over."""
    found = Authorities()
    for path in files_in(directory):
        try:
            content = Path(path).read_bytes()
            if content.startswith(DER_OPENINGS):
                raise ValueError("it is DER, which `openssl x509` or `openssl crl` converts to PEM")
            for block in PEM_BLOCK.finditer(content):
                if block[1] == b"CERTIFICATE":
                    found.certificates.add(x509.load_pem_x509_certificate(block[0]).public_bytes(Encoding.DER))
                else:
                    revocations = x509.load_pem_x509_crl(block[0])
                    found.revoked |= {(revocations.issuer, entry.serial_number) for entry in revocations}
        except (OSError, ValueError, x509.InvalidVersion) as error:
            found.trouble = f"the gateway cannot read {path}: {getattr(error, 'strerror', error)}"
    return found
