"""The pages of a real pool, over HTTP."""

import re
import signal
import socket

import pytest
from pools import EXECUTING, HELD, until
from prometheus_client.parser import text_string_to_metric_families
from web_site import Site, text_of

SLEEP = "executable = /bin/sleep\narguments = 600\n"
PAGES = ["", "machines", "queue", "jobs", "jobs?state=finished", "dags", "shares", "metrics"]
SECRETS = "arguments = hush-argument\nenvironment = TOKEN=hush-variable\n"


def metrics(site):
    families = text_string_to_metric_families(site.get("metrics")[1])
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def job_ids(page):
    return re.findall(r'href="job\?[^"]*id=([\d.]+)"', page)


def test_a_busy_pool_is_shown_on_every_page(pool, site):
    busy = pool.submit(SLEEP + "batch_name = sweep\nqueue 6")
    large = pool.submit(SLEEP + "request_memory = 900G")
    busy.event(EXECUTING, 4)
    overview = text_of(site.showing("", "Running jobs 4 Idle jobs 3 Held jobs 0 Cores in use 4 of 4"))
    assert "Cannot read" not in overview
    site.showing("queue", "4 running, 2 idle 0 / 6")
    site.showing("machines?state=Claimed", "node.test 4 claimed 4 / 4")
    site.showing("machine?name=node.test", f"{busy}.0")
    site.showing("shares", "4 cores, 3 idle")
    assert "No machine matches" in site.text("machines?name=other")
    assert "is running on slot1_" in site.text(f"job?id={busy}.0")
    assert "is too busy with your own jobs" in site.text(f"job?id={busy}.5")
    assert "the most on offer is 4096 MB; lower request_memory" in site.text(f"job?id={large}")
    values = metrics(site)
    assert values["condor_jobs", "node.test", "running"] == values["condor_cores", "claimed"] == 4
    assert values["condor_memory_bytes", "claimed"] + values["condor_memory_bytes", "unclaimed"] == 4096 << 20


def test_paging_reaches_every_job_once_in_the_queue_and_in_history(pool, site):
    cluster = pool.submit(SLEEP + "hold = true\nqueue 120")

    def walk(path):
        page = site.get(path)[1]
        return job_ids(page) + (walk(site.follow(page, "Next")) if 'rel="next"' in page else [])

    everything = [f"{cluster}.{proc}" for proc in range(120)]
    assert walk(f"jobs?cluster={cluster}") == everything
    pool.clear_queue()
    assert sorted(walk(f"jobs?cluster={cluster}&state=finished")) == sorted(everything)
    assert "It was removed: via condor_rm" in site.text(f"job?id={cluster}.7")


def test_a_batch_links_to_its_own_jobs_whatever_its_name(pool, site):
    names = ["<b>x</b> & é", 'say "hi"', "back\\", "Twins", "twins"]
    clusters = [pool.submit(SLEEP + "hold = true\nqueue 2") for _ in range(len(names) + 1)]
    for cluster, name in zip(clusters, names, strict=False):
        pool.run("condor_qedit", cluster, "JobBatchName", '"' + name.replace('"', '\\"') + '"')
    names.append(f"ID: {clusters[-1]}")
    queue = site.showing("queue", names[-2])
    assert "<b>x" not in queue
    for cluster, name in zip(clusters, names, strict=True):
        assert job_ids(site.get(site.follow(queue, name))[1]) == [f"{cluster}.0", f"{cluster}.1"], name


def test_the_owners_own_page_shows_no_arguments_or_environment(pool, site):
    job = "executable = /bin/sleep\n" + SECRETS
    waiting = job + "request_memory = 900G\n"
    texts = [
        waiting + '+JobBatchName = strcat(Args, Environment)\n+DAGNodeName = Args\n+RemoteHost = eval("Args")',
        waiting + "+Copy = Environment\nrequirements = TARGET.Name == Copy",
        waiting + "periodic_hold = true\nperiodic_hold_reason = toUpper(Environment)",
        waiting + 'periodic_hold = Args == "hush-argument"',
        waiting + 'periodic_hold = true\nperiodic_hold_reason = "plain words"',
    ]
    clusters = [pool.submit(text) for text in texts]
    clusters.append(
        pool.submit_script(
            'echo "$1 $TOKEN" >&2; exit 1', SECRETS + "transfer_output_files = absent\nshould_transfer_files = yes"
        )
    )
    for cluster in clusters[2:]:
        cluster.event(HELD)
    assert pool.out("condor_q", "-hold").lower().count("hush") >= 3
    site.showing("queue", f"ID: {clusters[-1]}")
    site.showing("jobs", "plain words")
    assert "depends on its arguments or environment" in site.text(f"job?id={clusters[1]}")
    for path in [*PAGES, *(f"job?id={cluster}" for cluster in clusters)]:
        status, page, _ = site.get(path)
        assert status == 200 and "hush" not in page.lower(), path
    assert not job_ids(site.get("jobs?batch=hush-argumentTOKEN%3Dhush-variable")[1])


def test_odd_attributes_break_no_page(pool, site):
    names = "Cmd JobBatchName DAGManJobId DAG_NodesTotal DAG_NodesDone DAG_GraphShape DAG_GraphStates JobStartDate"
    names += " EnteredCurrentStatus RequestDisk MemoryUsage ExitCode LastJobStatus HoldReason DeferralTime"
    for value in ["{1, [a = 2]}", '"text"', "-3", "1e308", 'real("nan")', "error"]:
        cluster = pool.submit(SLEEP + "requirements = false")
        pool.run("condor_qedit", cluster, *(word for name in names.split() for word in (name, value)))
        for page in "job?id=", "dag?id=", "jobs?cluster=", "dags?cluster=":
            assert site.get(f"{page}{cluster}")[0] == 200, (page, value)


def test_a_dag_is_drawn_while_it_runs_and_after_its_files_are_gone(pool, site):
    pool.script("wait.sh", "await go")
    for name, text in {"ok": "/bin/true", "bad": "/bin/false", "slow": "wait.sh"}.items():
        pool.write(f"{name}.sub", f"executable = {text}\nqueue\n")
    nodes = "JOB A ok.sub\nJOB B bad.sub\nJOB é<i> slow.sub\nJOB D ok.sub\n"
    pool.write("flow.dag", nodes + "PARENT A CHILD B é<i>\nPARENT B é<i> CHILD D\n")
    dag = re.search(r"cluster (\d+)", pool.out("condor_submit_dag", "flow.dag"))[1]
    page = text_of(site.showing(f"dag?id={dag}", "é<i>: running; after A"))
    assert "D: futile; after B, é<i>" in page
    assert "Failures B: its job exited with code 1" in page
    pool.write("go")
    until(lambda: pool.out("condor_history", dag, "-af", "ClusterId"))
    (pool.work / "flow.dag").unlink()
    page = site.showing(f"dag?id={dag}", "2 done 1 failed 1 futile")
    assert "It has ended: exit code 1" in site.text(site.follow(page, "B: failed; after A B failed"))
    site.showing("dags?state=finished", f"flow.dag+{dag}")


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("job?id=x", 400, "'x' is not a job id"),
        ("job?id=99999999", 404, "neither the queue nor the history"),
        ("jobs?state=lost", 400, "Choose from idle"),
        ("jobs?cluster=1%7C%7Ctrue", 400, "Give a whole number"),
        ("queue?page=-1", 400, "Give a whole number"),
        ("queue?user=" + "x" * 400, 400, "longer than 300"),
        ("machine?name=other", 404, "No machine named 'other'"),
        ("jobs?schedd=%3C127.0.0.1:1%3E", 200, "no schedd of that name"),
        ("jobs?user=%ff%00", 200, "No job in the queue matches"),
    ],
    ids=range(9),
)
def test_a_bad_parameter_is_named(site, path, status, words):
    answer = site.get(path)
    assert answer[0] == status
    assert words in text_of(answer[1])


def test_it_answers_only_to_its_own_names_and_changes_nothing(site):
    assert site.url.startswith("http://127.0.0.1:")
    for host in "localhost:9", "[::1]:9", "node.test", "pool.example.:443":
        assert site.get(Host=host)[0] == 200
    for path in "", "metrics", "static/live.js":
        for host in "other.example", "127.0.0.1.other.example:9":
            assert site.get(path, Host=host)[0] == 421
        assert "default-src 'none'" in site.get(path)[2]["Content-Security-Policy"]
        assert site.get(path, "POST")[0] == 405


def test_a_port_in_use_is_named(pool):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = pool.run("poolctl", "web", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1
    assert "Address already in use" in done.stderr and "--port" in done.stderr


@pytest.mark.slow
@pytest.mark.ci
def test_a_pool_that_does_not_answer_never_looks_empty(start_pool):
    pool = start_pool()

    def check_unknown(why):
        for path in "", "queue", "jobs", "dags", "job?id=1":
            page = text_of(site.showing(path, why))
            assert not re.search("is empty|No job|No DAG|Nobody has|neither|Running jobs 0", page), page
        values = metrics(site)
        assert values["condor_schedd_up", "node.test"] == 0
        assert not any(name == "condor_jobs" for name, *_ in values)

    with Site(pool) as site:
        site.showing("", "The queue is empty")
        schedd = pool.processes("condor_schedd")[0]
        schedd.send_signal(signal.SIGSTOP)
        try:
            site.showing("", "Running jobs ?")
            check_unknown("has not answered for")
            assert "Cannot read" not in site.text("machines")
        finally:
            schedd.send_signal(signal.SIGCONT)
        site.showing("", "The queue is empty")
        pool.run("condor_off", "-startd")
        site.showing("machines", "The pool has no machines")
        pool.run("condor_off", "-schedd")
        site.showing("", "Running jobs ?")
        check_unknown("Cannot read the queue on node.test")
        pool.stop()
        assert "has no machines" not in site.showing("machines", "Cannot read the machines")
        check_unknown("is not running")
        assert metrics(site)["condor_collector_up",] == 0
        pool.start()
        site.showing("", "Running jobs 0 Idle jobs 0 Held jobs 0 Cores in use 0 of 4")
