"""Finds the host that a backup belongs on, and checks that restore.yml may put it there."""

from pathlib import Path
from typing import Any

from pool_daemons.errors import PoolError
from pool_daemons.installer.action import ControllerAction
from pool_daemons.poolctl.backup import archive


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any], path: str, force: bool, hosts: dict[str, Any]) -> dict[str, Any]:
        if not path:
            raise PoolError("no backup is named", "Add -e pool_backup=FILE.")
        file = Path(path).expanduser().absolute()
        fqdn = archive.read_manifest(file).host
        name = next((name for name, host in hosts.items() if host["fqdn"] == fqdn), None)
        if not name:
            fix = "Give its replacement the same name in the inventory, and check that ssh gets in."
            raise PoolError(f"{file} is a backup of {fqdn}, which is not among the hosts that answered", fix)
        surveys = {name: task_vars["hostvars"][name]["__pool_surveyed"]["survey"] for name in hosts}
        if surveys[name]["running"] and not force:
            fix = "To stop them, and set its queue and keys aside, add -e pool_force=true."
            raise PoolError(f"{name}: the daemons are running", fix)
        return {
            "host": name,
            "path": str(file),
            "certificates": [survey["certificate"] for survey in surveys.values()],
            "revoked": "\n".join({survey["revoked"] for survey in surveys.values()}),
        }
