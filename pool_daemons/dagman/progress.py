"""Showing a DAG's progress: on its job, in its log, and in the files that it asks for."""

from __future__ import annotations

import os
import time

from pool_daemons.config.lines import read_text
from pool_daemons.dagman import reports
from pool_daemons.dagman.files import replace_file
from pool_daemons.dagman.outline import SHAPE, STATES, Outline
from pool_daemons.errors import PassingError, PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from pool_daemons.dag import Dag
    from pool_daemons.dag.graph import Picture
    from pool_daemons.dagman.core import Workflow
    from pool_daemons.dagman.schedd import Schedd

TIME_SHARE = 20  # rewriting a large DAG's files takes at most one part in this many


class Progress:
    def __init__(self, flow: Workflow, dag: Dag, files: list[str], schedd: Schedd) -> None:
        self.flow = flow
        self.dag = dag
        self.files = files
        self.schedd = schedd
        self.shown: dict[str, object] = {}  # for each place, what the progress was when it was last updated
        self.due: dict[str, float] = {}
        self.picture_number = 0
        self.outline: Outline | None = None
        self.is_shape_shown = False

    def show(self) -> None:
        """Update whatever is out of date and due; once the DAG is over, everything is due."""
        attributes, dag = reports.job_attributes(self.flow), self.dag
        changes: dict[str, int | str] = {**attributes} if self._wants("job", attributes) else {}
        if self._wants("graph", attributes):
            changes |= self._graph()
        if changes:
            self._publish(changes)
        if self._wants("log", list(self.flow.counts)):
            self.flow.notes += reports.progress(self.flow)
        if dag.status_file and self._wants("status", (attributes, self.flow.exit_code)):
            lines = reports.status_lines(self.flow, self.files, int(time.time()))
            self._write("status", dag.locate(dag.status_file), lines, dag.status_seconds)
        if dag.picture and self._wants("picture", dag.picture.update and list(self.flow.counts)):
            self._draw(dag.picture)

    def _wants(self, place: str, progress: object) -> bool:
        early = self.flow.exit_code is None and time.monotonic() < self.due.get(place, 0)
        if early or self.shown.get(place) == progress:
            return False
        self.shown[place] = progress
        return True

    def _publish(self, changes: dict[str, int | str]) -> None:
        try:
            self.schedd.publish(changes)
            self.is_shape_shown |= SHAPE in changes
        except PassingError:
            raise
        except PoolError as error:
            if self._wants("refusal", error.cause):
                self.flow.notes.append(f"Warning: condor_q cannot show this DAG's progress: {error}")

    def _graph(self) -> dict[str, str]:
        if self.outline is None:  # made only now, so that the first nodes do not wait for it
            self.outline = Outline(self.dag)
        attributes = {} if self.is_shape_shown else {SHAPE: self.outline.shape}
        began = time.monotonic()
        attributes[STATES] = self.outline.states(self.flow)
        self.due["graph"] = began + (time.monotonic() - began) * TIME_SHARE
        return attributes

    def _draw(self, picture: Picture) -> None:
        path = self.dag.locate(picture.file)
        if not picture.overwrite:
            while os.path.exists(f"{path}.{self.picture_number}"):
                self.picture_number += 1
            path += f".{self.picture_number}"
        try:
            header = read_text(self.dag.locate(picture.header)) if picture.header else ""
        except OSError as error:
            header = ""
            self.flow.notes.append(f"Warning: cannot read {picture.header}: {error.strerror}")
        self._write("picture", path, reports.dot_lines(self.flow, self.dag, header), 0)

    def _write(self, place: str, path: str, lines: Iterable[str], interval: float) -> None:
        began = time.monotonic()
        try:
            replace_file(path, lines)
        except OSError as error:
            self.flow.notes.append(f"Warning: cannot write {path}: {error.strerror}")
        self.due[place] = began + max(interval, (time.monotonic() - began) * TIME_SHARE)
