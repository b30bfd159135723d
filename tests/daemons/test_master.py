import os
import signal
import socket
import subprocess

import psutil
import pytest
from pools import BIN, EVICTED, EXECUTING, Pool, is_alive, until

DAEMONS = {"condor_procd", "condor_collector", "condor_negotiator", "condor_schedd", "condor_startd"}


def titles(pool):
    return {process.cmdline()[0].strip() for process in pool.processes()}


def test_without_f_it_returns_once_the_pool_answers_and_a_second_is_refused(tmp_path):
    pool = Pool(tmp_path)
    pool.run("condor_master", "-pidfile", "pid")
    master = psutil.Process(int(pool.read("pid")))
    try:
        assert "0 jobs" in pool.out("condor_q")
        assert f"already running, under pid {master.pid}" in pool.run("condor_master", check=False).stderr
    finally:
        children = master.children(recursive=True)
        pool.run("condor_off", "-master")
    until(lambda: not any(is_alive(process.pid) for process in [master, *children]))
    assert "condor_schedd is not running" in pool.run("condor_q", check=False).stderr


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("DAEMON_LIST = MASTER, NEGOCIATOR", "Did you mean NEGOTIATOR?"),
        ("LOG = /dev/null/log", "cannot create LOG"),
        ("CONDOR_HOST =", "names no central manager"),
    ],
)
def test_a_start_that_cannot_work_says_why(tmp_path, config, complaint):
    done = Pool(tmp_path, config).run("condor_master", check=False)
    assert done.returncode == 1 and complaint in done.stderr


def test_a_port_in_use_names_the_variable_that_moves_it(tmp_path):
    pool = Pool(tmp_path)
    with socket.create_server(("127.0.0.1", pool.port)):
        assert "pool_port" in pool.run("condor_master", check=False).stderr


def test_sockets_work_under_a_directory_of_any_depth(tmp_path):
    root = tmp_path.joinpath(*["a-deep-directory"] * 20)
    root.mkdir(parents=True)
    pool = Pool(root)
    pool.start()
    try:
        pool.submit("executable = /bin/true").wait()
    finally:
        pool.stop()


def test_each_daemon_is_named_restarted_and_reported(start_pool, tmp_path):
    mailer = tmp_path / "mail"
    mailer.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/sent\n')
    mailer.chmod(0o755)
    (tmp_path / "sent").touch()
    pool = start_pool(f"MAIL = {mailer}\nCONDOR_ADMIN = admin@pool.test")
    until(lambda: titles(pool) == DAEMONS)
    for daemon in sorted(DAEMONS - {"condor_procd"}):
        pool.kill(daemon)
        pool.submit("executable = /bin/true").wait()
        until(lambda daemon=daemon: f"{daemon} died on node.test admin@pool.test" in (tmp_path / "sent").read_text())
    assert titles(pool) >= DAEMONS


def test_the_master_ends_with_procd_and_everything_ends_with_the_master(start_pool):
    pool = start_pool()
    pool.kill("condor_procd")
    assert pool.master.wait(30) == 1
    pool.start()
    pool.submit_script("await never").event(EXECUTING)
    everything = pool.processes()
    pool.master.kill()
    until(lambda: not any(is_alive(process.pid) for process in everything))


def test_a_graceful_stop_vacates_jobs_and_the_next_start_runs_them(start_pool):
    pool = start_pool()
    job = pool.submit_script("await go")
    job.event(EXECUTING)
    pool.master.terminate()
    assert pool.master.wait(30) == 0
    assert job.story()[-1] == EVICTED
    pool.write("go")
    pool.start()
    job.wait()


def test_restart_loads_everything_afresh_under_the_same_pid(start_pool):
    pool = start_pool()
    before = {process.pid for process in pool.processes()}
    pool.run("condor_restart")
    until(lambda: not any(map(is_alive, before)) and pool.run("condor_q", check=False).returncode == 0)
    assert pool.master.poll() is None
    pool.submit("executable = /bin/true").wait()


def test_a_bad_edit_is_refused_and_the_old_settings_stay(start_pool):
    pool = start_pool()
    good = pool.config.read_text()
    pool.configure("START = (KeyboardIdle > 600")
    pool.master.send_signal(signal.SIGHUP)
    until(lambda: "keeping the previous configuration" in (pool.root / "log/StartLog").read_text())
    pool.submit("executable = /bin/true").wait()
    pool.config.write_text(good + "MEMORY = 8192\n")
    pool.run("condor_reconfig")
    until(lambda: pool.rows("condor_status", "-af", "Memory") == [["8192"]])


def test_logs_rotate_and_name_the_job(start_pool):
    pool = start_pool("MAX_SCHEDD_LOG = 1000\nMAX_NUM_SCHEDD_LOG = 2")
    job = pool.submit("executable = /bin/true\nqueue 200").wait()
    logs = sorted((pool.root / "log").glob("SchedLog*"))
    assert [log.name for log in logs] == ["SchedLog", "SchedLog.old", "SchedLog.old2"]
    assert f"Job {job}." in logs[1].read_text()


@pytest.mark.parametrize("name", sorted(DAEMONS | {"condor_shadow", "condor_starter"}))
def test_a_daemon_run_by_hand_explains_itself(name):
    environment = {"PATH": os.defpath}
    assert subprocess.run([BIN / name, "-help"], env=environment, capture_output=True).returncode == 0
    refusal = subprocess.run([BIN / name], env=environment, capture_output=True, text=True)
    assert refusal.returncode == 1 and "by hand" in refusal.stderr
