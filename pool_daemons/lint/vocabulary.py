"""The names that some files define and mention, whichever way their conditions fall on this host."""

import re

from pool_daemons.config.lines import Lines
from pool_daemons.config.statements import split_assignment

WORD = re.compile(r"\w+")
DIRECTIVES = ("if", "elif", "include", "use", "queue")


class Vocabulary:
    def __init__(self) -> None:
        self.defined: set[str] = set()
        self.mentioned: set[str] = set()  # by another line than its own
        self.consulted: set[str] = set()  # while the file is being read, so that an earlier value may count
        self._texts: set[str] = set()

    def add(self, text: str) -> None:
        if text in self._texts or "\0" in text:
            return
        self._texts.add(text)
        lines = Lines(text.lower(), "")
        while (line := lines.logical()) is not None:
            name, operator, value = split_assignment(line)
            words = WORD.findall(line)
            if words and words[0] in DIRECTIVES:
                self.consulted.update(words)
            if operator in ("=", "@=", ":") and "$" not in name and " " not in name:
                self.defined.add(name)
                words = [word for word in WORD.findall(value) if word != name]
            self.mentioned.update(words)
