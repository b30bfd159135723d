"""condor_token_list: show your tokens, or those that this host has issued. No signature is ever printed."""

import json
import sys

from pool_daemons.commands import cli
from pool_daemons.commands.cells import printable
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.commands.gateways import user_config
from pool_daemons.commands.table import aligned_rows, print_lines
from pool_daemons.config import Config
from pool_daemons.errors import PoolError
from pool_daemons.wire.claims import AUTHORITY_CLAIM, LEVELS, moment
from pool_daemons.wire.wallet import tokens_in, user_path

USAGE = "condor_token_list [options]"
FLAGS = [
    Flag("di|r", "DIRECTORY", "look here, in place of SEC_TOKEN_DIRECTORY"),
    Flag("i|ssued", "", "every token that this host has issued, and whether it still works"),
    Flag("d|ebug", "", "accepted; has no effect"),
]
ISSUED = [("Id", -32), ("State", -11), ("Scope", -5), ("Expires", -23), ("Key", -8), ("Identity", -1)]


def main() -> int:
    return cli.run(condor_token_list, USAGE, FLAGS)


def condor_token_list(arguments: Arguments) -> int:
    if arguments.words:
        raise PoolError(f"{arguments.words[0]} is not an option", "Name a directory with -dir.")
    config = user_config()
    if "issued" in arguments:
        print_lines(aligned_rows(ISSUED, issued_rows(config)))
        return 0
    directory = arguments.value("dir") or user_path(config, "SEC_TOKEN_DIRECTORY")
    tokens, mistakes = tokens_in(directory)
    for token in tokens:
        payload = {claim: value for claim, value in token.claims.payload.items() if claim != AUTHORITY_CLAIM}
        parts = (json.dumps(part, separators=(",", ":"), sort_keys=True) for part in (token.claims.header, payload))
        print("Header: {} Payload: {} File: {}".format(*parts, printable(token.path)))
    for mistake in mistakes:
        print(f"ERROR: {mistake}", file=sys.stderr)
    if not tokens and not mistakes:
        print(f"There are no tokens in {directory}.", file=sys.stderr)
    return 1 if mistakes else 0


def issued_rows(config: Config) -> list[list[str]]:
    from pool_daemons.commands.token_keys import issuing
    from pool_daemons.keys import ledger

    with issuing(config) as issuer:
        return [
            [
                claims.id,
                ledger.state_of(issuer, claims),
                max(filter(claims.allows, LEVELS)),
                "never" if claims.expires is None else moment(claims.expires),
                claims.key,
                claims.identity,
            ]
            for claims in ledger.issued(issuer)
        ]
