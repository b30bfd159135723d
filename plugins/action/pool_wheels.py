"""Bundles the wheels for each kind of host that lacks the release. The bundles last as long as the run."""

from pathlib import Path
from typing import Any

from ansible import constants

from pool_daemons.installer.action import ControllerAction
from pool_daemons.installer.release import Release, Target


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any], source: str, hosts: list[dict[str, Any]]) -> dict[str, Any]:
        release = Release(source)
        targets = {host["name"]: Target(**host["target"]) for host in hosts}
        directory = Path(constants.DEFAULT_LOCAL_TMP)
        bundles = {target: str(release.write_bundle(target, directory)) for target in set(targets.values())}
        return {"bundles": {name: bundles[target] for name, target in targets.items()}}
