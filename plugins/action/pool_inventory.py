"""Lints the inventory or, given each host's rendered configuration, that. Only errors stop the run."""

from typing import Any

from pool_daemons.errors import PoolError
from pool_daemons.installer import inventory
from pool_daemons.installer.action import ControllerAction
from pool_daemons.installer.lint import Linter
from pool_daemons.installer.places import Places
from pool_daemons.installer.plan import PURPOSES_THAT_INSTALL
from pool_daemons.lint.rule import ERROR, WARNING
from pool_daemons.lint.silence import drop_silenced


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any], purpose: str, rendered: dict[str, str] | None = None) -> dict[str, Any]:
        groups, hostvars = task_vars["groups"], task_vars["hostvars"]
        if purpose not in PURPOSES_THAT_INSTALL:  # a dead host may share its address with the one that replaces it
            inventory.read(groups, hostvars)
            return {}
        linter = Linter(Places(task_vars.get("ansible_inventory_sources", [])), groups, hostvars)
        findings = drop_silenced(linter.inventory() if rendered is None else linter.configuration(rendered))
        for finding in findings:
            if finding.severity == WARNING:
                self._display.warning(f"{finding.place}: {finding.rule}: {finding.message}")
        if errors := [str(finding) for finding in findings if finding.severity == ERROR]:
            raise PoolError("\n".join(errors))
        return {}
