"""Every host's facts against the inventory and each other, judged as the installer judges its surveys."""

from collections.abc import Iterator, Sequence

from pool_daemons.doctor.facts import Peer
from pool_daemons.doctor.rules import Problem, listed, trust
from pool_daemons.doctor.rules.host import as_findings, has_error, is_down, problems_of, query_failures
from pool_daemons.doctor.shipping import Examined
from pool_daemons.installer import accounts, clones, members, systems
from pool_daemons.installer.inventory import Host, manager_of
from pool_daemons.keys.certificates import roles_in
from pool_daemons.lint.findings import Finding
from pool_daemons.lint.rule import WARNING

Located = tuple[str, Problem]  # with the host concerned
IDENTITIES = {"machine_id": "machine id", "ssh_keys": "SSH host key"}


class Pool:
    """`examined` has the hosts that answered."""

    def __init__(self, hosts: Sequence[Host], examined: dict[str, Examined]) -> None:
        self.hosts = {host.name: host for host in hosts}
        self.manager = manager_of(list(hosts))
        self.examined = examined
        self.facts = {name: each.facts for name, each in examined.items()}
        self.surveys = {
            name: facts.survey | {"installed_as": facts.configuration.text("NETWORK_HOSTNAME")}
            for name, facts in self.facts.items()
            if facts.survey
        }
        records = [self.facts[name].peers for name in [self.manager.name, *self.facts] if name in self.facts]
        self.record = {peer.name: peer for peer in next(filter(None, records), [])}
        self.members = {host.name: self._member(host) for host in hosts}

    def _member(self, host: Host) -> members.Member:
        record = None
        if peer := self.record.get(host.name):
            record = members.Member(
                name=peer.name,
                fqdn=next(iter(peer.names), peer.name),
                address=peer.address,
                roles=peer.roles,
                names=peer.names,
                machine_id="",
                ssh_keys=peer.ssh_keys,
            )
        return members.describe(host, self.surveys.get(host.name), record)

    def judge(self) -> list[Finding]:
        peers = [
            Peer(name, member["address"], member["roles"], member["names"], member["ssh_keys"])
            for name, member in self.members.items()
            if member["address"]
        ]
        down = {name for name, facts in self.facts.items() if is_down(facts)}
        problems = {name: problems_of(facts, peers, down) for name, facts in self.facts.items()}
        if not self.manager.settings["pool_personal"]:
            ids = list(self.ids())
            # Of condor these say the same as a host's own finding, and can also name a free uid.
            for name in {name for name, problem in ids if "pool_uid" in problem.fix}:
                problems[name] = [problem for problem in problems[name] if problem.rule != "H05"]
            rules = [self.clones, self.clocks, self.membership, self.authority, self.root_keys]
            for name, problem in [*ids, *(located for rule in rules for located in rule())]:
                problems.setdefault(name, []).append(problem)
        findings = {name: as_findings(name, own) for name, own in problems.items()}
        if self.manager.name in self.facts and not has_error(findings[self.manager.name]):
            for name, facts in self.facts.items():
                findings[name] += query_failures(name, facts, findings[name])
        return [finding for own in findings.values() for finding in own]

    def ids(self) -> Iterator[Located]:
        users = accounts.with_ids(self.manager.settings["pool_users"], self.surveys)
        needs = {name: accounts.needed(self.hosts[name], survey, users) for name, survey in self.surveys.items()}
        for name, error in accounts.clashes(needs, self.surveys):
            yield name, Problem("H05", error.cause, error.fix)

    def clones(self) -> Iterator[Located]:
        present = [self.members[name] for name in self.surveys]
        holders: dict[str, list[str]] = {}
        for member in present:
            for mark in [member["machine_id"], *member["ssh_keys"]]:
                holders.setdefault(mark, []).append(member["name"])
        for name, kinds in clones.shared_identity(present, self.surveys).items():
            marks = {"machine_id": [self.members[name]["machine_id"]], "ssh_keys": self.members[name]["ssh_keys"]}
            twins = sorted({twin for kind in kinds for mark in marks[kind] for twin in holders[mark]} - {name})
            if kinds:
                cause = f"it has the same {' and '.join(IDENTITIES[kind] for kind in kinds)} as {listed(twins)}"
                yield name, Problem("H08", cause, "Run site.yml, which gives it its own.")

    def clocks(self) -> Iterator[Located]:
        if manager := self.examined.get(self.manager.name):
            for name, each in self.examined.items():
                for error in systems.clock_skew(each.clock_offset, manager.clock_offset):
                    yield name, Problem("H15", error.cause, error.fix)

    def membership(self) -> Iterator[Located]:
        for name, peer in self.record.items():
            if name not in self.hosts and not any(peer.names[:1] == [each["fqdn"]] for each in self.members.values()):
                cause = f"{name} has left the inventory, but is still a member of the pool"
                fix = f"Run playbooks/remove-node.yml -e pool_node={name}, or list it again."
                yield self.manager.name, Problem("H07", cause, fix)
        for name, survey in self.surveys.items():
            member, found = self.members[name], self.facts[name].configuration
            if member["address"] and member["address"] not in survey["addresses"]:
                yield name, Problem("H07", f"it does not have its pool_address, {member['address']}", "Run site.yml.")
            if survey["installed_as"] not in ("", member["fqdn"]):
                cause = f"it was installed as {survey['installed_as']}, and is now {member['fqdn']}"
                yield name, Problem("H07", cause, "Run site.yml if it is a clone, and else playbooks/rename-node.yml.")
            is_overridden = "DAEMON_LIST" in map(str.upper, self.hosts[name].settings["pool_config"])
            if found.is_complete and not is_overridden and found.roles != set(member["roles"]):
                cause = f"DAEMON_LIST is {found.text('DAEMON_LIST')}, but it is in {listed(member['roles'])}"
                yield name, Problem("H17", cause, "Run site.yml.", WARNING)

    def authority(self) -> Iterator[Located]:
        managers = self.facts[self.manager.name].certificates if self.manager.name in self.facts else None
        for name, facts in self.facts.items():
            if not (managers and facts.certificates and (certificate := trust.parsed(facts.certificates.host))):
                continue
            path, held = facts.configuration.text("POOL_CERT_FILE"), facts.certificates
            if held.authority and managers.authority and held.authority.split() != managers.authority.split():
                yield name, Problem("H14", "it trusts another authority than the manager's", "Run site.yml.")
            elif trust.is_revoked(certificate, managers) and not trust.is_revoked(certificate, held):
                yield name, Problem("H14", f"{path} has been revoked on the manager", trust.RENEW)
            elif extra := sorted(roles_in(certificate) - set(facts.roles)):
                cause = f"{path} allows the role {listed(extra)}, which the inventory does not give it"
                yield name, Problem("H11", cause, trust.RENEW)

    def root_keys(self) -> Iterator[Located]:
        """The manager may log in to the others. Root on a worker is only one exploit away from a job."""
        accepting: dict[str, list[str]] = {}
        for name, facts in self.facts.items():
            for key in facts.root_logins.accepted_keys:
                accepting.setdefault(key, []).append(name)
        for name, facts in self.facts.items():
            for path, key in facts.root_logins.own_keys.items():
                others = [other for other in accepting.get(key, []) if other != name]
                if others and "execute" in facts.roles and "manager" not in facts.roles:
                    cause = f"root on this worker can log in as root on {listed(others)} with {path}"
                    yield name, Problem("H13", cause, "Take that key out of their /root/.ssh/authorized_keys.")
