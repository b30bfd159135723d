"""Gives a clone a machine id and SSH host keys of its own."""

from __future__ import annotations

import uuid
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_host import ssh_host_keys


def renew_machine_id(module: AnsibleModule) -> None:
    new_id = f"{uuid.uuid4().hex}\n"
    for path in Path("/etc/machine-id"), Path("/var/lib/dbus/machine-id"):
        if path.exists():
            path.write_text(new_id)
    # The journal is filed under the machine id.
    module.run_command(["systemctl", "restart", "systemd-journald"], check_rc=True)


def renew_ssh_keys(module: AnsibleModule) -> None:
    # Made aside first, so that a failure never leaves sshd with no key.
    drafts = Path(module.tmpdir, "etc/ssh")
    drafts.mkdir(parents=True)
    module.run_command(["ssh-keygen", "-A", "-f", module.tmpdir], check_rc=True)
    fresh = {path.name for path in drafts.iterdir()}
    for name in fresh:
        module.atomic_move(str(drafts / name), f"/etc/ssh/{name}")
        Path("/etc/ssh", name).chmod(0o644 if name.endswith(".pub") else 0o600)
    for old in Path("/etc/ssh").glob("ssh_host_*_key*"):
        if old.name not in fresh:
            old.unlink()
    for unit in "ssh", "sshd":  # its name depends on the distribution
        module.run_command(["systemctl", "try-reload-or-restart", unit])


RENEWALS = {"machine_id": renew_machine_id, "ssh_keys": renew_ssh_keys}


def main() -> None:
    module = AnsibleModule(
        {"renew": {"type": "list", "elements": "str", "choices": list(RENEWALS), "required": True}},
        supports_check_mode=True,
    )
    if not module.check_mode:
        for what in module.params["renew"]:
            RENEWALS[what](module)
    module.exit_json(changed=bool(module.params["renew"]), ssh_keys=ssh_host_keys())


if __name__ == "__main__":
    main()
