"""The options that condor_submit_dag takes and passes on to condor_dagman, and the files that they lead to."""

from __future__ import annotations

import os

from pool_daemons.commands.cli import Flag
from pool_daemons.config import loader
from pool_daemons.config.lines import Lines, read_text
from pool_daemons.dag import read_dag
from pool_daemons.dag.rescue import rescue_numbers
from pool_daemons.errors import PoolError
from pool_daemons.submit.files import located

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pool_daemons.commands.cli import Arguments
    from pool_daemons.config import Config
    from pool_daemons.dag import Dag


class AnyCaseFlag(Flag):
    def accepts(self, word: str) -> bool:
        return super().accepts(word.lower())


F = AnyCaseFlag
LIMIT_KNOBS = {
    "maxjobs": "DAGMAN_MAX_JOBS_SUBMITTED",
    "maxidle": "DAGMAN_MAX_JOBS_IDLE",
    "maxpre": "DAGMAN_MAX_PRE_SCRIPTS",
    "maxpost": "DAGMAN_MAX_POST_SCRIPTS",
    "maxhold": "DAGMAN_MAX_HOLD_SCRIPTS",
}
INHERITED_FLAGS: list[Flag] = [  # sub-DAGs get these too
    F("f|orce", "", "start afresh: replace the files of an earlier run, and set its rescue files aside"),
    F("usedag|dir", "", "start each DAG file's relative paths in its own directory"),
    F("autor|escue", "0|1", "whether to carry on from the newest rescue file"),
    F("notif|ication", "WHEN", "when to send mail about the DAG's own job"),
    F("suppress|_notification", "", "send no mail about node jobs"),
    F("dont_suppress|_notification", "", "let each submit file decide on mail"),
    F("out|file_dir", "DIRECTORY", "where FILE.dagman.out goes"),
    F("import|_env", "", "give scripts and getenv all of your environment"),
    F("include|_env", "NAME,NAME", "give them these variables"),
    F("insert_env", "A=1;B=2", "set these variables for them"),
]
RUNNER_FLAGS: list[Flag] = [
    *INHERITED_FLAGS,
    F("maxj|obs", "COUNT", "the most nodes in the queue at once; for each limit, 0 means none"),
    F("maxi|dle", "COUNT", "submit no more nodes while this many jobs are idle"),
    F("maxpr|e", "COUNT", "the most PRE scripts at once"),
    F("maxpo|st", "COUNT", "the most POST scripts at once"),
    F("maxh|old", "COUNT", "the most HOLD scripts at once"),
    F("p|riority", "NUMBER", "add this to every node's priority"),
    F("con|fig", "FILE", "settings for this DAG alone"),
    F("dores|cuefrom", "NUMBER", "carry on from this rescue file, and set later ones aside"),
    F("alwaysrun|post", "", "run a POST script even if the PRE script failed"),
    F("dontalwaysrun|post", "", "do not"),
]


class Options:
    """A command line, as given in `directory`. The DAG's files are named after its first DAG file."""

    def __init__(self, arguments: Arguments, directory: str) -> None:
        if not arguments.words or not all(arguments.words):
            raise PoolError("no DAG file is named", "Write condor_submit_dag FILE; -help lists the options.")
        self.arguments = arguments
        self.directory = directory
        self.files = arguments.words
        self.rescue_stem = self.path("_multi" if len(self.files) > 1 else "")

    def path(self, suffix: str) -> str:
        return located(self.directory, self.files[0] + suffix)

    @property
    def report_path(self) -> str:
        if folder := self.arguments.value("outfile_dir"):
            return os.path.join(self.directory, folder, os.path.basename(self.path(".dagman.out")))
        return self.path(".dagman.out")

    def words_for(self, flags: list[Flag]) -> list[str]:
        names = {flag.name for flag in flags}
        return [word for given in self.arguments if given.name in names for word in (f"-{given.name}", *given.values)]

    def read(self, config: Config) -> Dag:
        """The DAG, whose own settings are added to `config`."""
        dag = read_dag(self.files, self.directory, own_directories="usedagdir" in self.arguments)
        named = {
            os.path.normpath(dag.locate(file)) for file in (self.arguments.value("config"), dag.config_file) if file
        }
        if len(named) > 1:
            raise PoolError(f"-config and the DAG's CONFIG line name different files: {dag.config_file}", "Drop one.")
        if path := named.pop() if named else config.text("DAGMAN_CONFIG_FILE"):
            try:
                loader.read(config, Lines(read_text(path), path))
            except OSError as error:
                raise PoolError(f"cannot read the DAG's configuration {path}: {error.strerror}") from None
            dag.warnings += [warning for warning in config.unsupported() if path in warning]
        return dag

    def limits(self, config: Config) -> dict[str, int]:
        limits = {name: self.arguments.integer(name, config.integer(knob)) for name, knob in LIMIT_KNOBS.items()}
        for name, limit in limits.items():
            if limit < 0:
                raise PoolError(f"-{name} ({LIMIT_KNOBS[name]}) cannot be {limit}", "For no limit, give 0.")
        return limits

    def switch(self, on: str, off: str, default: bool) -> bool:
        return next((given.name == on for given in reversed(self.arguments.given) if given.name in (on, off)), default)

    def rescue_number(self, config: Config) -> int:
        """The rescue file to carry on from, or 0."""
        if self.carries_on(config):
            return max(rescue_numbers(self.rescue_stem), default=0)
        return self.arguments.integer("dorescuefrom", 0)

    def carries_on(self, config: Config) -> bool:
        """Whether to go on from wherever the last run got to."""
        automatic = self.arguments.integer("autorescue", int(config.boolean("DAGMAN_AUTO_RESCUE")))
        return bool(automatic) and not self.arguments.integer("dorescuefrom", 0)
