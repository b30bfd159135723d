"""condor_config_val: show the configuration, from the files or from a running daemon."""

from __future__ import annotations

import os
import sys

from pool_daemons import CONDOR_VERSION
from pool_daemons.commands import cli
from pool_daemons.commands.cli import Arguments, Flag
from pool_daemons.config import Config, knobs, load
from pool_daemons.config.settings import DEFAULT, DETECTED, Setting
from pool_daemons.errors import PoolError

USAGE = """
condor_config_val [options] NAME...
       condor_config_val -dump [options] [PATTERN...]
       condor_config_val use CATEGORY[:TEMPLATE]
"""
DAEMONS = ("master", "schedd", "startd", "collector", "negotiator")
FLAGS = [
    Flag("v|erbose", "", "also show where each value was set, and its text before expansion"),
    Flag("raw", "", "do not expand macros"),
    Flag("ex|panded", "", "expand macros, even with -dump"),
    Flag("ev|aluate", "", "evaluate each value as a ClassAd expression"),
    Flag("def|ault", "", "show the default in place of the value"),
    Flag("du|mp", "", "show every knob whose name matches a regular expression"),
    Flag("sum|mary", "", "show what the files and the environment change"),
    Flag("write|config", "FILE", "write that summary to a file; - is standard output"),
    Flag("unu|sed", "", "list the settings that have no effect"),
    Flag("con|fig", "", "list the files that were read"),
    Flag("mac|ro", "", "expand each argument as if it were a value"),
    Flag("til|de", "", "show the condor account's home directory"),
    Flag("own|er", "", "show the account that the daemons would use"),
    Flag("mix|edcase", "", "accepted; names always keep their spelling"),
    Flag("sub|system", "NAME", "read the files as that daemon would"),
    Flag("local|-name", "NAME", "prefer knobs that have this prefix"),
    Flag("root|-config", "FILE", "start from this file"),
    *(Flag(f"{daemon[:3]}|{daemon[3:]}", "", f"ask the running {daemon}") for daemon in DAEMONS),
    Flag("n|ame", "HOST", "ask a daemon on that host; the master, unless another is named"),
    Flag("addr|ess", "ADDRESS", "ask a daemon at that address"),
    Flag("p|ool", "HOST", "find the host through that central manager"),
    Flag("set rset unset runset", "", "not supported: edit a file and run condor_reconfig"),
    Flag("deb|ug", "", "accepted; has no effect"),
    Flag("vers|ion", "", "show the version"),
]


def main() -> int:
    return cli.run(config_val, USAGE, FLAGS)


def config_val(arguments: Arguments) -> int:
    words = arguments.words
    if "version" in arguments:
        print(CONDOR_VERSION)
        return 0
    if "set" in arguments:
        raise PoolError("settings cannot be changed over the network", "Edit a file, then run condor_reconfig.")
    if len(words) > 1 and words[0].lower() == "use":
        return show_template("".join(words[1:]))
    reader = arguments.value("subsystem", "TOOL"), environment(arguments), arguments.value("local-name")
    if any(flag in arguments for flag in (*DAEMONS, "name", "address")):
        from pool_daemons.commands import last_good

        return ask_daemon(last_good.load(*reader), arguments)
    config = load(*reader)
    for warning in config.warnings if "unused" not in arguments else []:
        print(f"WARNING: {warning}", file=sys.stderr)
    reports = [report for flag, report in REPORTS.items() if flag in arguments]
    for report in reports:
        report(config, arguments)
    if not words and not reports:
        raise PoolError("no knob was named", "Name one, or use -dump to see them all. -help lists the options.")
    if "dump" in arguments or "macro" in arguments:
        return 0
    return max([show_knob(config, name, arguments) for name in words], default=0)


def environment(arguments: Arguments) -> dict[str, str]:
    overrides = {"CONDOR_CONFIG": arguments.value("root-config"), "_CONDOR_COLLECTOR_HOST": arguments.value("pool")}
    return {**os.environ, **{name: value for name, value in overrides.items() if value}}


def assignment(name: str, text: str) -> str:
    """A setting as it could be written in a file."""
    if "\n" not in text:
        return f"{name} = {text}"
    tag = "end"
    while f"@{tag}" in text:
        tag += "_"
    return f"{name} @={tag}\n" + "".join(f"   {line}\n" for line in text.split("\n")) + f"@{tag}"


def evaluated(text: str) -> str:
    from pool_daemons import classad
    from pool_daemons.config import functions

    value = functions.evaluated(text)
    if value is None or value is classad.UNDEFINED:  # plain words, or an expression that needs an ad
        return text
    return classad.unparse(value, old=True)


def shown_text(config: Config, setting: Setting, arguments: Arguments) -> str:
    if "default" in arguments:
        default = config.default(setting.name.lower())
        return default.text if default else ""
    if "evaluate" in arguments:
        return evaluated(config.text(setting.name))
    raw = "raw" in arguments or ("dump" in arguments and "expanded" not in arguments)
    return setting.text if raw else config.text(setting.name)


def show_value(name: str, text: str | None, notes: list[str] | None) -> int:
    """Print one answer; `notes` go under it with -verbose."""
    if not text:
        print(f"Not defined: {name}", file=sys.stderr)
    else:
        print(text if notes is None else assignment(name, text))
    if notes is not None:
        print(commented(notes))
    return 0 if text else 1


def commented(notes: list[str]) -> str:
    return "".join(f" # {line}\n" for note in notes for line in note.split("\n"))


def show_knob(config: Config, name: str, arguments: Arguments) -> int:
    setting = config.find(name.lower())
    text = shown_text(config, setting, arguments) if setting else None
    if "verbose" not in arguments:
        return show_value(name, text, None)
    notes = [f"at: {setting.source}"] if setting else []
    if setting and "raw" not in arguments:
        notes.append(f"raw: {setting.name} = {setting.text}")
    if config.items(name) != config.text(name).replace(",", " ").split():
        notes.append(f"also in force: HOST{name.upper()} = {config.text(f'HOST{name}')}")
    return show_value(setting.name if setting and text else name, text, notes)


def ask_daemon(config: Config, arguments: Arguments) -> int:
    from pool_daemons.wire.client import connect

    local_only = [flag for flag in ("raw", "default", *REPORTS) if flag in arguments]
    if local_only:
        raise PoolError(f"-{local_only[0]} reads the files and cannot ask a daemon", "Use -subsystem on its host.")
    if not arguments.words:
        raise PoolError("no knob was named", "Name the knobs to ask the daemon about.")
    daemon = next((name for name in DAEMONS if name in arguments), "master")
    host = f"<{arguments.value('address').strip('<>')}>" if "address" in arguments else arguments.value("name")
    connection = connect(config, daemon, host=host)
    status = 0
    for name in arguments.words:
        reply = connection.ask({"type": "AskKnob", "name": name})
        text = evaluated(reply["value"]) if reply["value"] and "evaluate" in arguments else reply["value"]
        notes = [f"at: {reply['source']}"] if reply["source"] else []
        status |= show_value(name, text, notes if "verbose" in arguments else None)
    connection.close()
    return status


def show_template(request: str) -> int:
    from pool_daemons.config import templates

    category, _, wanted = request.partition(":")
    if wanted:
        name, text = templates.find(category, wanted)
        print(f"use {name} is", *(f"\t{line.strip()}" for line in text.split("\n") if line.strip()), sep="\n")
    else:
        names = sorted(templates.in_category(category), key=str.lower)
        print(f"use {category.upper()} accepts", *names, sep="\n  ")
    return 0


def dump(config: Config, arguments: Arguments) -> None:
    import re

    keys = sorted({*config.assigned, *(knob.name.lower() for knob in knobs.every() if "<" not in knob.name)})
    print(f"# Configuration from machine: {config.text('FULL_HOSTNAME')}\n")
    for pattern in arguments.words or [""]:
        try:
            wanted = re.compile(pattern, re.IGNORECASE)
        except re.error as error:
            raise PoolError(f"{pattern!r} is not a regular expression: {error}", "Write .* for any text.") from None
        if pattern:
            print(f"# Parameters with names that match {pattern}:")
        for key in filter(wanted.search, keys):
            setting = config.assigned.get(key) or config.default(key) or Setting(key.upper(), "", DEFAULT)
            print(assignment(setting.name, shown_text(config, setting, arguments)))
            if "verbose" in arguments:
                print(commented([f"at: {setting.source}", f"expanded: {config.text(key)}"]), end="")
    if "verbose" not in arguments:
        print("# Contributing configuration file(s):", *config.files, sep="\n#\t")


def changes(config: Config, detected: bool = False) -> str:
    """The settings that differ from their defaults, under the files that they came from."""
    by_file: dict[str, list[str]] = {}
    facts = [config.default(knob.name.lower()) for knob in knobs.every() if detected and knob.kind == "detected"]
    for setting in [*filter(None, facts), *config.assigned.values()]:
        knob = knobs.named(setting.name.lower())
        unchanged = knob is not None and knob.kind != "detected" and knob.default == setting.text
        if not unchanged and (detected or setting.path != DETECTED):
            by_file.setdefault(setting.path, []).append(assignment(setting.name, setting.text) + "\n")
    return "".join(f"\n#\n# from {path}\n#\n{''.join(lines)}" for path, lines in by_file.items())


def summary(config: Config, arguments: Arguments) -> None:
    detected = any(given.name == "summary" and given.modifier == "detected" for given in arguments)
    print(f"# condor_config_val {CONDOR_VERSION}\n{changes(config, detected)}", end="")


def write_config(config: Config, arguments: Arguments) -> None:
    path, text = arguments.value("writeconfig"), changes(config)
    if path == "-":
        print(text, end="")
        return
    try:
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(text)
    except OSError as error:
        raise PoolError(f"cannot write {path}: {error.strerror}", "Name a file in a writable directory.") from None


def list_files(config: Config, arguments: Arguments) -> None:
    # The headings go to stderr, so that scripts read nothing but the names.
    for heading, paths in (
        ("Configuration source", config.files[:1]),
        ("Local configuration source", config.files[1:]),
    ):
        if paths:
            print(f"{heading}{'s' * (len(paths) > 1)}:", file=sys.stderr)
            print(*(f"\t{path}" for path in paths), sep="\n", flush=True)


def list_unused(config: Config, arguments: Arguments) -> None:
    for sentence in config.unsupported():
        print(sentence)


def expand_words(config: Config, arguments: Arguments) -> None:
    as_path = any(given.name == "macro" and given.modifier == "path" for given in arguments)
    for text in map(config.expand, arguments.words):
        print(os.path.normpath(text) if as_path else text)


def show_tilde(config: Config, arguments: Arguments) -> None:
    if not config.get("TILDE"):
        raise PoolError("this host has no condor account, so there is no home directory to show")
    print(config.get("TILDE"))


def show_owner(config: Config, arguments: Arguments) -> None:
    import pwd

    uid = config.text("CONDOR_IDS").partition(".")[0]
    try:
        account = pwd.getpwuid(int(uid)) if uid.isdecimal() else pwd.getpwnam("condor")
    except KeyError:
        account = None
    print(account.pw_name if account and os.getuid() == 0 else config.text("USERNAME"))


REPORTS = {
    "config": list_files,
    "dump": dump,
    "summary": summary,
    "writeconfig": write_config,
    "unused": list_unused,
    "macro": expand_words,
    "tilde": show_tilde,
    "owner": show_owner,
}
