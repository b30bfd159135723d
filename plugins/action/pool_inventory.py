"""Checks the inventory's groups and variables."""

from typing import Any

from pool_daemons.installer import inventory
from pool_daemons.installer.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        return {"hosts": [host.name for host in inventory.read(task_vars["groups"], task_vars["hostvars"])]}
