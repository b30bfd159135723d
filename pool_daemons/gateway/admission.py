"""Who is let in, and as whom. An open connection is asked the same again, so that a ban counts at once."""

from dataclasses import dataclass

from cryptography import x509

from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.gateway.authorities import Authorities, read_authorities
from pool_daemons.keys.mapping import Mapping
from pool_daemons.keys.subjects import one_line
from pool_daemons.keys.tokens import Issuer
from pool_daemons.keys.watched import WatchedDirectory
from pool_daemons.wire.claims import LEVELS
from pool_daemons.wire.message import Vouch


@dataclass(frozen=True)
class Proof:
    """What a caller has shown."""

    origin: str
    token: str
    certificate: x509.Certificate | None
    verified_by: Authorities


class Admission:
    def __init__(self, config: Config) -> None:
        self.issuer = Issuer(config)
        self.mapping = Mapping(config, personal=False)
        self.authorities = WatchedDirectory(config.text("POOL_GATEWAY_CA_DIR"), read_authorities)

    def decide(self, proof: Proof) -> tuple[Vouch, str]:
        """Also names the credential, for the log. Raises PoolError with the reason for a refusal."""
        if proof.token:
            token = self.issuer.verify(proof.token)
            identity, method, levels, credential = token.identity, "TOKEN", token.levels, f"token {token.id}"
        elif certificate := proof.certificate:
            identity, method, levels = (
                self.authorities.current().identify(certificate, proof.verified_by),
                "SSL",
                LEVELS,
            )
            credential = f"certificate {certificate.serial_number:X} of {one_line(certificate.issuer)}"
        else:
            raise PoolError("neither a token nor a certificate was shown", "Ask the pool's administrator for a token.")
        mapped = self.mapping.admit(identity, proof.origin)
        return Vouch(mapped.account, proof.origin, method, levels, mapped.group, identity), credential
