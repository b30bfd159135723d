"""What HTCondor's startd says of several slots at once. Ours advertises each slot alone, so the door adds them up."""

from collections import defaultdict

from pool_daemons.cedar.upstream import Upstream
from pool_daemons.classad import Ad, WireAd, WireValue, from_wire, unparse
from pool_daemons.daemon.listing import constraint_test, in_slices
from pool_daemons.wire.requests import QueryAds

STARTD = "StartD"
OF_EACH_CHILD = ("Name", "State", "Activity", "Cpus", "Memory", "Disk", "RemoteUser", "RemoteOwner")
OF_THE_HOST = ("machine", "myaddress", "condor", "daemon", "total", "detected", "opsys", "arch", "has", "lastheard")


async def child_lists(collector: Upstream, names: frozenset[str]) -> dict[WireValue, WireAd]:
    """For each partitionable slot by name, the lists such as ChildState that `names` asks for."""
    if not (wanted := [name for name in OF_EACH_CHILD if f"child{name.lower()}" in names]):
        return {}
    children: defaultdict[str, list[list[str]]] = defaultdict(list)
    for name, *row in await collector.rows(QueryAds("DynamicSlot", ["Name", *wanted], kinds=["Machine"])):
        slot, _, host = str(name).partition("@")
        children[f"{slot.rpartition('_')[0]}@{host}"].append([unparse(from_wire(value)) for value in row])
    return {
        parent: {f"Child{name}": ("{" + ",".join(row[at] for row in rows) + "}",) for at, name in enumerate(wanted)}
        for parent, rows in children.items()
    }


async def startd_ads(collector: Upstream, constraint: str) -> list[WireAd]:
    """One for each execute host."""
    first_slots = await collector.ads(QueryAds("SlotID == 1 && DynamicSlot =!= true", kinds=["Machine"]))
    test, found = constraint_test(constraint), []
    async for slots in in_slices(None, first_slots):
        for slot in slots:
            ad = {name: value for name, value in slot.items() if is_of_the_host(name.lower())}
            ad |= {"MyType": STARTD, "Name": slot["Machine"]}
            if test is None or test(Ad.from_wire(ad)):
                found.append(ad)
    return found


def is_of_the_host(key: str) -> bool:
    return key.startswith(OF_THE_HOST) and (key == "totalslots" or not key.startswith("totalslot"))
