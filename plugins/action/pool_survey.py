"""Runs the module of the same name, and adds how far the host's clock may be from the controller's."""

import time
from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        asked = time.time()
        result: dict[str, Any] = self._execute_module(task_vars=task_vars)
        if survey := result.get("survey"):
            survey["clock_offset"] = [survey["time"] - time.time(), survey["time"] - asked]
        self._remove_tmp_path(self._connection._shell.tmpdir)
        return result
