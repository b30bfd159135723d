"""Telling the schedd that the user's files do not answer. Those who wait on them cannot say so themselves."""

import time

from pool_daemons.daemon.helper import Helper
from pool_daemons.shadow.user_logs import UserLogs
from pool_daemons.transfer.records import shown
from pool_daemons.wire.files import HUNG_SECONDS, Hindered

LOOK_SECONDS = 2


def watch(helper: Helper, logs: UserLogs) -> None:
    """It repeats itself for as long as anything is wrong, since more jobs may have run into it."""
    all_is_well = last = Hindered()
    while True:
        time.sleep(LOOK_SECONDS)
        long_ago = time.monotonic() - HUNG_SECONDS
        report = Hindered([stream.number for stream in helper.streams.copy().values() if stream.busy_since < long_ago])
        if helper.busy_since < long_ago:
            report.hung = shown(logs.in_hand) or "a log or a streamed output"
        if logs.stuck:
            report.full_log = logs.complaint
        if report != all_is_well or last != all_is_well:
            helper.send(last := report)
