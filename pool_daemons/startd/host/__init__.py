"""What the startd knows about its host: fixed facts, the slots to make of it, and values that change."""

from pool_daemons.startd.host.machine import Machine, describe_machine
from pool_daemons.startd.host.reports import ProbeReports
from pool_daemons.startd.host.slots import SlotPlan, slot_setting
from pool_daemons.startd.host.watch import watch_host

__all__ = ["Machine", "ProbeReports", "SlotPlan", "describe_machine", "slot_setting", "watch_host"]
