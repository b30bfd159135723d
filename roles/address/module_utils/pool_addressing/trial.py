"""Making a change on trial: the host undoes it unless it is confirmed in time, even across a reboot."""

from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

from .host import run
from .plan import AddressError, Change

STATE = Path("/var/lib/pool-address")
UNIT = Path("/etc/systemd/system/pool-address-trial.service")
UNIT_TEXT = f"""\
[Unit]
Description=Try the pool's new address, and undo it unless confirmed
After=network.target

[Service]
WorkingDirectory={STATE}
ExecStart=/bin/sh -c 'exec /bin/sh trial.sh >>log 2>&1'
# A DHCP client that ifup starts must outlive the trial.
KillMode=process

[Install]
WantedBy=multi-user.target
"""
# Both outcomes begin by renaming `pending`, so exactly one of them happens.
TRIAL_SCRIPT = """\
if mkdir started; then
    sleep 2  # Lets the task that started this report back.
    timeout 120 sh -ex make.sh && touch made && echo 'The change is in place.'
fi
if test -e made; then
    for second in $(seq {seconds}); do test -e pending && sleep 1; done
fi
mv pending undoing 2>/dev/null
if test -e undoing; then
    echo 'Undoing the change.'
    sh -x undo.sh
    mv undoing undone
fi
systemctl --quiet disable {unit.name}
rm -f {unit}
"""


def is_open() -> bool:
    return (STATE / "pending").exists() or (STATE / "undoing").exists()


def begin(change: Change, seconds: int) -> None:
    if UNIT.exists():
        run("systemctl", "stop", UNIT.name)
    shutil.rmtree(STATE, ignore_errors=True)
    STATE.mkdir(mode=0o700)
    install, restore = [], []
    for number, (path, text) in enumerate(change.files.items()):
        new, old = STATE / f"new-{number}-{Path(path).name}", STATE / f"old-{number}-{Path(path).name}"
        new.write_text(text, encoding="utf-8")
        new.chmod(change.new_file_mode)
        install.append(["cp", str(new), path])
        if os.path.exists(path):
            shutil.copy(path, old)
        restore.append(["cp", str(old), path] if old.exists() else ["rm", "-f", path])
    (STATE / "make.sh").write_text(script([*change.stop, *install, *change.start]))
    (STATE / "undo.sh").write_text(script([*change.stop, *restore, *change.revert]))
    (STATE / "trial.sh").write_text(TRIAL_SCRIPT.format(seconds=seconds, unit=UNIT))
    UNIT.write_text(UNIT_TEXT)
    (STATE / "pending").touch()
    run("systemctl", "enable", UNIT.name)
    run("sync", "--file-system", str(STATE), str(UNIT))
    run("systemctl", "start", UNIT.name)


def script(commands: list[list[str]]) -> str:
    return "".join(f"{shlex.join(command)}\n" for command in commands)


def confirm() -> None:
    if not (STATE / "made").exists():
        raise AddressError(f"The new address is not in place. See {STATE}/log on the host.")
    try:
        (STATE / "pending").rename(STATE / "confirmed")
    except FileNotFoundError:
        if not (STATE / "confirmed").exists():
            raise AddressError("The host is already going back to its old address.") from None
    run("sync", "--file-system", str(STATE))


def undone_log() -> str:
    if not (STATE / "undone").exists():
        raise AddressError("The host has not gone back to its old address yet.")
    return (STATE / "log").read_text(errors="replace")
