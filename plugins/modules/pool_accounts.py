"""Makes, or deletes, a list of accounts, each with a group of its own and no password."""

from __future__ import annotations

import grp
import pwd
from collections.abc import Callable, Iterator
from typing import Any

from ansible.module_utils.basic import AnsibleModule

NO_LOGIN = ["--system", "--no-create-home", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin"]
USERADD_OPTIONS = {
    "daemon": ["--system", "--create-home", "--home-dir", "/home/condor", "--shell", "/bin/bash"],
    "user": ["--create-home", "--shell", "/bin/bash"],
    "verify": NO_LOGIN,
    "web": NO_LOGIN,
    "job": NO_LOGIN,
}


def exists(look_up: Callable[[str], object], name: str) -> bool:
    try:
        look_up(name)
    except KeyError:
        return False
    return True


def to_create(account: dict[str, Any]) -> Iterator[list[str]]:
    name, uid, gid = account["name"], str(account["uid"]), str(account["gid"])
    if not exists(pwd.getpwnam, name):
        if not exists(grp.getgrnam, name):
            yield ["groupadd", "--gid", gid, name]
        yield ["useradd", "--uid", uid, "--gid", gid, *USERADD_OPTIONS[account["kind"]], name]


def to_delete(account: dict[str, Any]) -> Iterator[list[str]]:
    if exists(pwd.getpwnam, account["name"]):
        yield ["userdel", account["name"]]
    if exists(grp.getgrnam, account["name"]):  # userdel may have taken the group with it
        yield ["groupdel", account["name"]]


def main() -> None:
    module = AnsibleModule(
        {
            "accounts": {"type": "list", "elements": "dict", "required": True},
            "state": {"choices": ["present", "absent"], "default": "present"},
        },
        supports_check_mode=True,
    )
    commands_for = to_create if module.params["state"] == "present" else to_delete
    done = []
    for account in module.params["accounts"]:
        for program, *arguments in commands_for(account):
            if not module.check_mode:
                module.run_command([module.get_bin_path(program, required=True), *arguments], check_rc=True)
            done.append(" ".join([program, *arguments]))
    module.exit_json(changed=bool(done), diff={"prepared": "\n".join(done)})


if __name__ == "__main__":
    main()
