"""`poolctl lint`."""

import argparse
import os
import sys
from collections import Counter

from pool_daemons.errors import PoolError
from pool_daemons.lint import fixing, kinds, run
from pool_daemons.lint.audit import HTCONDOR, OURS, Session
from pool_daemons.lint.findings import Finding, exit_status, printable, render
from pool_daemons.lint.forms import FORMS
from pool_daemons.lint.pool import Pool
from pool_daemons.lint.rule import ERROR, NOTE, WARNING

MISUSE = 2


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(
        prog="poolctl lint",
        description="Find mistakes in configuration files, submit files, DAGs and inventories.",
        epilog="The exit status is 1 for errors or warnings, 0 for none, and 2 if the check could not be made.",
        allow_abbrev=False,
    )
    add = main.add_argument
    add("paths", nargs="*", metavar="PATH", help="files or directories (default: the configuration in force)")
    add("--target", choices=(OURS, HTCONDOR), default=OURS, help="what will read the files (default: %(default)s)")
    add("--format", choices=FORMS, default="text")
    add("--fix", action="store_true", help="make the changes that are certainly right")
    add("--diff", action="store_true", help="print those changes, and make none")
    add("--kind", choices=kinds.KINDS, help="take the files that are named to be of this kind")
    add("--skip-unknown", action="store_true", help="pass over a named file that is plainly of no kind")
    add("--ads", metavar="FILE", default="", help="the slots to check jobs against, from `condor_status -long`")
    add("--no-pool", action="store_true", help="consult neither the running pool nor its configuration")
    return main


def main(words: list[str]) -> int:
    command_line = parser()
    options = command_line.parse_intermixed_args(words)
    if options.diff and options.format != "text":
        command_line.error("--diff prints a patch, so it cannot go with --format")
    try:
        return lint(options)
    except PoolError as error:
        print(f"ERROR: {printable(str(error))}", file=sys.stderr)
        return MISUSE


def lint(options: argparse.Namespace) -> int:
    files = chosen_files(options)
    pool = Pool(options.ads, live=options.target == OURS and not options.no_pool)
    allowed = {os.path.realpath(path) for path in files} if options.fix or options.diff else set()

    def check(drafts: dict[str, str]) -> list[Finding]:
        session = Session(options.target, drafts)
        if options.paths:
            return run.check_files(files, session, pool, check_inventory)
        findings, in_force = run.check_in_force(session)
        files.update(dict.fromkeys(in_force, kinds.CONFIG))
        allowed.update(map(os.path.realpath, in_force if options.fix or options.diff else ()))
        return findings

    drafts, findings = fixing.repaired(check, allowed)
    if options.diff:
        sys.stdout.flush()
        sys.stdout.buffer.write("".join(draft.diff() for draft in drafts).encode("utf-8", "surrogateescape"))
        return int(bool(drafts)) or exit_status(findings)
    for draft in drafts:
        draft.save()
        print(f"Fixed {printable(draft.path)}", file=sys.stderr)
    sys.stdout.write(render(findings, options.format))
    sys.stdout.flush()
    if options.format == "text":
        print(summary(findings, len(files)), file=sys.stderr)
    return exit_status(findings)


def chosen_files(options: argparse.Namespace) -> dict[str, str]:
    files: dict[str, str] = {}
    for path in map(os.path.normpath, options.paths):
        try:
            found = dict(kinds.files_under(path)) if os.path.isdir(path) else named_file(path, options)
        except OSError as error:
            raise PoolError(f"cannot read {error.filename}: {error.strerror}", "Check its name.") from None
        if not found and not options.skip_unknown:
            if os.path.isdir(path):
                raise PoolError(f"{path} holds no configuration, submit file, DAG or inventory", "Name the files.")
            raise PoolError(f"cannot tell what kind of file {path} is", "Say so with --kind.")
        files |= found
    return files


def named_file(path: str, options: argparse.Namespace) -> dict[str, str]:
    if os.path.exists(path) and not os.path.isfile(path):
        raise PoolError(f"{path} is not a file", "Save the text in one.")
    os.stat(path)
    if not options.kind and (inventories := kinds.inventories_of(path)):
        return dict.fromkeys(inventories, kinds.INVENTORY)
    if options.skip_unknown and kinds.PASSED_OVER.fullmatch(os.path.basename(path)):
        return {}
    kind = options.kind or kinds.kind_of(path, sure=options.skip_unknown)
    return {path: kind} if kind else {}


def check_inventory(path: str) -> list[Finding]:
    try:
        from pool_daemons.installer.lint import lint_inventory  # it loads Ansible, which takes long

        return lint_inventory(path)
    except ImportError:
        raise PoolError(f"{path} is an inventory, and this host has no Ansible", "Lint it where you deploy.") from None


def summary(findings: list[Finding], files: int) -> str:
    def counted(number: int, noun: str) -> str:
        return f"{number} {noun}{'s' * (number != 1)}"

    counts = Counter(finding.severity for finding in findings)
    found = ", ".join(counted(counts[severity], severity) for severity in (ERROR, WARNING, NOTE) if counts[severity])
    fixable = sum(finding.edit is not None for finding in findings)
    return f"Checked {counted(files, 'file')}: {found or 'no findings'}." + f" --fix repairs {fixable}." * bool(fixable)
