"""Tokens to a tree, with errors that name the column, the cause and the fix."""

from __future__ import annotations

from pool_daemons.classad.expr import Expr, Stored, stored_tree
from pool_daemons.classad.lexer import ParseError, mistake, tokenize
from pool_daemons.classad.limits import MAX_NESTING, MAX_TEXT, MAX_TOKENS
from pool_daemons.classad.tree import levels
from pool_daemons.classad.unparser import EXACT
from pool_daemons.classad.values import MAX_INT, MIN_INT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.classad.lexer import Token
    from pool_daemons.classad.tree import Tree

LEVELS = ("||", "&&", "|", "^", "&", "== != =?= =!=", "< <= > >=", "<< >> >>>", "+ -", "* / %", "?:")
PRECEDENCE = {operator: level for level, operators in enumerate(LEVELS) for operator in operators.split()}
TIGHTEST = PRECEDENCE["?:"]
PREFIXES = ("-", "+", "!", "~")
CLOSERS = {"(": ")", "{": "}", "[": "]"}
MISSING_OPERATOR_FIXES = {
    "=": "Compare with ==.",
    "and": "Write && for and.",
    "or": "Write || for or.",
    **dict.fromkeys(CLOSERS.values(), "Remove it, or add the bracket that it closes."),
    **dict.fromkeys(
        ["k", "m", "g", "t", "kb", "mb", "gb", "tb"], "Expressions have no units; multiply instead, as in 2 * 1024."
    ),
}
CACHE_CHARACTERS = 1 << 20


class Parser:
    def __init__(self, text: str, old: bool) -> None:
        self.tokens = tokenize(text, old)[::-1]
        self.size = len(text)
        self.count = len(self.tokens)
        self.depth = 0

    def whole(self, rule: Callable[[], Tree]) -> Tree:
        """Read all of the text by `rule`: `expression` or `attributes`."""
        if self.count == 1:
            raise ParseError("The expression is empty", 'Write a value, or "" for an empty string.')
        try:
            tree = rule()
        except RecursionError:
            raise self.too_deep() from None
        self.accept(";")
        if self.tokens[-1][0] != "end":
            raise self.unexpected("an operator")
        if self.count > MAX_NESTING and sum(1 for _ in levels(tree)) > MAX_NESTING:
            raise self.too_deep()
        if self.size > MAX_TEXT // 16 or self.count > MAX_TOKENS // 8:
            # Spelled out in full it may be longer, and what is accepted now must parse again from storage.
            tokenize(EXACT.text(tree), old=False)
        return tree

    def accept(self, kind: str) -> bool:
        if self.tokens[-1][0] != kind:
            return False
        self.tokens.pop()
        return True

    def expression(self) -> Tree:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.too_deep()
        items = [self.binary(0)]
        while self.accept("?"):
            if self.accept(":"):  # unlike ?: this binds as loosely as any conditional
                fallback = self.expression()
                items[-1] = ("chain", ("?:",), (grouped(items[-1]), grouped(fallback)))
                break
            items.append(self.expression())
            if not self.accept(":"):
                raise self.unexpected("the : of a conditional", "Write CONDITION ? VALUE : OTHER_VALUE.")
            items.append(self.binary(0))
        self.depth -= 1
        return items[0] if len(items) == 1 else ("if", tuple(items))

    def binary(self, lowest: int) -> Tree:
        tokens = self.tokens
        tree = self.operand() if tokens[-1][0] not in PREFIXES else self.prefixed(lowest)
        while (level := PRECEDENCE.get(tokens[-1][0], -1)) >= lowest:
            operators, items = [], [tree]
            while PRECEDENCE.get(tokens[-1][0]) == level:
                operators.append(tokens.pop()[0])
                items.append(self.binary(level + 1))
            tree = ("chain", tuple(operators), tuple(items))
        return tree

    def prefixed(self, lowest: int) -> Tree:
        operator, _, offset = self.tokens.pop()
        following = self.tokens[-1][1]
        if operator == "-" and (type(following) is float or (type(following) is int and following)):
            return self.suffixed(number(-self.tokens.pop()[1], offset))
        if lowest > TIGHTEST:
            raise mistake(offset, f"The {operator} @ cannot follow ?:", "Put the fallback value in parentheses.")
        return ("unary", operator, self.binary(TIGHTEST))

    def operand(self) -> Tree:
        tree: Tree
        token = kind, value, offset = self.tokens.pop()
        if kind == "name":
            tree = self.call(value) if self.tokens[-1][0] == "(" else ("name", value)
        elif kind == "literal":
            tree = number(value, offset) if type(value) is int else ("literal", value)
        elif kind == "(":
            tree = ("group", self.expression())
            self.close(token)
        elif kind == "{":
            tree = ("list", self.items(token, (",",)))
        elif kind == "[":
            tree = self.attributes()
            self.close(token)
        elif kind == ".":
            tree = ("root", self.name())
        else:
            self.tokens.append(token)
            raise self.unexpected("a value", "Add a value there, or remove the spare operator or comma.")
        return self.suffixed(tree)

    def suffixed(self, tree: Tree) -> Tree:
        while self.tokens[-1][0] in (".", "["):
            token = self.tokens.pop()
            if token[0] == ".":
                tree = ("select", tree, self.name())
            else:
                tree = ("index", tree, self.expression())
                self.close(token)
        return tree

    def call(self, name: str) -> Tree:
        opener = self.tokens.pop()
        arguments = self.items(opener, (",", ";"))
        if len(arguments) == 1 and arguments[0][0] == "literal":
            # Times and infinite numbers have no literals but these calls.
            function, argument = name.lower(), arguments[0][1]
            if function == "real" and argument in ("INF", "-INF", "NaN"):
                return ("literal", float(argument))
            if function in ("abstime", "reltime") and type(argument) is str:
                value = read_time(function, argument, opener[2])
                if function == "abstime":
                    return ("literal", value)
        return ("call", name, arguments)

    def items(self, opener: Token, separators: tuple[str, ...]) -> tuple[Tree, ...]:
        items = []
        if self.tokens[-1][0] not in (CLOSERS[opener[0]], "end"):
            items.append(self.expression())
            while self.tokens[-1][0] in separators:
                self.tokens.pop()
                items.append(self.expression())
        self.close(opener)
        return tuple(items)

    def attributes(self) -> Tree:
        names: dict[str, str] = {}
        items: dict[str, Tree] = {}
        while self.tokens[-1][0] not in ("]", "end"):
            name = self.name()
            if not self.accept("="):
                raise self.unexpected("the = after an attribute's name", "Write NAME = VALUE.")
            names.setdefault(name.lower(), name)
            items[name.lower()] = self.expression()
            if not self.accept(";"):
                break
            while self.accept(";"):
                pass
        return ("ad", tuple(names.values()), tuple(items.values()))

    def name(self) -> str:
        if self.tokens[-1][0] != "name":
            raise self.unexpected("an attribute's name", "Put an unusual name in single quotes.")
        return str(self.tokens.pop()[1])

    def close(self, opener: Token) -> None:
        closer = CLOSERS[opener[0]]
        if self.accept(closer):
            return
        if self.tokens[-1][0] in ("end", *CLOSERS.values()):
            raise mistake(opener[2], "The bracket opened @ is never closed", f"Add the closing {closer}.")
        raise self.unexpected(f"an operator or {closer}")

    def unexpected(self, wanted: str, fix: str = "") -> ParseError:
        kind, value, offset = self.tokens[-1]
        if kind == "end":
            return mistake(offset, f"The expression ends @, where {wanted} should be", fix or "Complete it.")
        found = str(value)[:40] if kind in ("name", "literal") else kind
        fix = fix or MISSING_OPERATOR_FIXES.get(found.lower(), "Add an operator, or put text in double quotes.")
        return mistake(offset, f"Found {found!r} @, where {wanted} should be", fix)

    def too_deep(self) -> ParseError:
        cause = f"The expression is nested more than {MAX_NESTING} levels deep @"
        return mistake(self.tokens[-1][2], cause, "Remove spare brackets, or move parts into attributes of their own.")


def grouped(tree: Tree) -> Tree:
    return ("group", tree) if tree[0] in ("chain", "if", "unary") else tree


def read_time(function: str, text: str, offset: int) -> object:
    from pool_daemons.classad import times

    is_absolute = function == "abstime"
    value = times.read_absolute(text) if is_absolute else times.read_relative(text)
    if value is None:
        example = "2030-01-31T12:00:00Z" if is_absolute else "1+02:30:00"
        raise mistake(offset + 1, f"The text {text[:40]!r} @ is not a time", f'Write it as in "{example}".')
    return value


def number(value: int | float, offset: int) -> Tree:
    if type(value) is int and not MIN_INT <= value <= MAX_INT:
        raise mistake(offset, "The number @ does not fit in 64 bits", "Write it as a real, or put it in double quotes.")
    return ("literal", value)


class Cache:
    """Parsed expressions by their text, so that the jobs that share one also share its closures."""

    def __init__(self, old: bool) -> None:
        self.old = old
        self.known: dict[str, Expr] = {}
        self.characters = 0

    def parse(self, text: str) -> Stored:
        if text.startswith("(") and (joined := self._with_known_rest(text)):
            return self._keep(text, joined, len(text) // 4)  # most of its tree is shared
        return self._read(text)

    def _read(self, text: str) -> Stored:
        stored = stored_tree(self._tree(text))
        return self._keep(text, stored, len(text)) if type(stored) is Expr else stored

    def _tree(self, text: str) -> Tree:
        parser = Parser(text, self.old)
        return parser.whole(parser.expression)

    def _keep(self, text: str, expression: Expr, size: int) -> Expr:
        self.characters += size
        if self.characters > CACHE_CHARACTERS:
            self.known.clear()
            self.characters = size
        self.known[text] = expression
        return expression

    def _with_known_rest(self, text: str) -> Expr | None:
        """Requirements are the user's clause in brackets, then many that all jobs share. Those are read only once."""
        end = text.find(") && ", 0, MAX_NESTING - 2) + 1  # so short that it cannot be nested too deeply
        if not end or len(text) > MAX_TOKENS // 8 or "//" in text[:end]:
            return None
        try:
            first, rest = self._tree(text[:end]), self.known.get(text[end + 4 :]) or self._read(text[end + 4 :])
        except ParseError:
            return None
        if first[0] == "group" and isinstance(rest, Expr) and rest.tree[0] == "chain" and rest.tree[1][0] == "&&":
            return rest.preceded_by(Expr(first))
        return None


CACHES = (Cache(old=False), Cache(old=True))


def forget_parsed() -> None:
    """For a process that lives long, which would otherwise keep the expressions of jobs that are long gone."""
    for cache in CACHES:
        cache.known, cache.characters = {}, 0


def parse(text: str, *, old: bool = False) -> Stored:
    """Parse one expression. With `old`, only \\" is an escape in a string, as in configuration and submit files."""
    cache = CACHES[old]
    return cache.known.get(text) or cache.parse(text)
