"""A certificate's subject as the map file writes it: /O=Example/CN=Name."""

from cryptography import x509
from cryptography.x509.oid import NameOID

LABELS = {NameOID.EMAIL_ADDRESS: "emailAddress", NameOID.SERIAL_NUMBER: "serialNumber"}


def one_line(name: x509.Name) -> str:
    return "".join(f"/{LABELS.get(part.oid, part.rfc4514_attribute_name)}={escaped(str(part.value))}" for part in name)


def escaped(value: str) -> str:
    """So that no value can pass for two parts, or end its line in a file or a log."""
    return "".join(c if c.isprintable() and c not in '/\\"' else "\\x" + c.encode().hex() for c in value)
