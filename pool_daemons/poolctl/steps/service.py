"""Start the daemons, or reload or restart them if what they were last given has changed.

The comparison is with a record on disk rather than with this run's changes, so a run that stopped half way loses none.
"""

import hashlib
import json
import signal
import subprocess
from pathlib import Path

from cryptography import x509

from pool_daemons.errors import PoolError
from pool_daemons.keys import files
from pool_daemons.poolctl.installation import Installation
from pool_daemons.poolctl.steps import Result

UNIT = "condor.service"
CERTIFICATES = (files.AUTHORITY_CERTIFICATE, files.HOST_CERTIFICATE)
READ_ONLY_AT_START = (
    "BIND_ALL_INTERFACES",
    "COLLECTOR_HOST",
    "CONDOR_IDS",
    "DAEMON_SOCKET_DIR",
    "EXECUTE",
    "LOCK",
    "LOG",
    "NETWORK_HOSTNAME",
    "NETWORK_INTERFACE",
    "SHARED_PORT_PORT",
    "SPOOL",
)


def step(pool: Installation, check: bool, code: str = "", may_restart: bool = True, stop: bool = False) -> Result:
    """`code` identifies a personal pool's code, which can change in place."""
    if not pool.config_file.exists():
        return {"changed": not stop}  # only foreseen so far, or uninstalled already
    if stop:
        running = bool(pool.master())
        if not check:
            pool.stop()
        return {"changed": running}

    record = pool.local_dir / "applied.json"
    applied = json.loads(record.read_text()) if record.exists() else {}
    wanted = {"restart": restart_digest(pool, code), "reload": reload_digest(pool)}
    notes = []
    if not pool.master():
        action = "restart"  # also ends a master that the new configuration would not find
    elif applied.get("restart") != wanted["restart"] and may_restart:
        action = "restart"
    else:
        action = "reload" if applied.get("reload") != wanted["reload"] else ""
        if applied.get("restart") != wanted["restart"]:
            wanted["restart"] = applied.get("restart", "")
            notes.append(f"{pool.config.text('FULL_HOSTNAME')} is due a restart, which site.yml will do.")
    if action and not check:
        (control_personal if pool.config.boolean("PERSONAL_POOL") else control_unit)(pool, action)
        files.write(record, json.dumps(wanted).encode(), files.PUBLIC)
    return {"changed": bool(action), "action": action, "notes": notes}


def restart_digest(pool: Installation, code: str) -> str:
    keys = [identity_in(pool.key_dir / name) for name in CERTIFICATES if (pool.key_dir / name).is_file()]
    unit = [] if pool.config.boolean("PERSONAL_POOL") else [Path("/etc/systemd/system", UNIT)]
    knobs = [pool.config.text(knob) for knob in READ_ONLY_AT_START]
    return digest([code, *pool.started_with(), *knobs, *keys], unit)


def reload_digest(pool: Installation) -> str:
    return digest([], [*pool.config_files(), *(pool.key_dir / name for name in (files.REVOKED, *CERTIFICATES))])


def identity_in(path: Path) -> str:
    """What a renewal leaves as it is. Open connections were admitted for that, so a reload is enough."""
    certificate = x509.load_pem_x509_certificate(path.read_bytes())
    key_id = x509.SubjectKeyIdentifier.from_public_key(certificate.public_key()).digest
    return f"{certificate.subject.rfc4514_string()} {key_id.hex()}"


def digest(values: list[str], paths: list[Path]) -> str:
    return hashlib.sha256(repr([values, [path.read_bytes() for path in paths if path.is_file()]]).encode()).hexdigest()


def control_personal(pool: Installation, action: str) -> None:
    if action == "restart":
        pool.stop()
        pool.start()
    elif master := pool.master():
        master.send_signal(signal.SIGHUP)


def control_unit(pool: Installation, action: str) -> None:
    if action == "restart":
        subprocess.run(["systemctl", "daemon-reload"], check=True)
    if subprocess.run(["systemctl", action, UNIT], capture_output=True).returncode:
        command = ["journalctl", "--identifier=condor_master", "--lines=5", "--output=cat"]
        last_words = subprocess.run(command, capture_output=True, text=True).stdout.strip()
        raise PoolError(f"condor_master did not {action}:\n{last_words}", f"For more, run: journalctl -u {UNIT}")
