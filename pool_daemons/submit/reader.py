"""From the text of a submit file to its queue statements, defining its macros on the way."""

from __future__ import annotations

from pool_daemons.config.lines import Lines, Remark
from pool_daemons.config.statements import statements
from pool_daemons.errors import PoolError, SourceError, did_you_mean
from pool_daemons.submit.commands import COMMANDS
from pool_daemons.submit.queue import FORMS, Queue, read_queue

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from pool_daemons.config.statements import Statement
    from pool_daemons.submit.macros import Definition, SubmitMacros

COMMAND_LINE = "the command line"


class Reader:
    def __init__(self, macros: SubmitMacros, warn: Callable[[SourceError], None], appended: Sequence[str]) -> None:
        self.macros = macros
        self.warn = warn
        self.appended = appended
        self._last_line = 1
        self._replaced: dict[str, tuple[Definition | None, Definition]] = {}

    def assign(self, texts: Sequence[str]) -> None:
        """Take in lines that come from outside the file."""
        for statement in statements(Lines("\n".join(texts), COMMAND_LINE), self.macros):
            self._take(statement)

    def queues(self, lines: Lines, outside_queue: str | None) -> Iterator[Queue]:
        """Each queue statement in turn. Until the next is asked for, the macros are as they stand at that one."""
        found, inside_if = False, None
        try:
            for statement in statements(lines, self.macros, ("queue",)):
                self._last_line = statement.line if statement.lines is lines else lines.number
                if statement.keyword != "queue":
                    try:
                        self._take(statement)
                    except SourceError as error:
                        self.macros.reading.fail(error)
                    continue
                if outside_queue is not None:
                    raise statement.error("the file has a queue statement, and -queue gives another", "Drop one.")
                if statement.lines.open_ifs:  # HTCondor forgets them here, so only a file with no endif works there
                    inside_if = statement
                    statement.lines.open_ifs.clear()
                found = True
                yield self._queue(statement.value, statement.lines)
        except SourceError as error:
            if inside_if and error.cause.endswith("has no matching if"):
                fix = "Set a macro in each branch, and write queue $(NAME) after the endif."
                raise inside_if.error("a queue statement cannot stand between if and endif", fix) from None
            raise
        if outside_queue is not None:
            lines = Lines(f"queue {outside_queue}", COMMAND_LINE)
            yield self._queue((lines.logical() or "").removeprefix("queue"), lines)
        elif not found:
            yield self._queue("", lines)
            cause = "the file has no queue statement, so it makes one job"
            self.warn(Remark("no queue", SourceError(lines.path, self._last_line, cause, "End it with queue.")))

    def _queue(self, text: str, lines: Lines) -> Queue:
        if self.appended:
            self._append()
        path, line = lines.path, lines.number
        try:
            return read_queue(
                self.macros.expand(text), lines, self.macros, lambda said: self.warn(SourceError(path, line, said))
            )
        except PoolError as error:
            self.macros.reading.fail(Remark("queue", lines.placed(error)))
            return Queue(path, line)

    def _append(self) -> None:
        """Apply the appended lines, first undoing what is left of their last turn: `X = $(X) more` must not pile up."""
        defined = self.macros.defined
        for key, (earlier, appended) in self._replaced.items():
            if defined[key] is appended:
                del defined[key]
                if earlier:
                    defined[key] = earlier
                else:
                    self.macros.command_keys.pop(key, None)
                    self.macros.recent.pop(key, None)
        from_file = self.macros.take_recent()
        self.assign(self.appended)
        self._replaced = {key: (earlier, defined[key]) for key, earlier in self.macros.recent.items()}
        self.macros.recent = from_file | self.macros.recent

    def _take(self, statement: Statement) -> None:
        if statement.keyword == "warning":
            self.warn(statement.error(statement.value))
            return
        if statement.keyword or statement.operator == ":":
            raise not_understood(statement)
        name, value = statement.name, statement.value
        if name.startswith(("+", "-")):
            name, value = "MY." + name[1:], value if name[0] == "+" else ""
        if name.lower() == "queue":
            raise statement.error("queue takes no equals sign", FORMS)
        if not (name.isascii() and ("_" + name.replace(".", "_")).isidentifier()) or not name:
            fix = did_you_mean(name.replace(" ", "_"), list(COMMANDS)) or "Use letters, digits and _ only."
            if "\xa0" in name:
                fix = "Replace the no-break spaces with plain ones; `poolctl lint --fix` does."
            raise statement.error(f"{statement.name!r} cannot be the name of a command or macro", fix)
        try:
            self.macros.define(name, value, statement.lines.path, statement.line)
        except PoolError as error:
            raise statement.error(error.cause, error.fix) from None


def not_understood(statement: Statement) -> SourceError:
    text = statement.value if statement.keyword else f"{statement.name}: {statement.value}"
    first = (text.replace(":", " ").split() or [""])[0]
    if first.lower() == "use":
        fix = "Put the lines in a file, and include that."
        return Remark("template", statement.error("submit templates are not implemented", fix))
    if text.startswith(("//", ";", "--", "/*")):
        fix = "A comment starts with #."
    elif first.lower() in COMMANDS:
        fix = f"Write {first} = VALUE."
    else:
        fix = did_you_mean(first, ["queue"]) or "Write NAME = VALUE. To continue the line above, end that one with \\."
    return statement.error(f"cannot understand {text[:200]!r}", fix)
