"""What a token says of itself. Its holder can read this too, with no key and no slow import."""

from __future__ import annotations

import binascii
import time

from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

LEVELS: tuple[Literal["READ", "WRITE"], ...] = ("READ", "WRITE")
SCOPE_PREFIX = "condor:/"
AUTHORITY_CLAIM = "pool_authority"  # the pool's certificate: DER in base64
MAX_TOKEN_CHARACTERS = 8192
MAX_NAME_CHARACTERS = 256
LAST_MOMENT = 2**37  # in the year 6325


class Claims:
    def __init__(self, signed: str) -> None:
        """From `header.payload`."""
        import json

        try:
            if len(signed) > MAX_TOKEN_CHARACTERS:
                raise ValueError
            self.header, self.payload = (json.loads(decode_part(part)) for part in signed.split("."))
            if self.header["alg"] != "HS256":
                raise ValueError
            self.key = name_in(self.header, "kid")
            self.issuer, self.identity, self.id = (name_in(self.payload, claim) for claim in ("iss", "sub", "jti"))
            self.begins, self.expires = time_in(self.payload, "nbf") or 0, time_in(self.payload, "exp")
            self.scopes: list[str] | None = self.payload["scope"].split() if "scope" in self.payload else None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise damaged() from None
        self.signed = signed
        self.authority = str(self.payload.get(AUTHORITY_CLAIM, ""))

    def allows(self, level: str) -> bool:
        """WRITE implies READ, as in HTCondor."""
        return self.scopes is None or any(SCOPE_PREFIX + name in self.scopes for name in (level, "WRITE"))


def name_in(fields: dict[str, Any], key: str) -> str:
    if not is_name(name := fields[key]):
        raise ValueError
    return str(name)


def is_name(text: str) -> bool:
    """A leading slash marks a certificate's subject, which no token can pass for."""
    return text.isprintable() and 0 < len(text) <= MAX_NAME_CHARACTERS and text[0] != "/"


def time_in(fields: dict[str, Any], key: str) -> int | None:
    if key in fields and not 0 <= fields[key] < LAST_MOMENT:
        raise ValueError
    return int(fields[key]) if key in fields else None


def decode_part(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text.replace("-", "+").replace("_", "/") + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        raise damaged() from None


def damaged() -> PoolError:
    return PoolError("the token is damaged, or is not an HTCondor token", "Copy it again, whole and on one line.")


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))
