"""Certificates grow old, and the manager is lost, in order, starting from bare hosts."""

import subprocess

POOL = "/usr/local/condor"
KEYS = f"{POOL}/etc/keys"
SPOOL = f"{POOL}/hosts/config-local/spool"
HOSTS = ["c-head", "c-wn1", "c-wn2"]
# The same authority and hosts, as they will be a month before their time is up.
AGE = f"""{POOL}/current/bin/python - <<'END'
from datetime import timedelta
from pathlib import Path
from cryptography import x509
from pool_daemons.keys import authority, certificates as c
keys = Path("{KEYS}")
c.AUTHORITY_LIFETIME = c.HOST_LIFETIME = timedelta(days=30)
authority.renew(keys)
own = x509.load_pem_x509_certificate((keys / "ca.pem").read_bytes())
for old in authority.in_force(keys):
    new = c.host_certificate(c.name_in(old), c.roles_in(old), old.public_key(), own, authority.unlock(keys))
    (keys / f"issued/{{old.serial_number:X}}.pem").unlink()
    (keys / f"issued/{{new.serial_number:X}}.pem").write_bytes(new.public_bytes(authority.PEM))
    Path("/root", c.name_in(old)).write_bytes(new.public_bytes(authority.PEM))
END"""


def scp(pool, *paths):
    subprocess.run(["scp", "-F", pool.directory / "ssh_config", *paths], check=True)


def lasts_a_year(pool, name, file):
    return pool.host(name).run(f"openssl x509 -checkend {365 * 86400} -in {KEYS}/{file}").succeeded


def test_certificates_are_renewed_while_a_job_runs(pool):
    pool.variables["pool_source"] = str(pool.source("release"))
    pool.play("site")
    pool.shell("c-head", AGE)
    for name in HOSTS:
        for file, source in ("ca.pem", f"{KEYS}/ca.pem"), ("host.pem", f"/root/{name}.lab.test"):
            pool.shell(name, f"echo '{pool.shell('c-head', f'cat {source}')}' > {KEYS}/{file}")
        pool.shell(name, "systemctl restart condor")
    assert not any(lasts_a_year(pool, name, file) for name in HOSTS for file in ("ca.pem", "host.pem"))
    job = pool.start_job("c-wn1")
    before = [pool.master_pid(name) for name in HOSTS]

    # c-wn2 misses the first run, and works with the others meanwhile.
    pool.play("site", "--limit", "c-head,c-wn1")
    pool.shell("c-wn2", "condor_restart")
    assert not lasts_a_year(pool, "c-wn2", "ca.pem")
    assert pool.finish(pool.submit("hostname", "c-wn2")) == "c-wn2"
    pool.play("site")

    assert all(lasts_a_year(pool, name, file) for name in HOSTS for file in ("ca.pem", "host.pem"))
    assert [pool.master_pid(name) for name in HOSTS[:2]] == before[:2]
    assert pool.shell("c-head", f"cat {KEYS}/revoked") == ""
    pool.release_job("c-wn1")
    pool.finish(job)


def test_a_lost_manager_is_rebuilt_from_its_backup(pool):
    pool.as_user("echo spooled-input > in.txt")
    description = r"executable = /bin/cat\narguments = in.txt\ntransfer_input_files = in.txt\noutput = cat.out\n"
    description += r"requirements = MY.Go =?= true\nqueue\n"
    spooled = pool.as_user(f"printf '{description}' | condor_submit -spool -terse").partition(".")[0]
    pool.shell("c-head", "condor_userprio -setfactor user1@lab.test 77")
    pool.wait_for(lambda: "77" in pool.shell("c-head", f"cat {SPOOL}/accounts.json"))
    running = pool.start_job("c-wn1")
    pool.shell("c-head", "poolctl backup /root/head.backup")
    assert pool.shell("c-head", "stat -c '%U %a' /root/head.backup") == "root 600"
    assert "daemons are running" in pool.host("c-head").run("poolctl restore /root/head.backup").stderr
    backup, home = pool.scratch / "head.backup", pool.scratch / "home.tar"
    pool.shell("c-head", "tar -C /home -cf /root/home.tar user1")
    scp(pool, "c-head:/root/head.backup", "c-head:/root/home.tar", pool.scratch)
    assert "daemons are running" in pool.play("restore", pool_backup=str(backup), fails=True)

    forgotten = pool.submit("true", hold=True)
    pool.play("remove-node", pool_node="c-wn2")
    pool.lab("down", "c-wn2", "c-head")
    pool.lab("up", "c-head")
    # Home directories are the site's to restore.
    scp(pool, home, "c-head:/root")
    pool.shell("c-head", "tar -C /home --numeric-owner -xf /root/home.tar")
    worker = pool.master_pid("c-wn1"), pool.shell("c-wn1", f"cat {KEYS}/host.pem {KEYS}/ca.pem")

    assert "Restored 2 queued job(s)" in pool.play("restore", pool_backup=str(backup))

    assert (pool.master_pid("c-wn1"), pool.shell("c-wn1", f"cat {KEYS}/host.pem {KEYS}/ca.pem")) == worker
    assert "c-wn2.lab.test" in pool.shell("c-head", f"cat {KEYS}/revoked")
    secrets = pool.shell("c-head", f"stat -c '%U %a' {KEYS}/ca.key {SPOOL}/queue.db {SPOOL}/users/user1")
    assert secrets.splitlines() == ["root 600", "condor 600", "user1 700"]
    assert not pool.host("c-head").file(f"{POOL}/backup.restoring").exists
    assert "77.00" in pool.shell("c-head", "condor_userprio -allusers")
    pool.release_job("c-wn1")
    pool.finish(running)
    pool.as_user(f"rm in.txt; condor_qedit {spooled} Go true")
    pool.wait_for(lambda: pool.as_user(f"condor_q {spooled} -af JobStatus") == "4")
    assert pool.as_user(f"condor_transfer_data {spooled} >/dev/null; cat cat.out") == "spooled-input"
    assert int(pool.submit("true")) > int(forgotten)
    assert pool.play("site").count("changed=0") == 2


def test_the_replacement_may_have_another_address(pool):
    running = pool.start_job("c-wn1")
    pool.shell("c-head", "poolctl backup /root/head.backup")
    scp(pool, "c-head:/root/head.backup", pool.scratch)
    pool.lab("down", "c-head")
    pool.lab("up", "c-wn3")
    pool.regroup(manager=["c-wn3"], submit=["c-wn3", "c-wn1"], execute=["c-wn1"])
    pool.host_variables["c-wn3"] = {"pool_hostname": "c-head"}
    assert "printed hello-pool" in pool.play("restore", pool_backup=str(pool.scratch / "head.backup"))
    assert pool.shell("c-wn1", "getent ahostsv4 c-head").startswith("192.168.56.213")
    pool.release_job("c-wn1")
    pool.wait_for(lambda: pool.shell("c-wn3", f"condor_history {running} -af ExitCode NumJobStarts") == "0 1")
