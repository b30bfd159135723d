"""classad_eval: evaluate ClassAd expressions against ads given in files or as arguments."""

from __future__ import annotations

import sys

from pool_daemons.classad import ERROR, Ad, Expr, ParseError, Stored, parse, parse_ads
from pool_daemons.classad.expr import stored_tree
from pool_daemons.classad.forms import value_tree
from pool_daemons.classad.functions.conversions import written
from pool_daemons.classad.lexer import scan
from pool_daemons.classad.parser import Parser
from pool_daemons.classad.runtime import NO_AD, Abandoned, Run, follow
from pool_daemons.classad.unparser import NEW
from pool_daemons.commands import cli
from pool_daemons.config.lines import read_text
from pool_daemons.errors import PoolError

USAGE = """classad_eval [options] EXPRESSION-or-ASSIGNMENT...

Arguments act from left to right. An assignment, such as 'a = 1; b = 2' or '[a = 1]', changes MY;
anything else is evaluated and printed."""
FLAGS = [
    cli.Flag("file my-file", "FILE", "replace MY with the first ad in FILE"),
    cli.Flag("target-file", "FILE", "replace TARGET with the first ad in FILE"),
    cli.Flag("quiet", "", "from here on, do not print MY before a result"),
    cli.Flag("debug", "", "accepted; it changes nothing"),
]
FLAG_WORDS = {f"-{whole}" for flag in (cli.HELP, *FLAGS) for _, whole in flag.forms}


def is_assignment(text: str) -> bool:
    tokens = scan(text, old=False)
    return [next(tokens, ("",))[0], next(tokens, ("",))[0]] == ["name", "="]


def read_ad(path: str) -> Ad:
    try:
        text = read_text(path)
    except OSError as error:
        raise PoolError(f"cannot read {path}: {error.strerror}", "Check the file's name.") from None
    try:
        ads = parse_ads(text)
    except ParseError as error:
        try:
            ads = [read_assignments(text)]
        except ParseError:
            raise PoolError(f"{path}: {error.cause}", error.fix) from None
    if len(ads) > 1:
        print(f"WARNING: {path} holds {len(ads)} ads (a blank line ends one); only the first is used.", file=sys.stderr)
    return ads[0] if ads else Ad()


def read_assignments(text: str) -> Ad:
    parser = Parser(text, old=False)
    _, names, trees = parser.whole(parser.attributes)
    return Ad(zip(names, map(stored_tree, trees), strict=True))


def read_argument(text: str) -> Ad | Stored:
    try:
        if is_assignment(text):
            return read_assignments(text)
        stored = parse(text)
    except ParseError as error:
        raise PoolError(f"cannot parse {text[:200]!r}: {error.cause}", error.fix) from None
    return parse_ads(text)[0] if type(stored) is Expr and stored.tree[0] == "ad" else stored


def result(stored: Stored, my: Ad, target: Ad | None) -> str:
    """Unlike `evaluate`, this leaves the items of a list as they were written."""
    run = Run()
    try:
        return written(follow(Expr(value_tree(stored)), my, NO_AD if target is None else target, run), run)
    except (Abandoned, RecursionError):
        return NEW.literal(ERROR)


def evaluate_arguments(arguments: cli.Arguments) -> int:
    if not arguments.given:
        raise PoolError("there is nothing to evaluate", "Give an expression, or use -help.")
    my, target = Ad(), None
    quiet, changed = False, True
    for given in arguments:
        if given.name == "quiet":
            quiet = True
        elif given.name == "file":
            my = read_ad(given.values[0])
        elif given.name == "target-file":
            target = read_ad(given.values[0])
        elif not given.name:
            argument = read_argument(given.values[0])
            if isinstance(argument, Ad):
                my.update(argument)
            else:
                if changed and not quiet:
                    print(NEW.text(value_tree(my)))
                print(result(argument, my, target))
            changed = isinstance(argument, Ad)
    return 0


def main() -> int:
    # -Memory is an expression here, not an unknown option; a leading space hides it from the option parser.
    sys.argv[1:] = [
        f" {word}" if cli.is_option(word) and word not in (*FLAG_WORDS, "-h", "--help") else word
        for word in sys.argv[1:]
    ]
    return cli.run(evaluate_arguments, USAGE, FLAGS)
