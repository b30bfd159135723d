"""Facts about this host and process, each worked out only when a value asks for it."""

from __future__ import annotations

import os
import sys

from pool_daemons import CONDOR_VERSION
from pool_daemons.errors import PoolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from pool_daemons.config.settings import Settings

ARCHITECTURES = {"x86_64": "X86_64", "i386": "INTEL", "i586": "INTEL", "i686": "INTEL"}
DISTRIBUTIONS = {
    "almalinux": "AlmaLinux",
    "amzn": "AmazonLinux",
    "centos": "CentOS",
    "opensuse-leap": "openSUSE",
    "rhel": "RedHat",
    "sles": "SLES",
}


def detect(name: str, settings: Settings) -> str:
    """The value of a knob of the kind "detected"; empty if this host has none."""
    if name.startswith("IS"):
        return str(name[2:] == settings.subsystem.upper()).lower()
    if name.startswith("UTSNAME_"):
        return str(getattr(os.uname(), name.removeprefix("UTSNAME_").lower()))
    if name.startswith("OPSYS"):
        return distribution()[name]
    return str(FACTS[name](settings))


def knob(settings: Settings, key: str) -> str:
    return (settings.value(key) or "").strip()


def is_on(settings: Settings, key: str) -> bool:
    return knob(settings, key).lower() in ("true", "t", "yes", "1")


def remembered(settings: Settings, find: Callable[..., str], *question: str) -> str:
    key = (find.__name__, *question)
    if key not in settings.facts:
        settings.facts[key] = find(*question)
    return settings.facts[key]


def given_name(settings: Settings) -> str:
    """This host's name as far as it is known without asking the resolver."""
    if name := knob(settings, "network_hostname"):
        return name
    if is_on(settings, "no_dns") and knob(settings, "default_domain_name"):
        return ip_address(settings).replace(".", "-").replace(":", "-")
    return os.uname().nodename


def full_hostname(settings: Settings) -> str:
    name = given_name(settings)
    if "." not in name and not knob(settings, "network_hostname") and not is_on(settings, "no_dns"):
        name = remembered(settings, canonical_name, name)
    domain = knob(settings, "default_domain_name").strip(".")
    return f"{name}.{domain}" if domain and "." not in name else name


def canonical_name(name: str) -> str:
    import _socket  # `socket`, or a name passed as str, would import far more

    try:
        found = _socket.getaddrinfo(os.fsencode(name), None, flags=_socket.AI_CANONNAME)[0][3]
    except OSError:
        return name
    return found if "." in found and not found.startswith("localhost") else name


def ip_address(settings: Settings, version: str = "") -> str:
    interface = knob(settings, "network_interface") or "*"
    if interface.count(".") == 3 and not interface.strip("0123456789.") and interface != "0.0.0.0":
        return "" if version == "6" else interface
    address = remembered(settings, best_address, interface, version)
    if not address and not version:
        raise PoolError(
            f"NETWORK_INTERFACE = {interface} matches no interface that is up", "`ip -brief address` lists them."
        )
    return address


def best_address(interfaces: str, version: str) -> str:
    """Among the addresses that match by name or number: outward before loopback, IPv4 first, public before private."""
    from fnmatch import fnmatchcase
    from ipaddress import ip_address

    import psutil

    patterns = ["*" if word in ("0.0.0.0", "::") else word.lower() for word in interfaces.replace(",", " ").split()]
    states = psutil.net_if_stats()
    addresses = [
        ip_address(entry.address.partition("%")[0])
        for name, entries in psutil.net_if_addrs().items()
        if name not in states or states[name].isup
        for entry in entries
        if entry.family.name in ("AF_INET", "AF_INET6")
        if any(fnmatchcase(name.lower(), pattern) or fnmatchcase(entry.address, pattern) for pattern in patterns)
    ]
    usable = [ip for ip in addresses if version in ("", str(ip.version)) and not (ip.version == 6 and ip.is_link_local)]
    return str(min(usable, key=lambda ip: (ip.is_loopback, ip.is_link_local, ip.version, ip.is_private), default=""))


def physical_cpus() -> int:
    import psutil

    return psutil.cpu_count(logical=False) or os.cpu_count() or 1


def detected_cpus(settings: Settings) -> int:
    return (os.cpu_count() or 1) if is_on(settings, "count_hyperthread_cpus") else physical_cpus()


def cpu_limit(settings: Settings) -> int:
    """Inside another batch system's job, the share that it was given."""
    limits = [settings.environ.get(name, "") for name in ("OMP_THREAD_LIMIT", "SLURM_CPUS_ON_NODE")]
    return min([detected_cpus(settings), *(int(limit) for limit in limits if limit.isdecimal() and int(limit))])


def user_name() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return ""


def condor_home() -> str:
    home = os.path.expanduser("~condor")
    return "" if home == "~condor" else home


def distribution() -> dict[str, str]:
    try:
        with open("/etc/os-release", encoding="utf-8") as file:
            release = {key: value.strip().strip("\"'") for key, _, value in (line.partition("=") for line in file)}
    except OSError:
        release = {}
    identifier = release.get("ID", "linux")
    name = DISTRIBUTIONS.get(identifier, identifier.capitalize())
    major, minor, *_ = [int(part) for part in release.get("VERSION_ID", "").split(".") if part.isdecimal()] + [0, 0]
    return {
        "OPSYSNAME": name,
        "OPSYSSHORTNAME": name,
        "OPSYSLONGNAME": release.get("PRETTY_NAME", name).removesuffix(f" ({release.get('VERSION_CODENAME')})"),
        "OPSYSMAJORVER": str(major),
        "OPSYSVER": str(major * 100 + minor),
        "OPSYSANDVER": f"{name}{major}",
    }


FACTS: dict[str, Callable[[Settings], str | int]] = {
    "FULL_HOSTNAME": full_hostname,
    "HOSTNAME": lambda settings: given_name(settings).partition(".")[0],
    "IP_ADDRESS": ip_address,
    "IPV4_ADDRESS": lambda settings: ip_address(settings, "4"),
    "IPV6_ADDRESS": lambda settings: ip_address(settings, "6"),
    "IP_ADDRESS_IS_IPV6": lambda settings: str(":" in ip_address(settings)).lower(),
    "DETECTED_CPUS": detected_cpus,
    "DETECTED_CPUS_LIMIT": cpu_limit,
    "DETECTED_CORES": lambda _: os.cpu_count() or 1,
    "DETECTED_PHYSICAL_CPUS": lambda _: physical_cpus(),
    "DETECTED_MEMORY": lambda _: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20,
    "ARCH": lambda _: ARCHITECTURES.get(os.uname().machine, os.uname().machine),
    "UNAME_ARCH": lambda _: os.uname().machine,
    "UNAME_OPSYS": lambda _: os.uname().sysname,
    "SUBSYSTEM": lambda settings: settings.subsystem,
    "LOCALNAME": lambda settings: settings.local_name or settings.subsystem,
    "TILDE": lambda _: condor_home(),
    "USERNAME": lambda _: user_name(),
    "REAL_UID": lambda _: os.getuid(),
    "REAL_GID": lambda _: os.getgid(),
    "PID": lambda _: os.getpid(),
    "PPID": lambda _: os.getppid(),
    "CONDORISADMIN": lambda _: str(os.getuid() == 0 or user_name() == "condor").lower(),
    "CONDOR_VERSION": lambda _: CONDOR_VERSION.split()[1],
    "RELEASE_DIR": lambda _: sys.prefix,
}
