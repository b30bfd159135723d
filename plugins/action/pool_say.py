"""Prints text as it is, which `debug` would quote."""

from typing import Any

from pool_daemons.installer.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any], text: str) -> dict[str, Any]:
        self._display.display(f"\n{text}\n")
        return {}
