"""Checks of each setting by itself: its name, the macros that it uses, and whether its value can be read."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import islice

from pool_daemons import classad
from pool_daemons.config import Config, knobs
from pool_daemons.config.macros import Reference, template
from pool_daemons.config.statements import Statement
from pool_daemons.errors import PoolError
from pool_daemons.lint import names, repairs, upstream
from pool_daemons.lint.audit import Audit
from pool_daemons.lint.rule import NOTE
from pool_daemons.lint.spelling import meant
from pool_daemons.lint.values import BRACKETS, comment_in, slips
from pool_daemons.lint.vocabulary import Vocabulary

MAX_SUGGESTIONS = 200  # each searches every name
MAX_NAMES_COMPARED = 2000
OLD_LIST = re.compile(r"(\w+\.)?host(allow|deny)_\w+")
UNIT = re.compile(r"(?<![\w.])\d+(\.\d+)?\s*[KMGT]i?B?\b", re.IGNORECASE)
FREE_TEXT = ("_args", "_arguments", "_reason", "_name", "_env", "_environment", "_regexp")
UPSTREAM_EXPRESSIONS = re.compile(
    r"daemon_shutdown(_fast)?|submit_requirement_(?!names$)\w+|defrag_(requirements|rank)"
)


class LineChecks:
    def __init__(self, config: Config, audit: Audit, words: Vocabulary) -> None:
        self.config = config
        self.audit = audit
        self.words = words
        self.suggestions_left = MAX_SUGGESTIONS
        self.published = self._published()
        self.times_set = Counter(statement.name.lower() for statement, _ in audit.assignments)
        self._complete: dict[str, bool] = {}

    def _published(self) -> set[str]:
        """The knobs that lists such as STARTD_ATTRS put in ads."""
        lists = [setting.text for key, setting in self.config.assigned.items() if key.endswith(("_attrs", "_exprs"))]
        return set(re.findall(r"(?<![\w(])\w+", " ".join(lists).lower()))

    def run(self) -> None:
        for statement, _ in self.audit.assignments:
            key = statement.name.lower()
            if (winner := self.config.assigned.get(key)) is None:
                continue  # its name is no name, and the parser has said so
            try:
                self._name(statement, key)
                self._comment(statement, key)
                self._references(statement, key)
                if (winner.path, winner.line) == (statement.lines.path, statement.line):
                    self._value(statement, key)
            except PoolError as error:
                self.audit.add("C17", statement.error(error.cause, error.fix))

    def _suggest(self, find: Callable[[str], str], name: str) -> str:
        self.suggestions_left -= 1
        return find(name) if self.suggestions_left >= 0 else ""

    def _name(self, statement: Statement, key: str) -> None:
        audit, name = self.audit, statement.name
        if OLD_LIST.fullmatch(key) and names.is_upstream(key.replace("host", "", 1)):
            return self._old_list(statement, key)
        is_used = key in self.words.mentioned or names.FOR_SOME_SLOTS.sub("", names.bare(key)) in self.words.mentioned
        if names.is_upstream(key) if audit.is_upstream else names.is_ours(key):
            return None
        if advice := upstream.retirement(names.bare(key), upstream.RETIRED_KNOBS):
            if not is_used:
                rule = "C14" if "gsi_" in key or key == "gridmap" else "C19"
                audit.add(rule, statement.error(f"{name} was retired, and has no effect", advice))
        elif is_used:
            pass
        elif names.is_upstream(key) or knobs.named(names.bare(key)):
            knob = knobs.matching(names.bare(key))
            if not audit.is_upstream:
                fix = knob.summary if knob else "It is one of HTCondor's that is not implemented."
                audit.add("C20", statement.error(f"{name} has no effect in this pool", fix))
            elif knob and knob.kind != "macro":
                audit.add("C20", statement.error(f"{name} has no effect in HTCondor", "Remove the line."))
        elif intended := self._suggest(names.intended_knob, name):
            audit.add(
                "C01", statement.error(f"there is no knob {name}, and nothing uses it", f"Did you mean {intended}?")
            )
        return None

    def _old_list(self, statement: Statement, key: str) -> None:
        new = re.sub("host", "", statement.name, count=1, flags=re.IGNORECASE)
        if self.audit.is_upstream:
            error = statement.error(f"{statement.name} was retired, so this line has no effect", f"Rename it to {new}.")
        else:
            error = statement.error(f"{statement.name} is an old name, which HTCondor ignores", f"Rename it to {new}.")
        finding = self.audit.add("C02", error, severity="" if self.audit.is_upstream else NOTE)
        # Renaming must not replace another list, lose a reference, or bring an open door to life.
        is_taken = new.lower() in self.words.defined or new.lower() in self.config.assigned
        is_alone = self.times_set[key] == 1 and not is_taken
        is_open = "*" in statement.value.replace(",", " ").split() and "allow_read" not in key and "deny" not in key
        if is_alone and key not in self.words.mentioned and key not in statement.value.lower() and not is_open:
            document = self.audit.documents[statement.lines.path]
            finding.edit = repairs.rename(document, statement.line, statement.name, new)

    def _comment(self, statement: Statement, key: str) -> None:
        if statement.operator == "@=" or not (comment := comment_in(statement.value)):
            return
        cause = f"a comment cannot follow a value, so {comment[:60]!r} is part of {statement.name}"
        finding = self.audit.add("C15", statement.error(cause, "Move it to a line of its own."), comment)
        if (names.is_ours(key) or names.is_upstream(key)) and not key.endswith(FREE_TEXT):
            finding.edit = repairs.lift_comment(self.audit.documents[statement.lines.path], statement.line)

    def _is_defined(self, key: str) -> bool:
        if key in self.words.defined or key in self.config.assigned or names.is_upstream(key):
            return True
        return not self.audit.is_upstream and (names.is_ours(key) or knobs.named(key) is not None)

    def _references(self, statement: Statement, key: str) -> None:
        # In these, $(NAME) is filled in later, from a job or a route.
        if statement.operator == "@=" or key.startswith(("job_transform_", "job_router_")):
            return
        for part in template(statement.value).parts if "$(" in statement.value else ():
            if not isinstance(part, Reference) or part.default or part.computed_name or self._is_defined(part.key):
                continue
            if part.key == key or part.key.startswith("my.") or part.key in self.words.consulted:
                continue
            name, word = part.key.upper(), f"$({part.key}"
            fix = "Define it, or write its value here."
            if (knob := knobs.named(part.key)) and knob.kind == "macro":
                fix = "HTCondor defines it only after use FEATURE : UWCS_Desktop_Policy_Values; add that line above."
            elif not self.audit.is_whole:  # a file that was not read may define it
                continue
            elif intended := self._suggest(self._intended_macro, name):
                fix = f"Did you mean $({intended})?"
            self.audit.add("C05", statement.error(f"nothing defines $({name}), so it is empty here", fix), word)

    def _intended_macro(self, name: str) -> str:
        return meant(
            name, [each.name for each in islice(self.config.assigned.values(), MAX_NAMES_COMPARED)]
        ) or names.intended_knob(name)

    def _is_complete(self, key: str) -> bool:
        """Whether every macro that a value needs is at hand. If not, its expansion here says nothing."""
        if key not in self._complete:
            self._complete[key] = True  # a circle is reported when it is expanded
            text = self.config.raw(key) or ""
            needed = [part for part in template(text).parts if not isinstance(part, str)] if "$" in text else []
            self._complete[key] = all(
                isinstance(part, Reference)
                and not part.computed_name
                and (self._is_complete(part.key) if self.config.raw(part.key) else part.default is not None)
                for part in needed
            )
        return self._complete[key]

    def _value(self, statement: Statement, key: str) -> None:
        knob = knobs.matching(names.bare(key)) if names.is_ours(key) else None
        kind = knob.kind if knob else ""
        if key in self.published or UPSTREAM_EXPRESSIONS.fullmatch(names.bare(key)):
            kind = "expression" if kind in ("", "macro", "expression") else ""
        if kind not in ("expression", "integer", "number", "size", "boolean"):
            if "$(" in statement.value and statement.operator != "@=" and (knob or names.is_upstream(key)):
                self.config.get(key)  # meets a circle
            return
        text = self.config.get(key)
        if not text or not self._is_complete(key):
            return
        if kind == "expression":
            self._expression(statement, text)
        elif not self.audit.is_upstream or len(text.split()) == 1 or "#" in text:  # it evaluates many against an ad
            try:
                getattr(self.config, kind)(statement.name)
            except PoolError as error:
                rule, fix = ("C12", "Write a plain number.") if UNIT.fullmatch(text) else ("C21", error.fix)
                self.audit.add(rule, statement.error(error.cause, fix), statement.value[:20])

    def _expression(self, statement: Statement, text: str) -> None:
        try:
            value = classad.parse(text, old=True)
        except classad.ParseError as error:
            cause = f"{statement.name} is not an expression: {error.cause}"
            has_unit = any(unit.end() > error.column - 1 > unit.start() for unit in UNIT.finditer(text))
            self.audit.add("C12" if has_unit else "C06", statement.error(cause, error.fix))
            return
        for topic, word, cause, fix in slips(value):
            finding = self.audit.add("C22", statement.error(cause, fix), word)
            if topic == BRACKETS:
                finding.edit = repairs.bracket_comparison(self.audit.documents[statement.lines.path], statement.line)
