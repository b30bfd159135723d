"""What STARTD_CRON probes have printed, merged into one set of machine-wide attributes."""

import re

from pool_daemons.classad import Ad, Stored, parse, unparse
from pool_daemons.errors import PoolError

MAX_REPORTS_PER_PROBE = 256
# In order of precedence: the attribute by which a report chooses slots, and the test that it stands for.
SELECTORS = {
    "SlotMergeConstraint": "{0}",
    "SlotName": "substr(MY.Name, 0, size({0})) == {0}",
    "Name": "substr(MY.Name, 0, size({0})) == {0}",
    "SlotTypeId": "MY.SlotTypeID == {0}",
    "SlotId": "MY.SlotID == {0}",
}


class ProbeReports:
    """Outlives a reconfiguration, so that attributes stay in place until their probe has run again."""

    def __init__(self) -> None:
        self.by_probe: dict[str, dict[str, tuple[str, Ad]]] = {}  # by tag: the test for slots, and the attributes
        self.finished: set[object] = set()  # probes that need not run again
        self.published = Ad()

    def record(self, probe: str, tag: str, report: Ad, slots: tuple[int, ...]) -> None:
        reports = self.by_probe.setdefault(probe, {})
        if tag not in reports and len(reports) >= MAX_REPORTS_PER_PROBE:
            raise PoolError(f"it has printed more than {MAX_REPORTS_PER_PROBE} differently named reports")
        chosen = [
            test.format(unparse(value)) for name, test in SELECTORS.items() if (value := report.pop(name)) is not None
        ]
        tests = [re.sub(r"(?i)\bTARGET\.", "MY.", test) for test in chosen[:1]]
        if slots:
            tests.append(f"member(MY.SlotID, {{{', '.join(map(str, slots))}}})")
        reports[tag] = (" && ".join(f"({test})" for test in tests), report)

    def keep_only(self, probes: set[str]) -> None:
        self.by_probe = {name: reports for name, reports in self.by_probe.items() if name in probes}

    def changes(self) -> dict[str, Stored | None]:
        """Since the last call; None for an attribute that is no longer reported."""
        before, after = self.published, self.merged()
        self.published = after
        changes: dict[str, Stored | None] = {name: None for name in before if name not in after}
        return changes | {name: value for name, value in after.items() if repr(before.get(name)) != repr(value)}

    def merged(self) -> Ad:
        """An attribute meant for some slots becomes an expression that has its value in those only."""
        merged = Ad()
        reports = [report for reports in self.by_probe.values() for report in reports.values()]
        for test, attributes in sorted(reports, key=lambda report: bool(report[0])):
            for name, value in attributes.items():
                if test:
                    otherwise = unparse(merged[name]) if name in merged else "undefined"
                    value = parse(f"ifThenElse(({test}) =?= true, {unparse(value)}, {otherwise})")
                merged[name] = value
        return merged
