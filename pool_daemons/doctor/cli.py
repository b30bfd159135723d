"""The `poolctl doctor` command line."""

import argparse
import getpass
import importlib.util
import socket
import sys

from pool_daemons.doctor import shipping
from pool_daemons.doctor.facts import Request
from pool_daemons.doctor.rules.host import judge_alone
from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.lint.findings import Finding, exit_status, printable, render
from pool_daemons.lint.forms import FORMS
from pool_daemons.lint.host_rules import HOST_RULES

MISUSE = 2


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="poolctl doctor",
        description="Check this host, or every host of an inventory over SSH. Nothing is changed.",
        epilog="The status is 0 if all is well, 1 after an error or a warning, and 2 if the doctor was misused.",
        allow_abbrev=False,
    )
    add = main.add_argument
    add("-i", "--inventory", action="append", default=[], help="a file or directory, as for ansible-playbook")
    add("-K", "--ask-become-pass", action="store_true", help="ask for the password that sudo wants on the hosts")
    add("--forks", type=int, default=32, metavar="N", help="hosts to examine at once (default: %(default)s)")
    add("--format", choices=list(FORMS), default="text")
    add("--disable", action="append", default=[], metavar="RULES", help="leave out these rules, such as H12,H13")
    return main


def main(words: list[str]) -> int:
    command_line = parser()
    options = command_line.parse_args(words)
    disabled = {rule for listed in options.disable for rule in listed.upper().replace(",", " ").split()}
    known = [rule.id for rule in HOST_RULES]
    for rule in sorted(disabled.difference(known)):
        command_line.error(f"there is no rule {rule}. {did_you_mean(rule, known)}")
    if len(options.inventory) > 1:
        command_line.error("give one inventory; it may be a directory of several files")
    if options.forks < 1:
        command_line.error("--forks must be at least 1")
    if options.ask_become_pass and not options.inventory:
        command_line.error("-K goes with -i; to check this host as root, use sudo")
    try:
        findings, scope = _whole_pool(options) if options.inventory else _this_host()
    except PoolError as error:
        print(f"ERROR: {printable(str(error).replace(chr(10), ' '))}", file=sys.stderr)
        return MISUSE
    findings = [finding for finding in findings if finding.rule not in disabled]
    sys.stdout.buffer.write(render(findings, options.format).encode())  # whatever the locale
    sys.stdout.flush()
    status = exit_status(findings)
    if sys.stderr.isatty():
        print(f"{'Checked' if status else 'No problem found on'} {scope}", file=sys.stderr)
    return status


def _this_host() -> tuple[list[Finding], str]:
    try:
        facts = shipping.examine("", shipping.run_here, Request(), shipping.own_sources()).facts
    except PoolError as error:
        return [Finding("H19", socket.gethostname(), 0, 0, error.cause, error.fix)], "this host."
    hint = " To compare clocks, ids and keys with the others, use -i INVENTORY." if len(facts.peers) > 1 else ""
    return judge_alone(facts), f"this host.{hint}"


def _whole_pool(options: argparse.Namespace) -> tuple[list[Finding], str]:
    if not importlib.util.find_spec("pool_daemons.installer"):
        raise PoolError("a pool's hosts cannot read inventories", "Use -i where you run site.yml, or leave it out.")
    from pool_daemons.doctor.remote import examine_pool
    from pool_daemons.installer.hosts import read_hosts

    hosts = read_hosts(options.inventory[0])
    password = getpass.getpass("sudo's password: ") if options.ask_become_pass else ""
    return examine_pool(hosts, options.forks, password), f"{len(hosts)} host{'s' * (len(hosts) > 1)}."
