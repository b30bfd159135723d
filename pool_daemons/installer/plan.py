"""From the inventory and each host's survey to what the roles will do, or to every reason why they must not start."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from pool_daemons.errors import PoolError, did_you_mean
from pool_daemons.installer import accounts, clones, engines, gateway, members, systems
from pool_daemons.installer.inventory import Host, manager_of
from pool_daemons.installer.members import Member, Survey
from pool_daemons.installer.problems import Problem, refuse
from pool_daemons.installer.release import Target

PURPOSES_THAT_INSTALL = ("install", "add", "rename", "upgrade", "restore")


class Planner:
    """`surveys` has the hosts that answered, and `selected` those that --limit lets this run change."""

    def __init__(
        self, purpose: str, hosts: list[Host], surveys: dict[str, Survey], selected: list[str], release: str
    ) -> None:
        self.purpose = purpose
        self.release = release
        self.selected = selected
        self.hosts = {host.name: host for host in hosts}
        self.manager = manager_of(hosts)
        self.settings = self.manager.settings
        self.is_htcondor = self.settings["pool_engine"] == engines.HTCONDOR
        self.surveys = surveys
        self.reached = [name for name in self.hosts if name in surveys and name in selected]
        recorded: list[Member] = surveys.get(self.manager.name, {}).get("record", [])
        self.record = {member["name"]: member for member in recorded}
        self.everyone = {
            host.name: members.describe(host, surveys.get(host.name), self.record.get(host.name)) for host in hosts
        }
        self.leaving = self._leaving() if purpose == "remove" else {}
        self.staying = [member for name, member in self.everyone.items() if name not in self.leaving]
        self.shared_identity = clones.shared_identity(self.staying, surveys)
        users = accounts.with_ids(self.settings["pool_users"], surveys)
        self.checkpoint_servers = [member for member in self.staying if "checkpoint" in member["roles"]]
        self.accounts = {name: accounts.needed(self.hosts[name], surveys[name], users) for name in self.reached}

    def plan(self) -> dict[str, Any]:
        if self.purpose != "uninstall" and self.manager.name not in self.surveys:
            raise PoolError(f"{self.manager.name}: the manager cannot be reached", "Check that ssh gets in.")
        if self.purpose == "upgrade" and self.settings["pool_personal"]:
            raise PoolError("a personal pool runs the code that is installed here", "Run site.yml to restart it.")
        if self.purpose == "upgrade" and self.is_htcondor:
            raise PoolError("HTCondor comes from the distribution", "Upgrade it with the hosts' package manager.")
        if self.purpose == "restore" and (self.is_htcondor or self.settings["pool_personal"]):
            raise PoolError("this playbook restores a system pool of pool-daemons", "See docs/backup.md.")
        refuse(self._problems())
        steps = {name: self._steps(name) for name in self.reached}
        refuse(self._too_old(steps))
        retired = [member["fqdn"] for member in self.leaving.values()]
        retired += [step["renamed_from"] for step in steps.values() if step["renamed_from"]]
        accounted_for = {*retired, *(member["fqdn"] for member in self.staying)}
        strays = [
            member
            for name, member in self.record.items()
            if name not in self.everyone and member["fqdn"] not in accounted_for
        ]
        placed = [member for member in self.staying if member["address"]]
        manager = self.everyone[self.manager.name]
        return {
            "purpose": self.purpose,
            "limit": self.selected,
            "members": placed,
            "record": placed + strays,
            "manager": manager,
            "domain": self.settings["pool_domain"].lower() or manager["fqdn"].partition(".")[2] or manager["fqdn"],
            "selected": [member for member in self.staying if member["name"] in self.selected],
            "hosts": steps,
            "leaving": list(self.leaving),
            "retired": retired,
            # Ansible would take a key named "unreachable" for this task's own failure.
            "out_of_reach": [name for name in self.hosts if name in self.selected and name not in self.surveys],
            "notes": list(self._notes(steps, strays)),
        }

    def _leaving(self) -> dict[str, Member]:
        """A dead host may be gone from the inventory already; the manager's record still has it."""
        known = self.record | self.everyone
        names = self.settings["pool_node"]
        if not names:
            raise PoolError("no host is named", "Add -e pool_node=NAME, with commas between several.")
        for name in names:
            if name not in known:
                fix = did_you_mean(name, list(known)) or f"The pool has {', '.join(known)}."
                raise PoolError(f"{name} is not in the pool", fix)
        for role in ("manager", "submit", "execute"):
            if all(name in names for name, host in self.hosts.items() if role in host.roles):
                raise PoolError(f"the pool would have no {role} host left", "To remove it all, run uninstall.yml.")
        if left_out := [name for name in [self.manager.name, *names] if name in self.hosts.keys() - self.selected]:
            raise PoolError(f"--limit leaves out {', '.join(left_out)}", "Run this without --limit.")
        return {name: known[name] for name in names}

    def _problems(self) -> Iterator[Problem]:
        if self.purpose in ("verify", "uninstall"):
            return
        yield from members.clashes(self.staying, self.surveys)
        if self.purpose in PURPOSES_THAT_INSTALL:
            yield from accounts.clashes(self.accounts, self.surveys)
        for name in self.reached:
            survey = self.surveys[name]
            if self.purpose in PURPOSES_THAT_INSTALL:
                for error in systems.obstacles(self.hosts[name], survey, self.surveys[self.manager.name]):
                    yield name, error
            if self._renamed_from(name) and self.purpose != "rename" and name not in self.leaving:
                cause = f"it was installed as {survey['installed_as']}, and is now {self.everyone[name]['fqdn']}"
                yield name, PoolError(cause, "Run playbooks/rename-node.yml, which drains it first.")
            is_new = name not in self.record and not self.settings["pool_personal"]
            if (is_new or self._renamed_from(name)) and self.manager.name not in self.selected:
                yield name, PoolError("the other hosts must learn of it first", "Run this once without --limit.")
            if name in self.leaving and survey["has_checkpoints"] and not self.settings["pool_force"]:
                fix = "Wait for those jobs. To have them start from the beginning, add -e pool_force=true."
                yield name, PoolError("it holds jobs' checkpoints", fix)
            if self.purpose == "remove" and survey["engine"] not in ("", self.settings["pool_engine"]):
                yield name, PoolError(f"it has {survey['engine']} installed", "Set pool_engine to match.")
            has_joined = survey["installed_as"] == self.everyone[name]["fqdn"]
            if self.purpose in ("upgrade", "remove") and not has_joined and name not in self.leaving:
                yield name, PoolError("it has not joined the pool yet", "Run site.yml first.")

    def _too_old(self, steps: dict[str, Any]) -> Iterator[Problem]:
        """A running host keeps its release, which must know of everything that the inventory asks for."""
        if self.purpose in ("verify", "uninstall"):
            return
        has_services = any(host.has_services for host in self.hosts.values())
        for name, step in steps.items():
            lacks_services = has_services and "check_services" not in self.surveys[name]["steps"]
            if step.get("outdated") and (lacks_services or step["needs_release"]):
                cause = "its release lacks what pool_java, pool_web or the groups gateway and checkpoint need"
                yield name, PoolError(cause, "Run playbooks/upgrade.yml first.")

    def _cloned_from(self, name: str) -> str:
        return clones.cloned_from(self.everyone[name], list(self.everyone.values()), self.surveys)

    def _renamed_from(self, name: str) -> str:
        installed_as: str = self.surveys[name]["installed_as"]
        return "" if installed_as == self.everyone[name]["fqdn"] or self._cloned_from(name) else installed_as

    def _steps(self, name: str) -> dict[str, Any]:
        host, survey = self.hosts[name], self.surveys[name]
        # A server keeps its own jobs' checkpoints. The other hosts use the first.
        servers = sorted(self.checkpoint_servers, key=lambda server: server["name"] != name)
        steps = {
            **self.everyone[name],
            "checkpoint_server": servers[0]["fqdn"] if servers else "",
            "gateway": gateway.files(host.settings) if "gateway" in host.roles else {},
            "java": host.runs_java,
            "web": host.serves_page,
            "has_services": host.has_services,
            "extra_packages": host.settings["pool_packages"],
            "accounts": self.accounts[name],
            "cloned_from": self._cloned_from(name),
            "renamed_from": self._renamed_from(name),
            "shared_identity": self.shared_identity.get(name, []),
        }
        system = systems.system_of(survey)
        if self.settings["pool_personal"] or not system:
            return steps
        target = Target(
            systems.python_version(survey, system), survey["architecture"], survey["glibc"], host.serves_page
        )
        newest = f"{self.release}-python{target.python}"
        # New code means a restart, so a running host gets it from upgrade.yml alone.
        keeps_release = survey["running"] and self.purpose != "upgrade" and not steps["cloned_from"]
        keeps_release &= not self.is_htcondor  # there, only the installer's steps come from the release
        release = survey["release"] if keeps_release and survey["release"] in survey["releases"] else newest
        return steps | {
            "packager": system.packager,
            "packages": systems.missing_packages(host, survey, system),
            "target": asdict(target),
            "release": release,
            "outdated": release != newest,
            "needs_release": release not in survey["web_releases" if host.serves_page else "releases"],
        }

    def _notes(self, steps: dict[str, Any], strays: list[Member]) -> Iterator[str]:
        if self.purpose not in ("install", "add"):
            return
        if outdated := [name for name, step in steps.items() if step.get("outdated")]:
            yield f"{', '.join(outdated)}: left on the running release. playbooks/upgrade.yml installs {self.release}."
        for name in (name for name in self.reached if "gateway" in self.hosts[name].roles):
            known = {*self.surveys[name]["uids"], *(account["name"] for account in self.accounts[name])}
            if lacking := sorted({row["account"] for row in self.hosts[name].settings["pool_gateway_map"]} - known):
                yield f"{name}: pool_gateway_map names {', '.join(lacking)}, not found there. Add each to pool_users."
        manager_is_bare = not self.surveys[self.manager.name]["release"]
        if manager_is_bare and not self.is_htcondor and any(survey["release"] for survey in self.surveys.values()):
            yield f"{self.manager.name} starts with an empty queue. If you have a backup, see docs/backup.md."
        for stray in strays:
            yield (
                f"{stray['name']} has left the inventory, but its certificate is still good. "
                f"Run playbooks/remove-node.yml -e pool_node={stray['name']}"
            )
