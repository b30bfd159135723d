"""Running the nodes' PRE, POST and HOLD scripts."""

from __future__ import annotations

import os
import signal
import time

from pool_daemons.descriptors import memory_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen

    from pool_daemons.dagman.core import Workflow
    from pool_daemons.dagman.state import StartScript

NOT_STARTED = 127  # as a shell reports it


class Scripts:
    """What a script prints goes to the runner's own output and error, unless DEBUG asks for it."""

    def __init__(self, flow: Workflow, directory: str) -> None:
        self.flow = flow
        self.directory = directory
        self.running: dict[Popen[bytes], tuple[StartScript, int | None]] = {}

    def start(self, order: StartScript) -> None:
        from subprocess import DEVNULL, Popen  # slow to import, and most DAGs have no script

        node = order.run.node
        script, directory = node.scripts[order.kind], os.path.join(self.directory, node.directory)
        capture, streams = None, script.debug[1] if script.debug else ""
        try:
            capture = memory_file("script output") if streams else None
            process = Popen(
                [os.path.join(directory, script.program), *order.arguments],
                cwd=directory,
                stdin=DEVNULL,
                stdout=None if streams == "STDERR" else capture,
                stderr=None if streams == "STDOUT" else capture,
                process_group=0,
            )
        except OSError as error:
            cause = f"cannot run the {order.kind} script {script.program} of node {node.name}: {error.strerror}"
            fix = "It must be executable, and start with a #! line that has no Windows ending."
            self.flow.notes.append(f"ERROR: {script.source.error(cause, fix)}")
            self._ended(order, capture, NOT_STARTED)
        else:
            self.running[process] = order, capture

    def reap(self) -> None:
        for process in [process for process in self.running if process.poll() is not None]:
            self._ended(*self.running.pop(process), process.returncode)

    def kill(self) -> None:
        for process in self.running:  # none has been reaped, so its number is still its own
            os.kill(process.pid, signal.SIGKILL)
            try:  # noqa: SIM105 (contextlib is slow to import)
                os.killpg(process.pid, signal.SIGKILL)
            except (ProcessLookupError, PermissionError):
                pass

    def _ended(self, order: StartScript, capture: int | None, code: int) -> None:
        if capture is not None:
            self._keep_output(order, capture, code)
        self.flow.script_ended(order.run, order.kind, code)

    def _keep_output(self, order: StartScript, capture: int, code: int) -> None:
        from shutil import copyfileobj

        node = order.run.node
        script = node.scripts[order.kind]
        path = os.path.join(self.directory, node.directory, script.debug[0] if script.debug else "")
        command = " ".join([script.program, *order.arguments])
        banner = f"*** Node={node.name} Type={order.kind} Status={code} Completion={int(time.time())} Cmd='{command}'\n"
        try:
            with open(capture, "rb") as output, open(path, "ab") as file:
                file.write(banner.encode(errors="surrogateescape"))
                output.seek(0)
                copyfileobj(output, file)
        except OSError as error:
            self.flow.notes.append(f"Warning: cannot write {path}: {error.strerror}")
