"""What our action plugins share."""

from collections.abc import Callable
from typing import Any

from ansible.plugins.action import ActionBase

from pool_daemons.errors import PoolError


class ControllerAction(ActionBase):  # type: ignore[misc]
    """A task that runs on the controller alone, and shows a PoolError as a plain failure."""

    _requires_connection = False
    act: Callable[..., dict[str, Any]]  # takes the task's variables, and its arguments by name

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return {"changed": False} | self.act(task_vars or {}, **self._task.args)
        except PoolError as error:
            return {"failed": True, "msg": str(error)}
