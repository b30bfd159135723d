"""Checks every host's survey against the inventory, and decides what the roles will do."""

import sysconfig
from pathlib import Path
from typing import Any

from pool_daemons.errors import PoolError
from pool_daemons.installer import inventory
from pool_daemons.installer.action import ControllerAction
from pool_daemons.installer.plan import Planner
from pool_daemons.installer.problems import refuse
from pool_daemons.installer.release import Release


class ActionModule(ControllerAction):
    def act(
        self, task_vars: dict[str, Any], purpose: str, selected: list[str], manager_result: dict[str, Any]
    ) -> dict[str, Any]:
        hostvars = task_vars["hostvars"]
        hosts = inventory.read(task_vars["groups"], hostvars)
        manager = inventory.manager_of(hosts)
        results = {manager.name: manager_result}
        results |= {host.name: hostvars[host.name]["__pool_surveyed"] for host in hosts if host.name in selected}
        refuse(
            (name, PoolError(f"it could not be examined: {result.get('msg')}"))
            for name, result in results.items()
            if "survey" not in result and not result.get("unreachable")
        )
        surveys = {name: result["survey"] for name, result in results.items() if "survey" in result}
        release = Release(manager.settings["pool_source"])
        plan = Planner(purpose, hosts, surveys, selected, release.id).plan()
        for note in plan.pop("notes"):
            self._display.warning(note)
        controller_prefix = str(Path(sysconfig.get_path("scripts")).parent)
        return plan | {"release": release.id, "commands": list(release.scripts), "controller_prefix": controller_prefix}
