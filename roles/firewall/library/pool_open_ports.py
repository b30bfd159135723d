"""Opens TCP ports to exactly these sources in each running firewall. It only adds and removes its own accept rules."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_firewalls import firewalld, nftables, openings, ufw

ARGUMENTS = {
    "sources": {"type": "list", "elements": "str", "required": True},
    "ports": {"type": "list", "elements": "int", "required": True},
    "extra": {
        "type": "list",
        "elements": "dict",
        "default": [],
        "options": {
            "networks": {"type": "list", "elements": "str", "required": True},
            "port": {"type": "int", "required": True},
            "last": {"type": "int", "default": 0},
        },
    },
}


class Host:
    def __init__(self, module: Any) -> None:
        self.module = module

    def run(self, *command: str) -> str:
        status, output, errors = self.module.run_command(list(command), environ_update={"LC_ALL": "C", "LANGUAGE": "C"})
        if status != 0:
            raise openings.FirewallError(f"`{shlex.join(command)}` failed: {errors.strip()}")
        return str(output)

    def program(self, name: str) -> str:
        return str(self.module.get_bin_path(name) or "")

    def is_active(self, unit: str) -> bool:
        return bool(self.module.run_command(["systemctl", "is-active", "--quiet", unit])[0] == 0)


def plan(host: Host, wanted: set[openings.Opening]) -> tuple[list[list[str]], str]:
    """The commands to run, and the text that the nftables drop-in should have."""
    commands: list[list[str]] = []
    drop_in = ""
    if host.is_active("firewalld"):
        firewall_cmd = host.program("firewall-cmd")
        default_zone = host.run(firewall_cmd, "--get-default-zone").strip()
        listings = (host.run(firewall_cmd, *scope, "--list-all-zones") for scope in ([], ["--permanent"]))
        commands += firewalld.commands(wanted, default_zone, *listings)
    ufw_running = bool(host.program("ufw")) and "Status: active" in host.run("ufw", "status")
    if ufw_running:
        commands += ufw.commands(wanted, host.run("ufw", "show", "added"))
    if host.is_active("nftables"):
        ruleset = nftables.Ruleset(json.loads(host.run("nft", "--json", "list", "ruleset")))
        guards = ruleset.guards(ufw_running)
        script = nftables.live_script(wanted, ruleset, guards)
        commands += [["nft", script]] if script else []
        drop_in = nftables.drop_in(wanted, guards, host.program("nft"))
    return commands, drop_in


def converge(module: Any) -> dict[str, Any]:
    host = Host(module)
    wanted = openings.wanted(module.params["sources"], module.params["ports"])
    commands, drop_in = plan(host, wanted.union(*(openings.to_networks(**entry) for entry in module.params["extra"])))
    path = Path(nftables.DROP_IN)
    present = path.read_text() if path.exists() else ""
    if drop_in != present:
        commands.append(["systemctl", "daemon-reload"])
        if not module.check_mode:
            replace(path, drop_in)
    if not module.check_mode:
        for command in commands:
            host.run(*command)
    diff = [
        {"after_header": str(path), "before": present, "after": drop_in},
        {"prepared": "".join(f"{shlex.join(command)}\n" for command in commands)},
    ]
    return {"changed": bool(commands), "diff": diff}


def replace(path: Path, text: str) -> None:
    if text:
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    else:
        path.unlink()


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    try:
        module.exit_json(**converge(module))
    except (openings.FirewallError, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
