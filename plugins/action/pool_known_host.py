"""Puts this host's new SSH keys, read over the connection that was trusted, in the controller's known_hosts."""

import shlex
from typing import Any

from pool_daemons.installer import known_hosts
from pool_daemons.installer.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, task_vars: dict[str, Any], keys: list[str]) -> dict[str, Any]:
        if self._connection.transport != "ssh":
            return {}
        option = self._connection.get_option
        arguments = shlex.split(
            " ".join(option(name) or "" for name in ("ssh_args", "ssh_common_args", "ssh_extra_args"))
        )
        if option("port"):
            arguments += ["-p", str(option("port"))]
        return {"changed": known_hosts.replace_keys([*arguments, "--", option("host")], keys)}
