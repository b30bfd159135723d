"""The page under an account of its own on the manager of a system pool, with a schedd there and one elsewhere."""

import contextlib
import os
import subprocess
import sys

import pytest
from hosts import HEAD, WORKER, Host
from pools import until
from web_site import text_of

from pool_daemons.keys import authority

pytestmark = [pytest.mark.slow, pytest.mark.ci, pytest.mark.skipif(os.geteuid() != 0, reason="namespaces need root")]

FETCH = "import sys, urllib.request as web; print(web.urlopen('http://127.0.0.1:9680/' + sys.argv[1]).read().decode())"


@pytest.fixture
def hosts():
    with contextlib.ExitStack() as stack:
        head = Host("head.pool.test", HEAD, "COLLECTOR, NEGOTIATOR, SCHEDD", user1=2001, page=2009)
        stack.callback(head.close)
        login = Host("login.pool.test", WORKER, "SCHEDD", user2=2002)
        stack.callback(login.close)
        head.run("root", "ip", "link", "add", "wire", "type", "veth", "peer", "wire", "netns", login.holder.pid)
        authority.create(head.keys)
        for host, address, roles in (head, HEAD, ["manager", "submit"]), (login, WORKER, ["submit"]):
            host.run("root", "sh", "-c", f"ip address add {address}/24 dev wire && ip link set wire up")
            host.enroll(head.keys, roles)
            host.start()
        until(lambda: "login" in head.attempt("page", "condor_status", "-schedd", "-af", "Name").stdout)
        stack.callback(stack.enter_context(subprocess.Popen(head.command("page", "poolctl", "web"))).terminate)
        yield head, login


def test_it_shows_every_queue_and_names_the_one_that_is_lost(hosts):
    head, login = hosts

    def showing(path, words):
        fetch = ("page", sys.executable, "-c", FETCH, path)
        return until(lambda: words in (text := text_of(head.attempt(*fetch).stdout)) and text)

    head.submit("user1", "true")
    login.write("home/user2/node.sub", "executable = /bin/true\nqueue\n", "user2")
    login.write("home/user2/a.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n", "user2")
    login.run("user2", "condor_submit_dag", "a.dag")
    showing("", "Idle jobs 2")
    assert "ID: 1 head.pool.test user1" in showing("queue", "a.dag+1 login.pool.test user2 · 1 idle")
    assert "B: waiting; after A" in showing("dag?schedd=login.pool.test&id=1", "A: idle")
    assert "the pool has no slots" in showing("job?id=1", "1.0 on login.pool.test")
    login.stop()
    assert "Cannot read the queue on login.pool.test" in showing("", "Idle jobs 1 or more")
