"""Bounds that keep one user's expression from stalling a daemon."""

MAX_TEXT = 1 << 20  # characters in one expression, and in any string that a function makes
MAX_TOKENS = 100_000  # in one expression
MAX_NESTING = 150  # levels of one tree, each costing the parser up to five of Python's thousand stack frames
MAX_REFERENCE_DEPTH = 200  # attributes being evaluated at once, which is also what ends a cycle
MAX_STEPS = 250_000  # in one evaluation: a step is a node, a list item or CHARACTERS_PER_STEP of a string
CHARACTERS_PER_STEP = 64
MAX_REGEX_SECONDS = 0.1  # of processor time, in one evaluation
MAX_PATTERN = 16_000  # characters of a regular expression
MAX_UNROLLED_PATTERN = 50_000  # the same, with counted repeats written out
