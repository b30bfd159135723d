"""The job being worked out, as the rules see it.

A rule is a function from a `Job` to some of its attributes. For the first job of a queue statement every
rule runs, and those that read a macro which changes from job to job, or another such rule, are noted.
For the other jobs only those run.
"""

from __future__ import annotations

from pool_daemons.classad import ParseError, evaluate, parse
from pool_daemons.classad.values import MAX_INT, MIN_INT
from pool_daemons.config.lines import BLANKS
from pool_daemons.errors import PoolError, SourceError
from pool_daemons.submit.commands import BY_SPELLING, COMMANDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.classad import Stored
    from pool_daemons.submit.clusters import Submission
    from pool_daemons.submit.queue import Queue

    Attributes = dict[str, Stored]
    Rule = Callable[["Job"], Attributes]

KIB, MIB = 1 << 10, 1 << 20
UNITS = {"K": KIB, "M": MIB, "G": 1 << 30, "T": 1 << 40}


class Job:
    def __init__(self, submission: Submission, queue: Queue) -> None:
        self.submission = submission
        self.macros = submission.macros
        self.config = submission.config
        self.files = submission.files
        self.queue = queue
        self.keys = [*self.macros.command_keys, *(name.lower() for name in queue.variables)]
        self.started = False  # true once the first job is done
        self.results: dict[Rule, Attributes] = {}
        self.varying: list[Rule] = []  # each after the rules that it reads
        # For a rule that varies only through other rules: what they gave when it last ran.
        self._premises: dict[Rule, dict[Rule, Attributes]] = {}
        self._rules_read: dict[Rule, Attributes] = {}
        self._varying_macro_read = False
        self._spelled = self._spellings_in_use()
        self._sources: dict[str, str | Callable[..., str]] = {}

    def _spellings_in_use(self) -> dict[str, str]:
        """The key of the macro that holds each command which is set."""
        defined, spelled = self.macros.defined, {}
        for command in {BY_SPELLING[key] for key in self.keys if key in BY_SPELLING}:
            for key in map(str.lower, reversed(command.spellings)):
                if key in self.macros.positions or (key in defined and defined[key].text):
                    spelled[command.name] = key
        return spelled

    def of(self, rule: Rule) -> Attributes:
        """What a rule gives for this job."""
        result = self.results.get(rule)
        if result is None:
            result = self._run(rule)
            if rule not in self._premises or any(premise in self.varying for premise in self._premises[rule]):
                self.varying.append(rule)
        self._rules_read[rule] = result
        return result

    def redo(self, rule: Rule) -> Attributes:
        """What a varying rule gives for the next job, once those before it have been redone."""
        premises = self._premises.get(rule)
        if premises is None:
            result = self.results[rule] = rule(self)
            return result
        return self.results[rule] if premises.items() <= self.results.items() else self._run(rule)

    def _run(self, rule: Rule) -> Attributes:
        outer = self._rules_read, self._varying_macro_read
        self._rules_read, self._varying_macro_read = {}, False
        result = self.results[rule] = rule(self)
        self._premises[rule] = self._rules_read
        if self._varying_macro_read:
            del self._premises[rule]
        self._rules_read, self._varying_macro_read = outer
        return result

    def text(self, name: str) -> str:
        """The expanded value of a command, under any of its spellings, or of a macro; empty if it is not set."""
        source = self._sources.get(name)
        try:
            if source is None:
                if name in COMMANDS and name not in self._spelled:
                    return ""
                source = self.macros.compiled(self._spelled.get(name, name))
                source = self._sources[name] = source.strip(BLANKS) if isinstance(source, str) else source
            if isinstance(source, str):
                return source
            self._varying_macro_read = True
            return source(*self.macros.counters).strip(BLANKS)
        except PoolError as error:
            raise self.error(name, error.cause, error.fix) from None

    def knob(self, name: str) -> str:
        knobs = self.submission.knobs
        if name not in knobs:
            knobs[name] = self.config.text(name)
        return knobs[name]

    def spelling(self, key: str) -> str:
        """A macro's name as the user wrote it."""
        definition = self.macros.defined.get(key)
        return definition.name if definition else next(name for name in self.queue.variables if name.lower() == key)

    def error(self, name: str, cause: str, fix: str = "") -> SourceError:
        """A mistake on the line that sets `name`, or on the queue statement if none does."""
        place = self.macros.defined.get(self._spelled.get(name, name), self.queue)
        return SourceError(place.path, place.line, cause, fix)

    def invalid(self, name: str, wanted: str, fix: str = "") -> SourceError:
        text = self.text(name)
        if " #" in text:
            fix = "Move the comment to a line of its own."
        return self.error(name, f"{name} must be {wanted}, not {text[:200]!r}", fix)

    def warn(self, name: str, cause: str, fix: str = "") -> None:
        self.submission.warn(str(self.error(name, cause, fix)))

    def expression(self, name: str, text: str = "") -> Stored | None:
        """A command's value as an expression; `text` stands in for that value."""
        text = text or self.text(name)
        try:
            return parse(text, old=True) if text else None
        except ParseError as error:
            shown = "+" + self.spelling(name)[3:] if name.startswith("my.") else name
            cause = f"{shown} = {text[:200]} is not an expression: {error.cause}"
            raise self.error(name, cause, expression_fix(text) or error.fix) from None

    def _number(self, name: str, wanted: str) -> int | float | None:
        text = self.text(name)
        if not text:
            return None
        try:
            value = evaluate(parse(text, old=True))
        except ParseError:
            raise self.invalid(name, wanted) from None
        if not isinstance(value, int | float) or not MIN_INT <= value <= MAX_INT:  # nor is NaN
            raise self.invalid(name, wanted)
        return value

    def boolean(self, name: str, default: bool = False) -> bool:
        value = self._number(name, "true or false")
        return default if value is None else value != 0

    def integer(self, name: str) -> int | None:
        value = self._number(name, "a whole number")
        return None if value is None else int(value)

    def size(self, name: str, unit: int, text: str = "") -> Stored | None:
        """A quantity in `unit`s, rounded up, or else an expression."""
        text = text or self.text(name)
        quantity = read_quantity(text, unit)
        return self.expression(name, text) if quantity is None else quantity

    def choice(self, name: str, choices: tuple[str, ...], default: str = "") -> str:
        """One of `choices`, in any letter case; empty if neither the command nor `default` is set."""
        text = (self.text(name) or default).upper()
        if text and text not in choices:
            raise self.invalid(name, f"one of {', '.join(choices)}")
        return text


def read_quantity(text: str, unit: int) -> int | None:
    number = text.upper()
    if number.endswith("B") and number[-2:-1] in UNITS:
        number = number[:-1]
    scale = UNITS.get(number[-1:], 0)
    whole, _, fraction = (number[:-1].rstrip(BLANKS) if scale else number).removeprefix("+").partition(".")
    digits = whole + fraction
    if not (digits.isascii() and digits.isdigit()) or len(digits) > 30:
        return None
    quantity: int = -(-int(digits) * (scale or unit) // (unit * 10 ** len(fraction)))
    return quantity if quantity < 1 << 63 else None


def expression_fix(text: str) -> str:
    """Advice on the slips that people make most."""
    if " #" in text:
        return "Move the comment to a line of its own."
    if "\u201c" in text or "\u201d" in text:
        return 'Replace the curly quotes with plain ones (").'
    if "$$(" in text:
        return "$$() is filled in only inside text; in an expression, write TARGET.NAME."
    if text.replace(",", "").isdecimal():
        return "Write the number without commas or leading zeros."
    if text.endswith(("+", "-", "*", "&&", "||", ",")):
        return "To continue on the next line, end this one with \\."
    if text[0].isdigit() and text[-1].isalpha():
        return "Sizes take K, M, G or T, as in 2GB, and times are plain seconds."
    if not set(text) & set('"<>=&|()'):
        return f'If it is text, put it in double quotes: "{text[:200]}".'
    return ""


def unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def comma_list(text: str) -> list[str]:
    return [stripped for item in unquoted(text).split(",") if (stripped := item.strip(BLANKS))]
