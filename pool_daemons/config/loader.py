"""Find the configuration's files and read them in HTCondor's order."""

from __future__ import annotations

import os

from pool_daemons.config.config import Config, split_list
from pool_daemons.config.knobs.general import EXCLUDED_PATTERN, EXCLUDED_PREFIXES, EXCLUDED_SUFFIXES
from pool_daemons.config.lines import Lines
from pool_daemons.config.macros import NAME_CHARACTERS
from pool_daemons.config.settings import DETECTED, ENVIRONMENT, Setting
from pool_daemons.config.statements import Statement, statements
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping

SYSTEM_FILES = ("/etc/condor/condor_config", "/usr/local/etc/condor_config")
MAX_LOCAL_FILES = 10_000


def load(subsystem: str = "TOOL", environ: Mapping[str, str] = os.environ, local_name: str = "") -> Config:
    return fill(Config(subsystem, environ, local_name))


def fill(config: Config) -> Config:
    read_pool_files(config)
    return read_personal(config)


def read_pool_files(config: Config) -> None:
    if config.environ.get("CONDOR_CONFIG") != "ONLY_ENV":
        read_root(config)
        read_local_sources(config)


def read_personal(config: Config) -> Config:
    """The user's own file, and the environment."""
    if config.environ.get("CONDOR_CONFIG") != "ONLY_ENV":
        read_user_file(config)
    return finish(config)


def read_local_sources(config: Config) -> None:
    directories = config.items("LOCAL_CONFIG_DIR")
    read_directories(config, directories)
    read_local_files(config)
    if config.items("LOCAL_CONFIG_DIR") != directories:
        read_directories(config, config.items("LOCAL_CONFIG_DIR"))


def from_text(text: str, subsystem: str = "TOOL", environ: Mapping[str, str] | None = None) -> Config:
    """The configuration that `text` and its includes give, with no other files."""
    config = Config(subsystem, environ or {})
    read(config, Lines(text, "<text>"))
    return finish(config)


def home_directory(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or os.path.expanduser("~")


def personal_pool_dir(environ: Mapping[str, str] = os.environ) -> str:
    return os.path.join(home_directory(environ), ".pool-daemons")


def usual_places(environ: Mapping[str, str]) -> Iterator[str]:
    yield from SYSTEM_FILES
    yield os.path.expanduser("~condor/condor_config")
    yield os.path.join(personal_pool_dir(environ), "etc", "condor_config")


def read_root(config: Config) -> None:
    named = config.environ.get("CONDOR_CONFIG")
    path = named or next((path for path in usual_places(config.environ) if path[0] == "/" and os.path.exists(path)), "")
    if not path:
        raise PoolError(
            f"there is no configuration in any of {', '.join(usual_places(config.environ))}",
            "Start a personal pool with `make pool`, or set CONDOR_CONFIG to your pool's file.",
        )
    config.assign(Setting("CONFIG_ROOT", os.path.dirname(path) or ".", DETECTED))
    try:
        read_source(config, path)
    except OSError as error:
        fix = "Correct or unset CONDOR_CONFIG." if named else "Make it a file that you can read."
        raise PoolError(f"cannot read the configuration file {path}: {error.strerror}", fix) from None


def read_source(config: Config, source: str) -> None:
    """Read a file, or the output of `command |`. Raises OSError."""
    config.reading.permit(source, None)
    if source.endswith("|"):
        from pool_daemons.config.includes import command_output

        text, failure = command_output(source[:-1].strip())
        if failure:
            raise PoolError(failure, "Run it by hand to see why.")
    else:
        text = config.reading.text(source)
    config.files.append(source)
    read(config, Lines(text, source))


def read_local_files(config: Config) -> None:
    """A local file may change LOCAL_CONFIG_FILE; each file on the newest list is read once."""
    done: set[str] = set()
    while True:
        listed = config.text("LOCAL_CONFIG_FILE")
        pending = [
            source for source in ([listed] if listed.endswith("|") else split_list(listed)) if source not in done
        ]
        if not pending:
            return
        for source in pending:
            done.add(source)
            if len(done) > MAX_LOCAL_FILES:
                raise config.error("LOCAL_CONFIG_FILE", f"LOCAL_CONFIG_FILE leads to over {MAX_LOCAL_FILES:,} files")
            try:
                read_local_file(config, source)
            except PoolError as error:
                config.reading.fail(error)
            if config.text("LOCAL_CONFIG_FILE") != listed:
                break


def read_local_file(config: Config, source: str) -> None:
    try:
        read_source(config, source)
    except OSError as error:
        if config.boolean("REQUIRE_LOCAL_CONFIG_FILE"):
            fix = "Create it, take it off LOCAL_CONFIG_FILE, or set REQUIRE_LOCAL_CONFIG_FILE = False."
            raise config.error("LOCAL_CONFIG_FILE", f"cannot read {source}: {error.strerror}", fix) from None
        if not isinstance(error, FileNotFoundError):
            config.warnings.append(f"{source} was skipped: {error.strerror}")


def read_directories(config: Config, directories: list[str]) -> None:
    for directory in filter(os.path.isdir, directories):
        try:
            for name in wanted_names(config, sorted(os.listdir(directory), key=os.fsencode)):
                path = os.path.join(directory, name)
                if os.path.isfile(path):
                    read_source(config, path)
        except OSError as error:
            cause = f"cannot read {error.filename}: {error.strerror}"
            raise config.error("LOCAL_CONFIG_DIR", cause, "Make it readable, or move it away.") from None


def wanted_names(config: Config, names: list[str]) -> list[str]:
    knob = "LOCAL_CONFIG_DIR_EXCLUDE_REGEXP"
    pattern = config.text(knob)
    if pattern == EXCLUDED_PATTERN:  # importing re would take longer than the whole load
        return [
            name for name in names if not name.startswith(EXCLUDED_PREFIXES) and not name.endswith(EXCLUDED_SUFFIXES)
        ]
    import re

    try:
        return [name for name in names if not (pattern and re.search(pattern, name))]
    except re.error as error:
        raise config.error(knob, f"{knob} is not a regular expression: {error}", "Correct it.") from None


def read_user_file(config: Config) -> None:
    name = config.text("USER_CONFIG_FILE")
    path = os.path.join(home_directory(config.environ), ".condor", name)
    if os.geteuid() != 0 and name and os.path.isfile(path) and os.access(path, os.R_OK):
        read_source(config, path)


def finish(config: Config) -> Config:
    for variable in config.environ:
        name = variable[len("_CONDOR_") :]
        if variable[: len("_CONDOR_")].upper() == "_CONDOR_" and name:
            config.assign(Setting(name, config.environ[variable].strip(), ENVIRONMENT))
    for setting in [setting for key, setting in config.assigned.items() if key.startswith("auto_use_")]:
        if config.boolean(setting.name, False):
            template = setting.name[len("auto_use_") :].replace("_", " : ", 1)
            read(config, Lines(f"use {template}", setting.name), setting)
    config.loading = False
    return config


def read(config: Config, lines: Lines, used: Setting | None = None) -> None:
    """Carry out the statements in `lines`. In a template, `used` says where the `use` stood."""
    for statement in statements(lines, config, ("use",)):
        place = used or Setting("", "", statement.lines.path, statement.line)
        try:
            carry_out(config, statement, place)
        except PoolError as error:
            config.reading.fail(error)


def carry_out(config: Config, statement: Statement, place: Setting) -> None:
    if statement.keyword == "use":
        use(config, statement, place)
    elif statement.keyword == "warning":
        config.warn(place, statement.value)
    elif not statement.keyword:
        assign(config, statement, place)
    elif not statement.value.startswith("["):  # a heading, as in an INI file
        raise statement.error(
            f"{statement.value[:60]!r} is not a setting",
            "Write NAME = value. To carry a value on to this line, end the one before with a backslash.",
        )


def use(config: Config, statement: Statement, place: Setting) -> None:
    from pool_daemons.config.templates import chosen

    try:
        for name, text in chosen(statement.value):
            read(config, Lines(text, name, statement.lines), Setting("", "", place.path, place.line, place.via or name))
    except PoolError as error:
        raise statement.error(error.cause, error.fix) from None


def assign(config: Config, statement: Statement, place: Setting) -> None:
    name, *stray = statement.name.split() or [""]
    if not name or name.strip(NAME_CHARACTERS):
        raise statement.error(
            f"{name[:60]!r} is not a name" if name else "this setting has no name",
            "Names hold letters, digits, _ and dots. If this carries on the line before, end that with a backslash.",
        )
    if stray:
        config.warn(place, f"this sets {name}; the {' '.join(stray)!r} after it means nothing")
    try:
        config.assign(Setting(name, statement.value, place.path, place.line, place.via))
    except PoolError as error:
        raise statement.error(error.cause, error.fix) from None
