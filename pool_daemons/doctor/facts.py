"""What the probe reports of a host. No fact is secret: a key is described by its file, and a token by its claims."""

from dataclasses import dataclass, field
from typing import Any

FULL_SHARE = 0.95
AMPLE_BYTES = 20 << 30  # on a large disk, the last twentieth is still plenty
SCANT_BYTES = 100 << 20

ROLE_OF_DAEMON = {
    "collector": "manager",
    "negotiator": "manager",
    "schedd": "submit",
    "startd": "execute",
    "gateway": "gateway",
    "ckpt_server": "checkpoint",
}

# The kinds of secret.
HOST_KEY = "this host's key"
AUTHORITY_KEY = "the pool's signing key or password"
TOKEN_KEY = "a key that signs tokens"
OWN_SECRET = "a secret"  # a token, or any other that only its owner reads


@dataclass
class Request:
    """What the inventory says of a host; empty when the doctor examines the host that it runs on."""

    pool_dir: str = ""
    roles: list[str] = field(default_factory=list)
    is_upstream: bool = False


@dataclass
class Trouble:
    cause: str
    fix: str


@dataclass
class Entry:
    """A file or directory."""

    path: str
    uid: int
    gid: int
    mode: int
    is_directory: bool = False
    has_acl: bool = False  # then the group's bits also apply to accounts that the list names


@dataclass
class Configuration:
    path: str = ""
    is_complete: bool = True  # if not, `knobs` holds what the first file says
    troubles: list[Trouble] = field(default_factory=list)
    knobs: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    unread: str = ""  # the installer's file, if it is not among them
    owner: int = 0
    is_trusted: bool = True  # whether the probe may run the programs that it names
    is_personal: bool = False
    is_upstream: bool = False

    def text(self, knob: str) -> str:
        return self.knobs.get(knob, "")

    @property
    def daemons(self) -> set[str]:
        return set(self.text("DAEMON_LIST").replace(",", " ").lower().split())

    @property
    def roles(self) -> set[str]:
        return {ROLE_OF_DAEMON[name] for name in self.daemons if name in ROLE_OF_DAEMON}


@dataclass
class Boot:
    """Paths here have their links resolved."""

    unit_state: str | None = None  # systemd's UnitFileState; "" with no unit, None with no systemd
    unit_variable: str = ""  # CONDOR_CONFIG, as the unit sets it
    default_config: str = ""  # what is found with no variable set
    profiles: dict[str, str] = field(default_factory=dict)  # each login file that sets CONDOR_CONFIG, and to what


@dataclass
class Account:
    name: str
    uid: int
    gid: int


@dataclass
class Space:
    device: int
    used_bytes: int
    free_bytes: int
    inodes: int
    free_inodes: int

    @property
    def lacks_bytes(self) -> bool:
        size = self.used_bytes + self.free_bytes
        is_full = self.used_bytes >= FULL_SHARE * size and self.free_bytes < AMPLE_BYTES
        return size > 0 and (is_full or self.free_bytes < SCANT_BYTES)

    @property
    def lacks_inodes(self) -> bool:
        return self.free_inodes < (1 - FULL_SHARE) * self.inodes


@dataclass
class Directory:
    knob: str
    entry: Entry
    space: Space
    open_files: list[Entry] = field(default_factory=list)  # directly in it, and writable by all
    largest: dict[str, int] = field(default_factory=dict)  # bytes by name; only if room is short


@dataclass
class Secret:
    kind: str
    entry: Entry
    owner: int = 0  # whose it should be


@dataclass
class Token:
    path: str
    is_system: bool
    is_damaged: bool = False
    issuer: str = ""
    expires: float | None = None
    scopes: list[str] = field(default_factory=list)


@dataclass
class Certificates:
    """In PEM; "" if the file is missing or holds none."""

    host: str = ""
    authority: str = ""
    has_key: bool = False
    key_fits: bool | None = None  # None if that could not be tried
    revoked: list[str] = field(default_factory=list)


@dataclass
class Programs:
    architecture: str = ""  # the host's
    built_for: dict[str, str] = field(default_factory=dict)  # for each architecture found, one program or library
    failure: str = ""


@dataclass
class Daemons:
    states: dict[str, str] = field(default_factory=dict)  # by name, such as "schedd": the state letter of ps
    query_failure: str = ""


@dataclass
class Peer:
    """A host as etc/members.json records it."""

    name: str
    address: str
    roles: list[str]
    names: list[str]
    ssh_keys: list[str] = field(default_factory=list)


@dataclass
class Names:
    own: dict[str, list[str]] = field(default_factory=dict)  # what the resolver answers for this host's names
    hosts_file: dict[str, str] = field(default_factory=dict)  # each name's first IPv4 address
    known_hosts: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class RootLogins:
    trust_files: list[str] = field(default_factory=list)  # such as .shosts, with an entry that lets a host in
    own_keys: dict[str, str] = field(default_factory=dict)  # the public half of each of root's keys, by path
    accepted_keys: list[str] = field(default_factory=list)


@dataclass
class Facts:
    """A part that could not be gathered is None or empty, and `unchecked` says why."""

    hostname: str = ""
    started: float = 0
    ended: float = 0
    is_root: bool = True
    roles: list[str] = field(default_factory=list)
    configuration: Configuration = field(default_factory=Configuration)
    boot: Boot | None = None
    accounts: list[Account] = field(default_factory=list)  # condor, and whoever has the uid in CONDOR_IDS
    directories: list[Directory] = field(default_factory=list)
    guarded: list[Entry] = field(default_factory=list)  # configuration, code and trusted keys, and all above them
    secrets: list[Secret] = field(default_factory=list)
    tokens: list[Token] = field(default_factory=list)
    certificates: Certificates | None = None
    programs: Programs | None = None
    daemons: Daemons | None = None
    names: Names | None = None
    peers: list[Peer] = field(default_factory=list)
    closed_ports: dict[str, Trouble] = field(default_factory=dict)  # by peer
    root_logins: RootLogins = field(default_factory=RootLogins)
    survey: dict[str, Any] = field(default_factory=dict)  # the installer's, with an inventory
    unchecked: list[str] = field(default_factory=list)
