"""The negotiator's fair-share accounts, beside what each submitter is asking for."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from pool_daemons.commands.cells import number, text
from pool_daemons.web.source import Row, Source

COLUMNS = (
    *("Name", "IsAccountingGroup", "AccountingGroup", "Priority", "PriorityFactor", "WeightedResourcesUsed"),
    *("WeightedAccumulatedUsage", "LastUsageTime", "SubtreeQuota", "SurplusPolicy"),
)
NO_GROUP = "<none>"


@dataclass
class Share:
    account: Row
    idle: int
    fair: float = 0  # as parts of what its group holds, or the pool if it has none
    held: float = 0

    @property
    def cores(self) -> float:
        return number(self.account["WeightedResourcesUsed"])

    @property
    def claim(self) -> float:
        """Those who want cores get them in proportion to this."""
        return 1 / max(number(self.account["Priority"]), 1e-9) if self.cores or self.idle else 0


async def read_shares(source: Source) -> tuple[list[Share], list[Row]]:
    """The submitters, active ones first and in the order that they are served; and the groups."""
    accounts = await source.rows("negotiator", {"type": "QueryPriorities"}, COLUMNS)
    idle: Counter[str] = Counter()
    for row in await source.rows("collector", {"type": "QueryAds", "kinds": ["Submitter"]}, ["Name", "IdleJobs"]):
        idle[text(row["Name"])] += int(number(row["IdleJobs"]))
    shares = [Share(row, idle[text(row["Name"])]) for row in accounts if not row["IsAccountingGroup"]]
    rivals: defaultdict[object, list[Share]] = defaultdict(list)
    for share in shares:
        rivals[share.account["AccountingGroup"]].append(share)
    for group in rivals.values():
        claims, cores = sum(share.claim for share in group), sum(share.cores for share in group)
        for share in group:
            share.fair, share.held = share.claim / (claims or 1), share.cores / (cores or 1)
    shares.sort(key=lambda share: (-share.claim, -number(share.account["LastUsageTime"])))
    return shares, [row for row in accounts if row["IsAccountingGroup"] and row["Name"] != NO_GROUP]
