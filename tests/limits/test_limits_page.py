"""The figures in docs/limits.md are those in the code."""

import re
from importlib import import_module
from pathlib import Path

from pool_daemons.config import from_text

PAGE = Path(__file__).parents[2] / "docs/limits.md"
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "minutes": 60}
FIGURE = re.compile(r"(?<![\w/])(\d[\d,]*\d|\d(?:\.\d)?)(?: to (\d+))?(?: (KiB|MiB|GiB|minutes))?")
# For each row in turn, where each of its figures is set. A number stands for one that no constant names.
SOURCES = """
classad.limits:MAX_TEXT classad.limits:MAX_TOKENS
classad.limits:MAX_NESTING
classad.limits:MAX_REFERENCE_DEPTH
classad.limits:CHARACTERS_PER_STEP classad.limits:MAX_STEPS
classad.limits:MAX_TEXT
classad.limits:MAX_REGEX_SECONDS
classad.limits:MAX_PATTERN classad.limits:MAX_UNROLLED_PATTERN 2
daemon.listing:MAX_COLUMNS daemon.listing:MOST_ROW_STEPS daemon.listing:SHOWN_CHARACTERS_PER_STEP
collector.main:MOST_CHECK_STEPS
schedd.pacing:FREE_STEPS schedd.pacing:STEPS_PER_SECOND
config.lines:MAX_FILE_CHARACTERS
config.includes:COMMAND_TIMEOUT_S
config.lines:MAX_DEPTH
config.lines:MAX_REPEATS config.lines:MAX_REPEATED_CHARACTERS
config.loader:MAX_LOCAL_FILES
config.macros:MAX_DEPTH
config.macros:MAX_CHARACTERS config.macros:MAX_REFERENCES
config.lines:MAX_FILE_CHARACTERS config.macros:MAX_COPIED
MAX_JOBS_PER_SUBMISSION
MAX_JOBS_PER_OWNER
POOL_MAX_QUEUE_MB_PER_OWNER
jobs.limits:MAX_SUBMISSION_CHARACTERS
schedd.submissions:MAX_AD_BYTES
jobs.limits:MAX_SUBMISSION_CHARACTERS
schedd.queries:LONGEST_BATCH_NAME
negotiator.limits:LARGEST_CHARGE
schedd.submissions:MAX_NAMES
schedd.groups:USUAL_GROUP_CHARACTERS schedd.groups:MOST_BULK
schedd.substitution:MOST_REFERENCES schedd.substitution:MAX_RESULT
batch.script:MOST_CHARACTERS
jobs.dependencies:MOST_CONDITIONS jobs.dependencies:MOST_IN_A_CLUSTER
transfer.records:MAX_DEPTH transfer.records:MAX_NAME_BYTES
jobs.log_reader:MAX_EVENT_BYTES
config.lines:MAX_FILE_CHARACTERS dag.statements:MAX_NODES dag.statements:MAX_FILES
config.lines:MAX_DEPTH
dag.reader:MAX_MENTIONS
collector.room:MAX_AD_BYTES
collector.room:MAX_ADS collector.room:MAX_HOST_BYTES
jobs.values:LONGEST_IN_SLOT
negotiator.vocabulary:MOST_NAMES negotiator.vocabulary:NAME_CHARACTERS
negotiator.shares:MOST_HEARSAY negotiator.shares:LONGEST_HEARSAY
wire.framing:MAX_FRAME_BYTES
wire.tls:HANDSHAKE_SECONDS
POOL_MAX_CONNECTIONS_PER_PEER
daemon.crowd:DECODED_GROWTH daemon.crowd:MOST_BYTES
daemon.turns:UNREAD_SECONDS daemon.turns:MOST_LISTINGS
wire.claims:MAX_TOKEN_CHARACTERS
gateway.main:LOGIN_BYTES
gateway.main:STRANGERS_PER_ADDRESS gateway.main:MOST_STRANGERS
POOL_GATEWAY_MAX_CONNECTIONS
schedd.spool:UPLOAD_PATIENCE_SECONDS
cedar.main:HANDSHAKE_LIMIT cedar.main:READER_LIMIT cedar.main:WRITER_LIMIT
cedar.main:STRANGERS_PER_ADDRESS cedar.main:MOST_STRANGERS
cedar.channel:PATIENCE_SECONDS
"""


def in_code(source):
    module, _, name = source.rpartition(":")
    if module:
        return getattr(import_module(f"pool_daemons.{module}"), name)
    return int(name) if name.isdigit() else from_text("").integer(name)


def test_each_figure_is_that_in_the_code():
    rows = [line for line in PAGE.read_text().splitlines() if line.startswith("|") and FIGURE.search(line)]
    for row, sources in zip(rows, SOURCES.strip().splitlines(), strict=True):
        stated = [float(number.replace(",", "")) * UNITS.get(unit, 1) for number, _, unit in FIGURE.findall(row)]
        assert stated == list(map(in_code, sources.split())), row
