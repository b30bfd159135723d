"""The handshake: which command a client has come for, who it is, and whether it may."""

import ipaddress

import msgspec

from pool_daemons.cedar.directory_proof import prove_uid
from pool_daemons.cedar.upstream import Upstream
from pool_daemons.cedar.visit import Visit
from pool_daemons.errors import PoolError
from pool_daemons.wire.address import Address
from pool_daemons.wire.cedar import ProtocolError
from pool_daemons.wire.cedar.handshake import AUTHENTICATE, METHOD_BITS, SHARED_PORT, Terms
from pool_daemons.wire.cedar.token_proof import REFUSAL, TokenProof
from pool_daemons.wire.cedar.values import Attributes
from pool_daemons.wire.identity import LOOPBACK, user_name
from pool_daemons.wire.message import Vouch
from pool_daemons.wire.permissions import Level, matches
from pool_daemons.wire.requests import QueryAds


async def read_opening(visit: Visit) -> Attributes:
    channel = visit.channel
    message = await channel.receive()
    if (number := message.integer()) == SHARED_PORT:
        visit.addressee = message.text()
        channel.packets.begin_transcript()
        message = await channel.receive()
        number = message.integer()
    if number != AUTHENTICATE:
        fix = "Leave SEC_DEFAULT_NEGOTIATION at its default."
        raise ProtocolError(f"command {number} came with no security handshake", fix)
    return message.ad()


class Admission:
    def __init__(self, visit: Visit) -> None:
        self.visit = visit
        self.door = visit.door
        self.channel = channel = visit.channel
        self.is_local = channel.origin == channel.own_ip or ipaddress.ip_address(channel.origin).is_loopback
        self.origin = LOOPBACK if self.is_local else channel.origin
        self.objection = ""  # to one who did prove something
        visit.caller = Vouch("", self.origin, "", ("READ",))

    async def negotiate(self, request: Attributes, level: Level, is_file_transfer: bool, refusal: str) -> bool:
        """Returns whether the client was told that it may go on. It may not if there is a `refusal` already."""
        visit, channel = self.visit, self.channel
        keys = self._key_names() if self.is_local or self.door.takes_remote_tokens else []
        methods = ["FS"] * self.is_local + ["TOKEN"] * bool(keys)
        terms = Terms(request, methods, wants_secrecy=is_file_transfer or not self.is_local)
        channel.send(terms.decision(self.door.issuer.domain, keys))
        await self._authenticate(terms.methods)
        channel.end_handshake(terms.key)
        if is_file_transfer and not terms.key:
            refusal = "files travel only on encrypted connections. Leave SEC_DEFAULT_ENCRYPTION at its default."
        if refusal := refusal or await self._refusal(level):
            visit.note(f"refused: {refusal}")
        identity = visit.caller.user and f"{visit.caller.user}@{self.door.permissions.domain}"
        channel.send(terms.outcome(visit.caller.identity or identity, is_allowed=not refusal))
        return not refusal

    def _key_names(self) -> list[str]:
        try:
            return self.door.issuer.key_names()
        except PoolError as error:
            self.door.log.write(f"ERROR: no token is accepted: {error}")
            return []

    async def _authenticate(self, methods: list[str]) -> None:
        """The client says what it can still try, and we choose. Each method gets one turn."""
        untried = list(methods)
        while methods:
            offered = (await self.channel.receive()).integer()
            method = next((method for method in untried if METHOD_BITS[method] & offered), "")
            self.channel.send(METHOD_BITS.get(method, 0))
            if not method:
                return
            untried.remove(method)
            try:
                await (self._by_directory() if method == "FS" else self._by_token())
            except ProtocolError:
                raise
            except PoolError as error:
                self.visit.note(f"{method} failed: {error}")
            else:
                self.channel.send(0)  # no key follows
                return

    async def _by_directory(self) -> None:
        self.visit.caller = Vouch(user_name(await prove_uid(self.channel)), self.origin, "FS", ("READ", "WRITE"))

    async def _by_token(self) -> None:
        channel = self.channel
        proof = TokenProof(await channel.receive())
        try:
            if not proof.has_token:
                raise PoolError(f"the client has no token from {self.door.issuer.domain}")
            token = self.door.issuer.check(proof.unsigned)
        except PoolError:
            channel.send(*REFUSAL)
            await channel.receive()
            raise
        channel.send(*proof.challenge(token.signature))
        if not proof.is_met_by(await channel.receive()) or proof.subject != token.identity:
            raise ProtocolError(f"the client does not hold the token that it showed for {token.identity}")
        try:
            mapped = self.door.mapping.admit(token.identity, channel.origin)
        except PoolError as error:
            self.objection = str(error)
            return
        self.visit.caller = Vouch(mapped.account, channel.origin, "TOKEN", token.levels, mapped.group, token.identity)
        self.visit.token = token.signed
        self.visit.watch_token()
        self.visit.note(f"proved the token {token.id}")

    async def _refusal(self, level: Level) -> str:
        if self.objection:
            return self.objection
        if not self.is_local and not self.visit.caller.user:
            try:
                await self._admit_stranger(level)
            except PoolError as error:
                return str(error)
        return self.door.permissions.refusal(self.visit.peer, level)

    async def _admit_stranger(self, level: Level) -> None:
        """Someone on another host who proved nothing may read, from a member of the pool or a listed address."""
        door, visit = self.door, self.visit
        if level is not Level.READ:
            fix = "Log in to this host or use its gateway; or see POOL_CEDAR_REMOTE_TOKENS."
            raise PoolError("a client on another host must show a token to submit or change jobs", fix)
        door.mapping.check_address(self.origin)
        visit.caller = msgspec.structs.replace(visit.caller, host=await self._member_name())
        if not visit.caller.host and not any(matches(entry, "", visit.peer) for entry in door.readers):
            raise PoolError("that is not the address of a host in the pool", "Add it to POOL_CEDAR_READERS.")

    async def _member_name(self) -> str:
        """The name in the certificate of the master that advertises the client's address, if any."""
        network, collector = self.door.network, Upstream("collector")
        await network.connect(collector.link, "collector", network.central("collector"))
        try:
            found = await collector.rows(QueryAds(kinds=["DaemonMaster"], columns=["MyAddress"]))
        finally:
            collector.link.close()
        members = (Address.parse(str(address)) for (address,) in found)
        return next((member.host for member in members if member.ip == self.origin), "")
