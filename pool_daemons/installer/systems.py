"""Which hosts can run the daemons, and what each needs from its distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pool_daemons.errors import PoolError
from pool_daemons.installer import engines
from pool_daemons.installer.inventory import Host
from pool_daemons.installer.members import Survey

ARCHITECTURES = ("x86_64", "aarch64")
MOST_CLOCK_SKEW = 60


@dataclass(frozen=True)
class System:
    """How to supply a host. `python` is the version to install where the host has no 3.11 or newer."""

    packager: str
    mailer: list[str]
    java: str
    python: str = "3.11"


APT = System("apt", ["bsd-mailx"], "default-jre-headless")
DNF = System("dnf", ["s-nail", "postfix"], "java-21-openjdk-headless")
# By the id in /etc/os-release, with the oldest release that has Python 3.11.
SYSTEMS = {"debian": (12, APT), "ubuntu": (22, APT), "fedora": (37, DNF), "rhel": (9, DNF)}
SUPPORTED = "Debian 12, Ubuntu 22.04, Red Hat 9 and its rebuilds, or newer"


def system_of(survey: Survey) -> System | None:
    own, *relatives = survey["system_ids"]
    name = own if own in SYSTEMS else "rhel" if "rhel" in relatives else ""
    if not name:
        return None
    oldest, system = SYSTEMS[name]
    major = survey["system_version"].partition(".")[0]  # Debian's testing release has none
    return system if not major or int(major) >= oldest else None


def python_version(survey: Survey, system: System) -> str:
    return str(survey["python"]["version"]) if survey["python"] else system.python


def missing_packages(host: Host, survey: Survey, system: System) -> list[str]:
    packages = []
    if not survey["python"] or not survey["python"]["has_venv"]:
        packages.append(f"python{python_version(survey, system)}" + ("-venv" if system is APT else ""))
    if host.settings["pool_admin_email"] and not survey["has_mailer"]:
        packages += system.mailer
    if host.settings["pool_engine"] == engines.HTCONDOR and not survey["has_htcondor"]:
        packages.append(engines.PACKAGE)
    if host.runs_java and not survey["has_java"]:
        packages.append(system.java)
    return packages + [name for name in host.settings["pool_packages"] if name not in survey["packages"]]


def clock_skew(offset: Sequence[float], manager_offset: Sequence[float]) -> Iterator[PoolError]:
    """Each clock is known to lie within a range round the controller's; only a gap between the ranges is certain."""
    (earliest, latest), (manager_earliest, manager_latest) = offset, manager_offset
    if (skew := max(earliest - manager_latest, manager_earliest - latest)) > MOST_CLOCK_SKEW:
        yield PoolError(f"its clock is {skew:.0f} s from the manager's", "Run chrony or systemd-timesyncd on both.")


def obstacles(host: Host, survey: Survey, manager_survey: Survey) -> Iterator[PoolError]:
    settings = host.settings
    if survey["foreign_path"]:
        cause = f"{survey['foreign_path']} holds something that this installer did not put there"
        yield PoolError(cause, "Move it away. To use another directory for the pool, set pool_dir.")
    if survey["free_mib"] < settings["pool_min_free_mib"]:
        cause = f"{settings['pool_dir']} has {survey['free_mib']} MiB free"
        yield PoolError(cause, f"Make room for {settings['pool_min_free_mib']} MiB (pool_min_free_mib).")
    if survey["port_error"]:
        cause = f"port {settings['pool_port']} cannot be used: {survey['port_error']}"
        fix = f"Move the pool with pool_port, for example: -e pool_port={survey['free_port']}"
        yield PoolError(cause, fix + (" (or --port, with poolctl up)" if settings["pool_personal"] else ""))
    if settings["pool_personal"]:
        return
    yield from engines.obstacles(host, survey)
    if not system_of(survey):
        yield PoolError(f"{survey['system_ids'][0]} {survey['system_version']} is not supported", f"Use {SUPPORTED}.")
    if survey["architecture"] not in ARCHITECTURES:
        yield PoolError(f"there are no wheels for {survey['architecture']}", f"Use {' or '.join(ARCHITECTURES)}.")
    if not survey["has_systemd"]:
        yield PoolError("systemd is not running", "Boot the host with systemd. A personal pool needs none.")
    yield from clock_skew(survey["clock_offset"], manager_survey["clock_offset"])
    if survey["has_authority"] and "manager" not in host.roles and not manager_survey["has_authority"]:
        yield PoolError(
            "it holds the pool's signing key, but another host is now the manager",
            f"Move ca.key, ca.pem, pool_password, revoked and issued in {settings['pool_dir']}/etc/keys to that host.",
        )
