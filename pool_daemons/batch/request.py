"""What a script and its command line ask for, in terms that PBS and Slurm share."""

from __future__ import annotations


class Unhonoured(Exception):
    """The job can run without this wish. The user is told why it is not met."""


class Request:
    """Zero and empty mean that nothing was said. Sizes are in MiB."""

    def __init__(self) -> None:
        self.name = ""
        self.interpreter = ""
        self.arguments: list[str] = []
        self.directory = ""

        self.nodes = self.tasks = self.tasks_per_node = self.cpus_per_task = self.cpus_per_node = 0
        self.memory: tuple[str, int] = ("", 0)  # for each "node", "cpu", "task" or "gpu", or for the "job"
        self.virtual_memory: tuple[str, int] = ("", 0)
        self.gpus: tuple[str, int] = ("", 0)
        self.cpus_per_gpu = 0
        self.disk = 0
        self.seconds = 0
        self.hosts: list[str] = []
        self.avoided_hosts: list[str] = []
        self.licences: list[str] = []

        self.array: list[range] = []
        self.array_separator = "-"  # before the index in a PBS output's name
        self.throttle = 0
        self.conditions: list[str] = []  # as in JobDependencies, or "singleton"
        self.needs_all = True
        self.start_time = 0
        self.is_held = False
        self.may_rerun = True
        self.priority = 0

        self.input = self.output = self.error = ""
        self.joined = ""  # the stream that gets both: "output" or "error"
        self.appends = False
        self.exports_all: bool | None = None
        self.exported: dict[str, str | None] = {}  # None takes the caller's value
        self.mail_events: set[str] = set()  # of "begin", "end" and "fail"
        self.mail_to = ""
        self.queue = self.account = ""

        self.transfers: list[str] | None = None
        self.submit_lines: list[str] = []
        self.is_dry_run = self.is_quiet = False


class Shape:
    """The request as equal nodes."""

    def __init__(self, request: Request, default_memory_per_cpu: int) -> None:
        spread = divided(request.tasks, request.tasks_per_node) if request.tasks_per_node else 0
        self.nodes = request.nodes or spread or 1
        self.tasks = request.tasks or self.nodes * (request.tasks_per_node or 1)
        self.nodes = min(self.nodes, self.tasks)
        self.tasks_per_node = divided(self.tasks, self.nodes)
        self.gpus = self._on_each_node(*request.gpus, {"task": self.tasks_per_node})
        self.cpus = max(
            request.cpus_per_node, self.tasks_per_node * (request.cpus_per_task or 1), self.gpus * request.cpus_per_gpu
        )
        self.cpus_per_task = request.cpus_per_task or self.cpus // self.tasks_per_node
        counts = {"task": self.tasks_per_node, "cpu": self.cpus, "gpu": self.gpus}
        asked = self._on_each_node(*request.memory, counts) or self._on_each_node(*request.virtual_memory, counts)
        self.memory = asked or self.cpus * default_memory_per_cpu

    def _on_each_node(self, scope: str, amount: int, counts: dict[str, int]) -> int:
        return divided(amount, self.nodes) if scope == "job" else amount * counts.get(scope, 1)


def divided(amount: int, parts: int) -> int:
    return -(-amount // parts)
