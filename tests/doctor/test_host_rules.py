"""For each rule, changes to a healthy pool that it must name, and changes that look alike and are harmless."""

import re
import time
from copy import deepcopy
from dataclasses import replace

import pytest
from healthy import CONFIG, DAY, HealthyPool, authority, certificate, pem
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.doctor import facts as f
from pool_daemons.doctor.rules.host import judge_alone
from pool_daemons.doctor.rules.trust import parsed
from pool_daemons.lint.host_rules import HOST_RULES

NOW = time.time()
GIB = 1 << 30


def put(path, /, **changes):
    """A change to the attributes, or keys, of what a dotted path such as "wn1.directories.0.entry" leads to."""

    def change(pool):
        target = pool
        for step in path.split("."):
            target = (
                target[int(step)]
                if step.isdecimal()
                else target[step]
                if isinstance(target, dict)
                else getattr(target, step)
            )
        (target if isinstance(target, dict) else vars(target)).update(deepcopy(changes))

    return change


def add(host, field, item):
    return lambda pool: getattr(getattr(pool, host), field).append(item)


def knobs(host, **values):
    return put(f"{host}.configuration.knobs", **values)


def token(**changes):
    return put("wn1.tokens.0", **changes)


def secret(host, kind, mode=0o600, gid=0):
    return add(host, "secrets", f.Secret(kind, f.Entry("/pool/a key", 0, gid, mode)))


def space(used, free, free_inodes=90):
    return put("head.directories.0", space=f.Space(2, used, free, 100, free_inodes), largest={"/pool/big": 5 * GIB})


def certified(name="wn1", roles=("execute",), **options):
    return put("wn1.certificates", host=certificate(name, roles, **options))


def revoked_on(host):
    def change(pool):
        getattr(pool, host).certificates.revoked = [f"00{parsed(pool.wn1.certificates.host).serial_number:x}"]

    return change


def root_key(holder, accepter):
    return [
        put(f"{holder}.root_logins", own_keys={"/root/.ssh/id": "K"}),
        put(f"{accepter}.root_logins", accepted_keys=["K"]),
    ]


def delisted(pool):
    pool.groups["execute"].remove("wn2")
    del pool.examined["wn2"]


SPOOL, EXECUTE, PASSWORD, HOST_KEY = (
    "head.directories.0.entry",
    "wn1.directories.2.entry",
    "head.secrets.1.entry",
    "wn1.secrets.0.entry",
)
REFUSED = put("head", closed_ports={"wn1": f.Trouble("wn1 refuses port 9618", "Open it.")})
DOWN = put("wn1.daemons", states={})
UPSTREAM = put("head.configuration", is_upstream=True), put("head", secrets=[], certificates=None)

# Each row is the one finding expected, as a pattern, and then the changes.
FAULTS = [
    ("wn1: error H01: at boot .* no configuration.* only login shells .*bash_profile",
     put("wn1.boot", default_config="")),
    ("wn1: error H01: at boot the daemons find /old", put("wn1.boot", default_config="/old")),
    ("wn1: error H01: condor.service sets CONDOR_CONFIG to /old", put("wn1.boot", unit_variable="/old")),
    ("wn1: warning H01: .* commands do not find",
     put("wn1.boot", unit_variable=CONFIG, default_config="", profiles={})),
    ("wn1: warning H01: /etc/profile sets CONDOR_CONFIG to /old", put("wn1.boot", profiles={"/etc/profile": "/old"})),
    ("wn1: error H01: HTCondor does not read /pool/x", put("wn1.configuration", unread="/pool/x")),
    ("wn1: warning H01: condor.service is disabled", put("wn1.boot", unit_state="disabled")),
    ("wn1: warning H01: condor.service is not installed", put("wn1.boot", unit_state="")),
    ("head: error H02: .*pool_password .* open .*chown 0 .* chmod 600 .* anew", put(PASSWORD, mode=0o644)),
    ("head: error H02: .* open", put(PASSWORD, mode=0o640, gid=113)),
    ("head: error H02: .* wrong owner", put(PASSWORD, uid=113)),
    ("head: error H02: .* open", put(PASSWORD, uid=1000)),
    ("wn1: error H02: .* open .*chown 0:113 .* chmod 640", put(HOST_KEY, gid=100)),
    ("wn1: error H02: .* with an ACL.*setfacl", put(HOST_KEY, has_acl=True)),
    ("wn1: error H02: .* cannot be read by the daemons", put(HOST_KEY, mode=0o600)),
    ("head: error H02: .* open.*chown 0 '/pool/a key'", secret("head", f.OWN_SECRET, 0o604)),
    ("head: error H02: .* open.*chmod 600", *UPSTREAM, secret("head", f.TOKEN_KEY, 0o640, 113)),
    ("head: error H03: SPOOL.* can be altered.*chown 113:113 /pool/spool && chmod 755", put(SPOOL, mode=0o777)),
    ("head: error H03: SPOOL.* can be altered", put(SPOOL, mode=0o1777)),
    ("head: error H03: SPOOL.* can be altered", put(SPOOL, mode=0o775, gid=100)),
    ("head: error H03: SPOOL.* not the daemons'", put(SPOOL, uid=0)),
    ("head: error H03: SPOOL.* not a directory", put(SPOOL, is_directory=False)),
    ("wn1: error H03: EXECUTE.* can be altered", put(EXECUTE, mode=0o777)),
    ("head: error H03: any user can alter /q", put("head.directories.0", open_files=[f.Entry("/q", 113, 113, 0o666)])),
    ("wn1: error H03: .*condor_config.*`chmod go-w", put("wn1.guarded.0", mode=0o666)),
    ("wn1: error H03: /pool .*`chown 0 /pool", put("wn1.guarded.1", uid=1000)),
    ("wn1: error H04: /a is built for i386, and this host is x86_64",
     put("wn1.programs", built_for={"i386": "/a"}, failure="no")),
    ("wn1: error H05: CONDOR_IDS is 114.114, but condor has the ids 113.113", knobs("wn1", CONDOR_IDS="114.114"),
     put("wn1", secrets=[], directories=[])),
    ("wn1: error H05: CONDOR_IDS is '0.0'", knobs("wn1", CONDOR_IDS="0.0")),
    ("wn1: error H05: there is no condor account", put("wn1", accounts=[])),
    ("wn1: error H05: the daemons' uid 113 belongs to lp", add("wn1", "accounts", f.Account("lp", 113, 7))),
    ("wn1: error H05: condor has uid 120 here, not 113", put("wn1.survey.uids", condor=120)),
    ("wn1: error H05: uid 113, wanted for condor, belongs to lp.* to 115", put("wn1.survey", uids={"lp": 113}),
     put("wn2.survey.uids", a=114), put("wn1", accounts=[f.Account("lp", 113, 7)])),
    ("wn1: warning H06: its own name wn1 resolves to 127.0.1.1", put("wn1.names.own", wn1=["127.0.1.1"]),
     put("wn1.names.hosts_file", wn1="127.0.1.1")),
    ("wn1: warning H07: /etc/hosts has no entry for wn2", lambda pool: pool.wn1.names.hosts_file.pop("wn2")),
    (r"wn1: warning H07: .* wrong address for wn2 \(127.0.0.1, not 10.0.0.3",
     put("wn1.names.hosts_file", wn2="127.0.0.1")),
    ("wn1: warning H07: .*known_hosts has no key for wn2", put("wn1.names.known_hosts", wn2=[])),
    ("wn1: warning H07: .*known_hosts has the wrong key for wn2", put("wn1.names.known_hosts", wn2=["ssh-rsa X"])),
    ("head: warning H07: wn2 has left the inventory.*remove-node", delisted),
    ("wn1: warning H07: it does not have its pool_address", put("variables.wn1", pool_address="10.0.0.2"),
     put("wn1.survey", addresses=[])),
    ("wn1: warning H07: it was installed as old", knobs("wn1", NETWORK_HOSTNAME="old")),
    ("wn2: warning H08: it has the same machine id as wn1", put("wn2.survey", machine_id="id-wn1")),
    ("wn2: warning H08: .* same SSH host key as head",
     put("wn2.survey", ssh_keys=["ssh-ed25519 KEYwn2", "ssh-ed25519 KEYhead"])),
    ("head: error H09: wn1 refuses port 9618", REFUSED),
    ("wn1: warning H10: .* expired on", token(expires=NOW - DAY)),
    ("wn1: warning H10: .* expires on", token(expires=NOW + DAY)),
    ("wn1: warning H10: .* is from b.example, and this pool is lab.example", token(issuer="b.example")),
    ("wn1: note H10: .* is from b.example", token(issuer="b.example", is_system=False)),
    ("wn1: warning H10: a line of .* is not a token", token(is_damaged=True, scopes=[])),
    ("wn1: error H11: .* signing key", secret("wn1", f.AUTHORITY_KEY)),
    ("wn1: error H11: .* signs tokens", secret("wn1", f.TOKEN_KEY, 0o640, 113)),
    ("wn1: error H11: .* everything", token(scopes=[])),
    ("wn1: error H11: .* condor:/WRITE", token(scopes=["condor:/WRITE"])),
    ("wn1: error H11: host.pem allows the role manager", certified(roles=["execute", "manager"])),
    (r"head: warning H12: .* SPOOL .* 98% full.*/pool/big \(5,120 MiB\)", space(98 * GIB, 2 * GIB)),
    ("head: warning H12: .* 50 MiB free", space(50 << 20, 50 << 20)),
    ("head: warning H12: .* 1 of 100 inodes", space(GIB, GIB, free_inodes=1)),
    ("wn1: error H13: /root/.shosts trusts hosts", put("wn1.root_logins", trust_files=["/root/.shosts"])),
    ("wn1: warning H13: .* any other user", put("wn1.root_logins", trust_files=["/etc/hosts.equiv"])),
    ("wn1: error H13: root on this worker can log in as root on head", *root_key("wn1", "head")),
    ("wn1: warning H14: host.pem expires on", certified(days=30)),
    ("wn1: error H14: host.pem expired on", certified(days=-0.5)),
    ("wn1: error H14: host.pem is missing or damaged", put("wn1.certificates", host="-----BEGIN")),
    ("wn1: error H14: ca.pem is missing or damaged", put("wn1.certificates", authority="")),
    ("wn1: error H14: host.pem was not signed by ca.pem", certified(signer="theirs")),
    ("wn1: error H14: it trusts another authority", certified(signer="theirs"),
     put("wn1.certificates", authority=pem(authority("theirs")[0]))),
    ("wn1: error H14: host.pem is for wn9, not wn1", certified("wn9")),
    ("wn1: error H14: host.pem does not allow the role execute", certified(roles=[])),
    ("wn1: error H14: host.pem does not fit its key", put("wn1.certificates", key_fits=False)),
    ("wn1: error H14: host.pem lacks its key", put("wn1.certificates", has_key=False)),
    (r"wn1: error H14: host.pem has been revoked\.", revoked_on("wn1")),
    ("wn1: error H14: host.pem has been revoked on the manager", revoked_on("head")),
    ("wn1: error H15: its clock is 299 s from", put("examined.wn1", clock_offset=(-301, -299))),
    ("wn1: error H16: condor_master is not running", DOWN, REFUSED),
    ("wn1: error H16: condor_startd is in DAEMON_LIST", put("wn1.daemons", states={"master": "S"})),
    ("wn1: error H16: condor_startd has been stopped", put("wn1.daemons.states", startd="T")),
    ("wn1: error H16: condor_status fails", put("wn1.daemons", query_failure="condor_status fails")),
    ("head: error H16: condor_master", put("head.daemons", states={}), put("wn1.daemons", query_failure="it fails")),
    ("wn1: error H17: line 3 is bad", put("wn1.configuration", troubles=[f.Trouble("line 3 is bad", "Fix it.")])),
    ("wn1: warning H17: DAEMON_LIST is MASTER, but it is in execute", knobs("wn1", DAEMON_LIST="MASTER")),
    ("wn1: error H18: it does not run", put("wn1.programs", failure="it does not run")),
    ("wn1: warning H20: not checked: tokens", put("wn1", unchecked=["tokens"])),
    ("wn1: note H20: not checked: tokens.* as root", put("wn1", unchecked=["tokens"], is_root=False)),
]  # fmt: skip
HARMLESS = [
    ("H01", put("wn1.boot", unit_variable=CONFIG, default_config="")),
    ("H01", put("wn1.boot", unit_state=None)),
    ("H02", put(PASSWORD, mode=0o400)),
    ("H02", secret("head", f.TOKEN_KEY, 0o640, 113)),
    ("H02", *UPSTREAM, secret("head", f.TOKEN_KEY)),
    ("H03", put(EXECUTE, mode=0o1777, uid=0)),
    ("H03", put(SPOOL, mode=0o775)),
    ("H03", put("wn1.guarded.1", mode=0o1777), put("wn1.guarded.0", uid=113)),
    ("H03", put("wn1.guarded.1", path="/var/log", mode=0o775, gid=110)),
    ("H04", put("wn1.programs", architecture="aarch64", built_for={"aarch64": "/a"})),
    ("H05", knobs("wn1", CONDOR_IDS="")),
    ("H06", put("wn1.names.own", wn1=["12.7.0.1"])),
    ("H07", put("wn1.names.hosts_file", printer="10.9.9.9"),
     put("wn1.names.known_hosts", wn2=["a B", "ssh-ed25519 KEYwn2"])),
    ("H07", lambda pool: pool.examined.pop("wn2")),
    ("H08", put("wn1.survey", machine_id=""), put("wn2.survey", machine_id="")),
    ("H09", put("head", closed_ports={})),
    ("H10", token(expires=NOW + 30 * DAY)),
    ("H10", token(expires=NOW + DAY, is_system=False)),
    ("H11", put("head.tokens.0", scopes=[])),
    ("H12", space(9000 * GIB, 100 * GIB)),
    ("H12", put("head.directories.0", space=f.Space(2, 0, 0, 0, 0))),
    ("H12", space(0, 5 << 20), put("head.directories.0", knob="LOCK")),
    ("H13", *root_key("head", "wn1")),
    ("H13", *root_key("wn1", "wn1")),
    ("H14", certified(days=100)),
    ("H15", put("examined.wn1", clock_offset=(50, 500))),
    ("H16", put("wn1.daemons.states", cedar="R")),
    ("H17", knobs("wn1", DAEMON_LIST="MASTER"), put("variables.wn1", pool_config={"daemon_list": "MASTER"})),
    ("H18", put("wn1", programs=None)),
    ("H20", put("wn1", is_root=False)),
]  # fmt: skip


def judged(changes):
    pool = HealthyPool()
    for change in changes:
        change(pool)
    return [str(finding) for finding in pool.judge()]


@pytest.mark.parametrize("row", FAULTS, ids=lambda row: row[0])
def test_a_fault_is_named_once(row):
    (finding,) = judged(row[1:])
    assert re.match(row[0], finding)


@pytest.mark.parametrize("row", HARMLESS, ids=lambda row: row[0])
def test_what_is_harmless_is_not(row):
    assert judged(row[1:]) == []


def test_every_rule_has_both_examples():
    rules = {rule.id for rule in HOST_RULES} - {"H19"}  # which has its own in test_doctor_pool.py
    assert {re.search(r"H\d\d", row[0])[0] for row in FAULTS} == {row[0] for row in HARMLESS} == rules


def test_a_host_alone_goes_by_the_recorded_members():
    worker = HealthyPool().wn1
    assert judge_alone(worker) == []
    del worker.names.hosts_file["head"]
    assert [finding.cause for finding in judge_alone(worker)] == ["/etc/hosts has no entry for head"]


def test_a_pool_on_loopback_needs_no_certificate_and_no_other_name():
    head = replace(HealthyPool().head, peers=[], certificates=f.Certificates(), names=f.Names({"head": ["127.0.1.1"]}))
    head.configuration.knobs["NETWORK_INTERFACE"] = "127.0.0.1"
    assert judge_alone(head) == []


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 0o777), st.sampled_from([0, 113, 1000]), st.sampled_from([0, 113, 100]))
def test_a_key_passes_only_if_the_daemons_and_nobody_else_can_use_it(mode, uid, gid):
    def may(user, group):
        return mode >> (6 if user == uid else 3 if group == gid else 0) & 6

    worker = HealthyPool().wn1
    worker.secrets[0].entry = f.Entry("/key", uid, gid, mode)
    is_right = uid == 0 and may(113, 113) == 4 and not may(1000, 100) and not may(1001, 1001)
    assert (judge_alone(worker) == []) == is_right
