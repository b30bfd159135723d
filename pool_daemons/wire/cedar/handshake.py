"""What a server decides about a client's opening request, and how it says so."""

import secrets

from pool_daemons import CONDOR_VERSION
from pool_daemons.classad import WireAd
from pool_daemons.wire.cedar.cipher import KeyExchange
from pool_daemons.wire.cedar.values import Attributes

SHARED_PORT, AUTHENTICATE = 75, 60010  # the two numbers that may open a connection
NO_OP_READ, NO_OP_WRITE = 60020, 60021
METHOD_BITS = {"FS": 4, "TOKEN": 2048}
SYNONYMS = dict.fromkeys(("TOKENS", "IDTOKEN", "IDTOKENS"), "TOKEN")
ANONYMOUS = "unauthenticated@unmapped"


class Terms:
    """`methods` are those that this client may use. Encryption is agreed if either side wants it and both can."""

    def __init__(self, request: Attributes, methods: list[str], wants_secrecy: bool) -> None:
        offered = {SYNONYMS.get(word, word) for word in map(str.upper, request.words("AuthMethods"))}
        willingness = (request.text("AuthenticationNew") or request.text("Authentication")).upper()
        self.methods = [method for method in methods if method in offered and willingness != "NEVER"]
        wishes = {request.text("Encryption").upper(), request.text("Integrity").upper()}
        is_wanted = not wishes.isdisjoint(("REQUIRED", "PREFERRED")) or (wants_secrecy and wishes != {"NEVER"})
        self.key: bytes | None = None
        if is_wanted and "AES" in map(str.upper, request.words("CryptoMethods")) and "ECDHPublicKey" in request:
            self._exchange = KeyExchange()
            self.key = self._exchange.key_with(request.text("ECDHPublicKey"))

    def decision(self, trust_domain: str, key_names: list[str]) -> WireAd:
        ad: WireAd = {"Enact": "YES", "RemoteVersion": CONDOR_VERSION, "SessionDuration": "60", "SessionLease": 60}
        ad["Authentication"] = "YES" if self.methods else "NO"
        ad["Encryption"] = ad["Integrity"] = "YES" if self.key else "NO"
        if self.methods:
            ad |= {"AuthMethodsList": ",".join(self.methods), "AuthMethods": self.methods[0]}
            ad["AuthRequired"] = False  # the outcome says whether an anonymous client may go on
        if "TOKEN" in self.methods:
            ad |= {"TrustDomain": trust_domain, "IssuerKeys": ",".join(key_names)}
        if self.key:
            ad |= {"CryptoMethods": "AES", "CryptoMethodsList": "AES", "ECDHPublicKey": self._exchange.public}
        return ad

    def outcome(self, identity: str, is_allowed: bool) -> WireAd:
        return {
            "ReturnCode": "AUTHORIZED" if is_allowed else "DENIED",
            "Sid": secrets.token_hex(16),
            "User": identity or ANONYMOUS,
            "TriedAuthentication": bool(self.methods),
            # No command that matters may resume a session, so we keep none, and a restart surprises no client.
            "ValidCommands": f"{NO_OP_READ},{NO_OP_WRITE}",
        }
