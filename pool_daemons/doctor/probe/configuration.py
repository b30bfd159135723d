"""Finds the host's configuration and reads it as its master would."""

import os
import re
from contextlib import suppress

from pool_daemons.config import Config, includes, loader
from pool_daemons.config.values import bad_values
from pool_daemons.doctor.facts import Boot, Configuration, Request, Trouble
from pool_daemons.doctor.probe.programs import architecture_of
from pool_daemons.doctor.probe.reading import run
from pool_daemons.errors import PoolError

DEFAULT_POOL_DIR = "/usr/local/condor"
KNOBS = """
    BIN SBIN RELEASE_DIR LOG SPOOL EXECUTE LOCK CKPT_SERVER_DIR DAEMON_LIST CONDOR_IDS PERSONAL_POOL
    COLLECTOR_HOST COLLECTOR_PORT FULL_HOSTNAME NETWORK_HOSTNAME NETWORK_INTERFACE TRUST_DOMAIN
    POOL_KEY_DIR POOL_CA_FILE POOL_CERT_FILE POOL_KEY_FILE POOL_REVOKED_FILE POOL_SIGNING_KEY_FILE POOL_TOKEN_KEY_DIR
    SEC_PASSWORD_FILE SEC_PASSWORD_DIRECTORY SEC_TOKEN_POOL_SIGNING_KEY_FILE SEC_TOKEN_SYSTEM_DIRECTORY
    SEC_TOKEN_DIRECTORY AUTH_SSL_CLIENT_KEYFILE POOL_GATEWAY_MAP_FILE POOL_GATEWAY_BAN_FILE POOL_GATEWAY_CA_DIR
"""


def gather(request: Request, boot: Boot) -> Configuration:
    path = locate(request, boot)
    if not path:
        return Configuration(is_complete=False)
    found = Configuration(os.path.realpath(path))
    with suppress(OSError):  # reading it will say what is wrong
        found.owner = os.stat(path).st_uid
    is_system = found.path in (boot.unit_variable, boot.default_config)
    found.is_trusted = is_system or found.owner in (0, os.geteuid())
    _read(found, path)
    is_users = found.owner != 0 and not is_system and not found.text("CONDOR_IDS")
    found.is_personal = found.is_personal or (is_users and found.path not in boot.profiles.values())
    found.is_upstream = bool(architecture_of(os.path.join(found.text("SBIN"), "condor_master")))
    if found.is_upstream and found.is_trusted:
        _ask_upstream(found)
    installed = os.path.realpath(_installed(request))
    if request.is_upstream and found.is_complete and installed not in map(os.path.realpath, found.files):
        found.unread = installed
    return found


def _installed(request: Request) -> str:
    return os.path.expanduser(os.path.join(request.pool_dir or DEFAULT_POOL_DIR, "etc/condor_config"))


def locate(request: Request, boot: Boot) -> str:
    """The pool's own file is examined even where nothing leads to it."""
    installed = _installed(request)
    if request.is_upstream:  # the first file is the package's, and leads to the installer's
        places = [boot.default_config, boot.unit_variable]
    elif request.pool_dir:
        places = [installed, boot.unit_variable, boot.default_config, *boot.profiles.values()]
    elif named := os.environ.get("CONDOR_CONFIG"):
        return os.path.abspath(named)
    else:
        places = [*loader.usual_places(os.environ), boot.unit_variable, *boot.profiles.values(), installed]
    return next((path for path in places if os.path.isabs(path) and os.path.exists(path)), "")


def _read(found: Configuration, path: str) -> None:
    def refuse(command: str, directory: str = "") -> tuple[str, str]:
        raise PoolError(f"it runs `{command}`, and belongs to uid {found.owner}", "Run the doctor as that user.")

    # This process is the probe's alone, so the loader can be kept from writing and from running a stranger's commands.
    includes.save = lambda path, text: None
    if not found.is_trusted:
        includes.command_output = refuse
    environment = os.environ | {"CONDOR_CONFIG": path}
    try:
        config = loader.load("MASTER", environment)
        found.troubles = [_trouble(error) for error in bad_values(config)]
    except PoolError as error:
        found.troubles, found.is_complete = [_trouble(error)], False
        config = Config("MASTER", environment, "")
        with suppress(PoolError):
            loader.read_root(config)
        config.loading = False
    found.files = [os.path.abspath(file) for file in config.files if not file.endswith("|")]
    for knob in KNOBS.split():
        with suppress(PoolError):
            found.knobs[knob] = config.text(knob)
    with suppress(PoolError):
        found.is_personal = config.boolean("PERSONAL_POOL", False)


def _ask_upstream(found: Configuration) -> None:
    """HTCondor has templates and defaults of its own, so on its hosts it has the last word."""
    tool = os.path.join(found.text("BIN"), "condor_config_val")
    dump, failure = run([tool, "-subsystem", "MASTER", "-dump", "-expand"], found.path)
    if not failure:
        values = {name.upper(): value.strip() for name, value in re.findall(r"(?m)^(\w+) =(.*)", dump)}
        found.knobs = {knob: values.get(knob, "") for knob in KNOBS.split() if not knob.startswith("POOL_")}
        found.files = re.findall(r"(?m)^#\s+(/.*[^|\n])$", dump) or found.files
        found.troubles, found.is_complete = [], True
    elif "rror" in failure and not found.troubles:  # any other failure is the program's
        found.troubles = [Trouble("HTCondor cannot read it", f"Run `{tool} -summary` to see why.")]


def _trouble(error: PoolError) -> Trouble:
    # A line that is no setting may be a secret, in a file that does not belong among the configuration.
    cause = re.sub(r"""(['"]).*\1 is not a (setting|name)""", r"this is not a \2", str(error).removesuffix(error.fix))
    return Trouble(cause.strip(), error.fix)
