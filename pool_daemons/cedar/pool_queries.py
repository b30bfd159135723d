"""The collector's ads and the negotiator's accounts. Neither reply can carry an error, so a failure hangs up."""

import time
from collections.abc import AsyncIterator

from pool_daemons.cedar import slot_summaries
from pool_daemons.cedar.projection import Projection, requested_names
from pool_daemons.cedar.visit import Visit
from pool_daemons.classad import WireAd, unparse
from pool_daemons.wire.address import Address
from pool_daemons.wire.cedar.location import client_address, platform
from pool_daemons.wire.cedar.values import INTEGER, Attributes
from pool_daemons.wire.requests import Ads, QueryAds, QueryPriorities

ANY, ACCOUNTING = "Any", "Accounting"
DAEMON_OF = {
    "Machine": "startd",
    slot_summaries.STARTD: "startd",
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
        async for ad in find(visit, request, wanted, projection.names):
            if channel.send_bytes(MORE + projection.ad(common | with_client_addresses(ad)), ends=False):
                await channel.flush()
    channel.send(0)


def setting(request: Attributes, kind: str, name: str) -> str:
    return kind + name if kind + name in request else name


async def find(visit: Visit, request: Attributes, kind: str, names: frozenset[str]) -> AsyncIterator[WireAd]:
    constraint = request.source(setting(request, kind, "Requirements")) or "true"
    limit = request.integer(setting(request, kind, "LimitResults")) or None
    if kind == ACCOUNTING:
        for ad in await (await visit.central("negotiator")).ads(QueryPriorities(constraint, limit=limit)):
            yield ad
        return
    if visit.addressee != "collector":  # a daemon that is asked directly speaks of its own host
        constraint = f"({constraint}) && Machine == {unparse(visit.door.address.host)}"
    collector = await visit.central("collector")
    if kind.lower() == slot_summaries.STARTD.lower():
        for ad in (await slot_summaries.startd_ads(collector, constraint))[:limit]:
            yield ad
        return
    children = await slot_summaries.child_lists(collector, names)
    kinds = [] if kind == ANY else [OTHER_NAMES.get(kind.lower(), kind)]
    async for reply in collector.stream(QueryAds(constraint, limit=limit, kinds=kinds)):
        assert isinstance(reply, Ads)
        for ad in reply.ads:
            yield ad | children.get(ad["Name"], {})


def with_client_addresses(ad: WireAd) -> WireAd:
    daemon, address = DAEMON_OF.get(str(ad.get("MyType"))), ad.get("MyAddress")
    if not daemon or not isinstance(address, str):
        return ad
    return ad | dict.fromkeys(ad.keys() & ADDRESSES, client_address(Address.parse(address), daemon))


async def query_priorities(visit: Visit) -> None:
    accounts = await (await visit.central("negotiator")).ads(QueryPriorities())
    send_numbered(visit, accounts, {"NumSubmittors": len(accounts), "LastUpdate": int(time.time())})


async def query_usage(visit: Visit) -> None:
    """The slots that one submitter holds."""
    submitter = unparse((await visit.channel.receive()).text(), old=True)
    constraint = f"(AccountingGroup ?: RemoteUser) == {submitter}"
    query = QueryAds(constraint, ["Name", "EnteredCurrentState"], kinds=["Machine"])
    slots = await (await visit.central("collector")).rows(query)
    send_numbered(visit, [{"Name": name, "StartTime": since} for name, since in slots], {})


def send_numbered(visit: Visit, entries: list[WireAd], ad: WireAd) -> None:
    """In one ad, with each entry's attributes numbered from 1, and without the usual ending."""
    for number, entry in enumerate(entries, 1):
        ad |= {f"{name}{number}": value for name, value in entry.items() if name not in ("MyType", "LastUpdate")}
    visit.channel.send(len(ad), visit.channel.writer.attributes(ad))
