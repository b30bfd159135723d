"""A daemon's ads, kept up to date in the collector by sending only what changed."""

import time

from pool_daemons import CONDOR_VERSION
from pool_daemons.classad.wire import WireAd
from pool_daemons.wire.address import Address
from pool_daemons.wire.link import Link
from pool_daemons.wire.matching import AdChange, Advertise

ADS_PER_MESSAGE = 200


class Advertiser:
    def __init__(self, address: Address) -> None:
        self.common: WireAd = {
            "Machine": address.host,
            "MyAddress": str(address),
            "CondorVersion": CONDOR_VERSION,
            "DaemonStartTime": int(time.time()),
        }
        self.ads: dict[tuple[str, str], WireAd] = {}
        self.link: Link | None = None

    def attach(self, link: Link | None) -> None:
        self.link = link
        self._send([AdChange(kind, name, ad) for (kind, name), ad in self.ads.items()], [])

    def publish(self, kind: str, ads: dict[str, WireAd | None], settled: list[str] | None = None) -> None:
        """Replace these ads by name; None withdraws one."""
        changes = []
        for name, attributes in ads.items():
            if attributes is None:
                if self.ads.pop((kind, name), None):
                    changes.append(AdChange(kind, name, gone=True))
                continue
            ad = attributes | self.common | {"MyType": kind, "Name": name}
            old = self.ads.get((kind, name), {})
            self.ads[kind, name] = ad
            different = {key: value for key, value in ad.items() if key not in old or old[key] != value}
            if (dropped := list(old.keys() - ad.keys())) or different:
                changes.append(AdChange(kind, name, different, dropped))
        self._send(changes, settled or [])

    def share(self, attributes: WireAd, withdrawn: WireAd) -> None:
        """Put these in every ad, in place of those shared before."""
        self.common = {name: value for name, value in self.common.items() if name not in withdrawn} | attributes
        for (kind, name), ad in list(self.ads.items()):
            self.publish(kind, {name: {key: value for key, value in ad.items() if key not in withdrawn}})

    def _send(self, changes: list[AdChange], settled: list[str]) -> None:
        if self.link and (changes or settled):
            for message in advertisements(changes, settled):
                self.link.send(message)


def advertisements(changes: list[AdChange], settled: list[str]) -> list[Advertise]:
    """In messages of a bounded size, with `settled` after all the changes that it speaks of."""
    messages = [Advertise(changes[at : at + ADS_PER_MESSAGE]) for at in range(0, len(changes) or 1, ADS_PER_MESSAGE)]
    messages[-1].settled = settled
    return messages
