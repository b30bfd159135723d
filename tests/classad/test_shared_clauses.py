import random

import pytest

from pool_daemons.classad import Expr, ParseError
from pool_daemons.classad.parser import Cache

PIECES = [
    "(a)",
    "(b == 1)",
    "(time())",
    "(eval(c))",
    '("x',
    '")',
    "'q'",
    "d",
    " && ",
    " && ",
    " && ",
    " && ",
    " || ",
    " ? ",
]
PIECES += [" : ", "//", "/*", "*/", "\n", "(", ")", "\\", ";", ".e", "[0]"]


def outcome(read, text):
    try:
        found = read(text)
    except ParseError as error:
        return str(error)
    return (found.tree, found.text, found.references, found.volatile, found.opaque) if type(found) is Expr else found


@pytest.mark.parametrize("old", [False, True])
def test_reading_the_first_clause_apart_changes_nothing(old):
    chance, cache, joined = random.Random(1), Cache(old), 0
    for _ in range(5000):
        words = [word for _ in range(4) for word in (chance.choice(PIECES[:4]), " && ")][:-1]
        for _ in range(chance.randrange(3)):
            words.insert(chance.randrange(len(words) + 1), chance.choice(PIECES))
        text = "".join(words)
        assert outcome(cache.parse, text) == outcome(Cache(old)._read, text), text
        joined += text.startswith("(") and cache._with_known_rest(text) is not None
    assert joined > 1000
