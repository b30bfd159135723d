"""Prints the verification table, and fails if any host did."""

from typing import Any

from pool_daemons.installer import report
from pool_daemons.installer.action import ControllerAction


class ActionModule(ControllerAction):
    def act(
        self, task_vars: dict[str, Any], hosts: list[dict[str, Any]], jobs: dict[str, Any], unreachable: list[str]
    ) -> dict[str, Any]:
        checks, services = (
            {name: task_vars["hostvars"][name].get(result) for name in task_vars["ansible_play_batch"]}
            for result in ("__pool_checked", "__pool_offered")
        )
        table, failures = report.summarise(hosts, checks, services, jobs, unreachable)
        self._display.display(f"\n{table}\n")
        return {"failed": True, "msg": "\n".join(failures)} if failures else {}
