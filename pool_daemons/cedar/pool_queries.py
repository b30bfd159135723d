"""The collector's ads and the negotiator's accounts. Neither reply can carry an error, so a failure hangs up."""

import time

from pool_daemons.cedar.projection import Projection, requested_names
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import WireAd, unparse
from pool_daemons.wire.address import Address
from pool_daemons.wire.cedar.location import client_address, platform
from pool_daemons.wire.cedar.values import INTEGER, Attributes
from pool_daemons.wire.requests import Ads, Query, QueryAds, QueryPriorities

ANY, ACCOUNTING = "Any", "Accounting"
DAEMON_OF = {
    "Machine": "startd",
    "Scheduler": "schedd",
    "Submitter": "schedd",
    "DaemonMaster": "master",
    "Negotiator": "negotiator",
    "Collector": "collector",
}
ADDRESSES = ("MyAddress", "ScheddIpAddr", "StartdIpAddr")
OTHER_NAMES = {"slot": "Machine"}
MORE = INTEGER.pack(1)


async def query_ads(kind: str, visit: Visit) -> None:
    """With no `kind`, the request names some, and may have settings for each."""
    channel = visit.channel
    request = (await channel.receive()).ad()
    common: WireAd = {"CondorPlatform": platform(visit.door.config)}
    for wanted in [kind] if kind else dict.fromkeys(request.words("TargetType")):
        projection = Projection(requested_names(request, setting(request, wanted, "Projection")), channel.writer)
        daemon, query = question(visit, request, wanted)
        async for reply in (await visit.central(daemon)).stream(query):
            assert isinstance(reply, Ads)
            for ad in reply.ads:
                if channel.send_bytes(MORE + projection.ad(common | with_client_addresses(ad)), ends=False):
                    await channel.flush()
    channel.send(0)


def setting(request: Attributes, kind: str, name: str) -> str:
    return kind + name if kind + name in request else name


def question(visit: Visit, request: Attributes, kind: str) -> tuple[str, Query]:
    constraint = request.source(setting(request, kind, "Requirements")) or "true"
    limit = request.integer(setting(request, kind, "LimitResults")) or None
    if kind == ACCOUNTING:
        return "negotiator", QueryPriorities(constraint, limit=limit)
    if visit.addressee != "collector":  # a daemon that is asked directly speaks of its own host
        constraint = f"({constraint}) && Machine == {unparse(visit.door.address.host)}"
    kinds = [] if kind == ANY else [OTHER_NAMES.get(kind.lower(), kind)]
    return "collector", QueryAds(constraint, limit=limit, kinds=kinds)


def with_client_addresses(ad: WireAd) -> WireAd:
    daemon, address = DAEMON_OF.get(str(ad.get("MyType"))), ad.get("MyAddress")
    if not daemon or not isinstance(address, str):
        return ad
    return ad | dict.fromkeys(ad.keys() & ADDRESSES, client_address(Address.parse(address), daemon))


async def query_priorities(visit: Visit) -> None:
    """One ad, with each account's attributes numbered from 1, and without the usual ending."""
    replies = (await visit.central("negotiator")).stream(QueryPriorities())
    accounts = [account async for reply in replies if isinstance(reply, Ads) for account in reply.ads]
    ad: WireAd = {"NumSubmittors": len(accounts), "LastUpdate": int(time.time())}
    for number, account in enumerate(accounts, 1):
        ad |= {f"{name}{number}": value for name, value in account.items() if name not in ("MyType", "LastUpdate")}
    visit.channel.send(len(ad), visit.channel.writer.attributes(ad))
