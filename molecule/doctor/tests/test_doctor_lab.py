"""Breaks a pool in many ways at once. The doctor names each, and site.yml or the doctor's own advice repairs it."""

import base64
import json
import re
import shlex
import subprocess
import time

POOL = "/usr/local/condor"
KEYS = f"{POOL}/etc/keys"
LOCAL = f"{POOL}/hosts/config-local"
HOSTS = ["c-head", "c-wn1", "c-wn2"]
# Logging in leaves its own traces, and running daemons write their logs.
STATE = f"""
find / -xdev \\( -path /run -o -path /var/log -o -path '{LOCAL}/log/*Log' -o -path {LOCAL}/spool \\) -prune \\
  -o -printf '%p %C@\\n'
find /tmp /dev/shm {LOCAL}/spool ! -name 'benchmarks*' -printf '%p %U %m\\n'
systemctl show --property MainPID,ActiveState condor
"""
SHORT_CERTIFICATE = f"""{POOL}/current/bin/python -B -c '
from datetime import timedelta
from pathlib import Path
from pool_daemons.keys import authority, certificates
certificates.HOST_LIFETIME = timedelta(days=20)
authority.enroll(Path("{KEYS}"), Path("{KEYS}"), "c-head.lab.test", ["manager", "submit"])'
chgrp condor {KEYS}/host.key
"""
CLOSED_FIREWALL = """
echo 'table inet filter { chain input { type filter hook input priority 0; policy drop;
  ct state established accept; iif lo accept; tcp dport 22 accept; }; }' > /etc/nftables.conf
systemctl enable --now nftables
"""


def doctor(pool, *options, inventory=None, stdin=""):
    command = ["poolctl", "doctor", "-i", inventory or pool.inventory, "--format", "json", *options]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, start_new_session=True)
    return findings_in(done.stdout, done.returncode)


def doctor_on(pool, name, user="root"):
    done = pool.host(name).run("su - %s -c 'poolctl doctor --format json'", user)
    return findings_in(done.stdout, done.rc)


def findings_in(output, status):
    rows = json.loads(output)
    assert status == any(row["severity"] != "note" for row in rows)
    findings = [f"{row['file']} {row['rule']} {row['cause']} | {row['fix']}" for row in rows]
    print(*findings, sep="\n")
    return findings


def assert_just(findings, *patterns):
    """Each pattern has one finding, and there is no other."""
    unmatched = list(findings)
    for pattern in patterns:
        found = [finding for finding in unmatched if re.match(pattern, finding)]
        assert len(found) == 1, pattern
        unmatched.remove(found[0])
    assert unmatched == []


def changing_nothing(pool, examine):
    def state():
        return {(name, line) for name in HOSTS for line in pool.shell(name, STATE).splitlines()}

    before, findings = state(), examine()
    assert not sorted(state() ^ before)
    return findings


def token(**claims):
    claims |= {"sub": "condor@lab.test", "jti": "1", "scope": "condor:/READ condor:/ADVERTISE_STARTD"}
    parts = [b'{"alg":"HS256","kid":"POOL"}', json.dumps(claims).encode(), b"the signature stays secret"]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


def copy(pool, source, target, path):
    pool.shell(target, f"umask 077; echo {shlex.quote(pool.shell(source, f'cat {path}'))} > {path}")


def test_bare_hosts_and_an_unknown_key_are_named(pool):
    subprocess.run(["ssh-keygen", "-R", "192.168.56.212", "-f", pool.directory / "known_hosts"], check=True)
    findings = doctor(pool)
    assert_just(
        findings, "c-head H17 no pool is installed", "c-wn1 H17 no pool", "c-wn2 H19 its host key .* is unknown"
    )


def test_a_healthy_pool_is_silent_and_untouched(pool):
    pool.play("site")
    assert changing_nothing(pool, lambda: doctor(pool) + doctor_on(pool, "c-head") + doctor_on(pool, "c-wn1")) == []
    assert_just(doctor_on(pool, "c-wn1", "user1"), r"c-wn1 H20 not checked: .*logins as root.* as root")


def test_what_site_repairs(pool):
    pool.shell("c-head", f"{SHORT_CERTIFICATE} chown condor {KEYS}/pool_password; chmod 644 {KEYS}/pool_password")
    pool.shell("c-head", f"chmod 777 {LOCAL}/spool; sed -i /c-wn2/d /etc/hosts /etc/ssh/ssh_known_hosts")
    pool.shell("c-wn1", f"condor_off -startd; {CLOSED_FIREWALL} chmod 666 {POOL}/etc/condor_config")
    pool.shell("c-wn1", "sed -i '1i 127.0.1.1 c-wn1' /etc/hosts; ssh-keygen -q -N '' -t rsa -f /etc/ssh/ssh_host_x_key")
    for path in "/etc/machine-id", "/etc/ssh/ssh_host_x_key.pub":
        copy(pool, "c-wn1", "c-wn2", path)
    pool.shell("c-wn2", "systemctl disable --now condor; rm /etc/condor/condor_config /home/condor/condor_config")
    pool.shell("c-wn2", f"echo 'NUM_CPUS = many' >> {LOCAL}/condor_config.local; chmod 777 {LOCAL}/execute")
    pool.wait_for(lambda: not pool.host("c-wn1").run("pgrep -x condor_startd").stdout)
    on_wn2 = [
        "c-wn2 H01 at boot the daemons find no configuration.*only login shells .*/home/condor/.bash_profile",
        "c-wn2 H01 condor.service is disabled",
        "c-wn2 H03 EXECUTE, .* can be altered",
        "c-wn2 H09 it cannot reach port 9618 on c-wn1",
        "c-wn2 H16 condor_master is not running",
        r"c-wn2 H17 .*condor_config.local, line \d+: NUM_CPUS is 'many'",
    ]
    findings = changing_nothing(pool, lambda: doctor(pool))
    assert_just(
        findings,
        "c-head H02 .*pool_password .* is open to other accounts",
        "c-head H03 SPOOL, .* can be altered",
        "c-head H07 /etc/hosts has no entry for c-wn2",
        "c-head H07 /etc/ssh/ssh_known_hosts has no key for c-wn2",
        "c-head H09 it cannot reach port 9618 on c-wn1",
        "c-head H14 .*host.pem expires on",
        "c-wn1 H03 .*/etc/condor_config .* lets other accounts alter",
        "c-wn1 H06 its own name c-wn1 resolves to 127.0.1.1",
        "c-wn1 H16 condor_startd is in DAEMON_LIST and not running",
        "c-wn2 H08 it has the same machine id and SSH host key as c-wn1",
        *on_wn2,
    )
    assert pool.shell("c-head", f"cat {KEYS}/pool_password") not in str(findings)
    assert_just(doctor_on(pool, "c-wn2"), *on_wn2)

    pool.shell("c-wn1", "condor_on -startd")  # site.yml does not overrule condor_off
    assert pool.play("site").count("printed hello-pool") == 2
    assert doctor(pool) == []


def test_what_only_an_administrator_should_repair(pool):
    pool.shell("c-head", "echo 'c-wn1 root' > /root/.shosts; useradd --system --non-unique --uid 113 -N printer")
    pool.shell("c-wn1", "ssh-keygen -q -N '' -t ed25519 -f /root/.ssh/id_ed25519")
    pool.shell("c-head", f"echo '{pool.shell('c-wn1', 'cat /root/.ssh/id_ed25519.pub')}' >> /root/.ssh/authorized_keys")
    copy(pool, "c-head", "c-wn1", f"{KEYS}/ca.key")
    tokens = {"old": token(iss="lab.test", exp=time.time() - 60), "foreign": token(iss="other.test")}
    for name, text in tokens.items():
        pool.shell("c-wn1", f"umask 077; mkdir -p /etc/condor/tokens.d; echo {text} > /etc/condor/tokens.d/{name}")
    pool.shell("c-wn1", f"mount -t tmpfs -o size=8m,mode=755,uid=113,gid=113 small {LOCAL}/execute")
    pool.shell("c-wn1", f"head -c 8000000 /dev/zero > {LOCAL}/execute/leftover")
    library = pool.shell("c-wn2", f"ls {POOL}/current/lib/python*/site-packages/msgspec/*.so")
    pool.shell("c-wn2", rf"sed -i '1s/\x03\x00\x3e\x00/\x03\x00\xb7\x00/' {library}")  # from x86_64 to aarch64
    pool.shell("c-wn2", "apt-get -qq update && apt-get -qq install libfaketime")
    faked = "LD_PRELOAD=$(ls /usr/lib/*/faketime/libfaketime.so.1) FAKETIME=+5m FAKETIME_DONT_FAKE_MONOTONIC=1"
    pool.shell("c-wn2", rf"printf '%s\n' {faked} > /etc/environment")

    findings = doctor(pool)
    assert_just(
        findings,
        "c-head H05 the daemons' uid 113 belongs to printer",
        "c-head H13 /root/.shosts trusts hosts by name",
        "c-wn1 H10 a token in /etc/condor/tokens.d/old expired on",
        "c-wn1 H10 a token in /etc/condor/tokens.d/foreign is from other.test, and this pool is lab.test",
        "c-wn1 H11 .*/ca.key, the pool's signing key",
        r"c-wn1 H12 .*EXECUTE .* 95% full.*leftover \(7 MiB\)",
        "c-wn1 H13 root on this worker can log in as root on c-head",
        "c-wn2 H04 .*msgspec.* is built for aarch64, and this host is x86_64",
        r"c-wn2 H15 its clock is (2[5-9]\d|300) s from the manager's",
    )
    assert not any(part in str(findings) for text in tokens.values() for part in text.split("."))

    pool.shell("c-head", "rm /root/.shosts; userdel --force printer; sed -i '$d' /root/.ssh/authorized_keys")
    pool.shell("c-wn1", f"rm -r {KEYS}/ca.key /etc/condor/tokens.d; umount {LOCAL}/execute")
    pool.shell("c-wn2", f": > /etc/environment; systemctl stop condor; rm -r {POOL}/releases")
    assert_just(doctor(pool), "c-wn2 H16 condor_master is not running", "c-wn2 H18 .*condor_master is missing")
    pool.play("site")
    assert doctor(pool) == []


def test_a_host_that_is_cut_off_hides_no_other(pool):
    pool.shell("c-wn1", f"systemctl stop condor; usermod --uid 120 condor; chown 113 {LOCAL}/*/")
    pool.lab("cut", "c-wn2")
    findings = doctor(pool, "--disable", "H03")
    pool.lab("mend", "c-wn2")
    pool.shell("c-wn1", "usermod --uid 113 condor; systemctl start condor")
    assert_just(
        findings,
        "c-head H09 it cannot reach port 9618 on c-wn2",
        "c-wn1 H05 condor has uid 120 here, not 113",
        "c-wn1 H09 it cannot reach port 9618 on c-wn2",
        "c-wn1 H16 condor_master is not running",
        "c-wn2 H19 no SSH connection",
    )


def test_sudo_with_and_without_a_password(pool):
    for name in HOSTS:
        pool.shell(name, "useradd --create-home admin; cp -r /root/.ssh ~admin; chown -R admin ~admin/.ssh")
        rule = "NOPASSWD: ALL" if name != "c-wn1" else "ALL"
        pool.shell(name, f"echo admin:open-sesame | chpasswd; echo 'admin ALL=(ALL) {rule}' > /etc/sudoers.d/admin")
    pool.shell("c-wn1", "echo c-head > /root/.rhosts")
    inventory = json.loads((pool.inventory / "hosts.json").read_text())
    inventory["all"]["vars"] |= {"ansible_user": "admin", "pool_domain": "lab.test"}
    (path := pool.scratch / "admin.json").write_text(json.dumps(inventory))

    refused = ["c-wn1 H19 only what its login can see was checked: .*password", "c-wn1 H20 not checked"]
    assert_just(doctor(pool, inventory=path), *refused)
    assert_just(doctor(pool, "-K", inventory=path, stdin="wrong\n"), *refused)
    assert_just(doctor(pool, "-K", inventory=path, stdin="open-sesame\n"), "c-wn1 H13 /root/.rhosts")


def test_a_gateway_and_a_checkpoint_server(pool):
    pool.shell("c-wn1", "rm -f /root/.rhosts")
    pool.regroup(manager=["c-head"], submit=["c-head"], gateway=["c-head"], execute=HOSTS[1:], checkpoint=["c-wn2"])
    pool.play("site")
    pool.shell("c-head", "mkdir -p .condor/tokens.d; umask 077; condor_token_create -identity a > .condor/tokens.d/a")
    assert doctor(pool) == []
    pool.shell("c-head", f"chmod 644 {KEYS}/tokens/POOL; chmod 777 {POOL}/etc/gateway.ca")
    pool.shell("c-wn2", f"chmod 777 {LOCAL}/checkpoints")
    assert_just(
        doctor(pool), "c-head H02 .*/POOL .* signs tokens", "c-head H03 .*gateway.ca", "c-wn2 H03 CKPT_SERVER_DIR"
    )
    pool.play("site")
    assert doctor(pool) == []
