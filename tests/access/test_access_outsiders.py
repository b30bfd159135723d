"""Strangers, anonymous readers, guests, and the holders of tokens that no longer count."""

import os
import time

import pytest
from access.callers import GET, HELD_JOB, SPOOLING_JOB, Ours, Theirs
from pools import until

from pool_daemons.errors import PoolError
from pool_daemons.wire.claims import Claims

SECRETS = {"Args": "hush1", "Environment": "KEY=hush2"}
GUESSES = [
    'regexp("hush", Args)',
    'regexp("hush", MY.Environment)',
    'regexp("hush", eval(strcat("Envir", "onment")))',
    'regexp("hush", MY["Args"])',
    'regexp("hush", unparse(Environment))',
    'regexp("hush", string(MY))',
    'regexp("hush", Alias)',
    'regexp("hush", MATCH_EXP_Args)',
]


def guest(site, caller, name="grace"):
    return caller(site.outside, "one", site.token(name))


def test_a_stranger_can_neither_list_nor_change(site, caller):
    job = Ours(site.head, "ada").submit(HELD_JOB)
    strangers = [caller(site.outside, "root"), caller(site.outside, "root", site.token("grace")[:-6] + "AAAAAA")]
    for stranger in strangers:
        for attempt, *arguments in (
            [stranger.slots],
            [stranger.jobs],
            [stranger.submit, SPOOLING_JOB],
            [stranger.remove, job],
        ):
            with pytest.raises((PoolError, ConnectionError)):
                attempt(*arguments)
    assert [(ad["ClusterId"], ad["JobStatus"]) for ad in site.root.jobs()] == [(job, 5)]
    assert guest(site, caller).slots()  # the same address gets in with a token


def test_an_anonymous_reader_finds_no_arguments_or_environment_anywhere(site):
    ada, reader = Ours(site.head, "ada"), Theirs(site.worker, "ada", anonymous=True)
    secretive = SECRETS | {"Args": "hush1 $$(Cpus)", "Alias": ("Args",), "Project": "lenses"}
    ended = ada.submit(site.shell_job("ada", "true"), secretive)
    site.ad_once(ended, status=4)
    running = ada.submit(site.shell_job("ada", "exec sleep 600", **secretive))
    held = ada.submit(HELD_JOB | {"JobStatus": 1, "Args": "hush1", "Environment": "KEY='hush2"})
    site.ad_once(held, status=5)
    slots = until(lambda: [slot for slot in reader.slots() if "lenses" in slot.values()])
    jobs, history = reader.jobs(), reader.jobs(f"ClusterId == {ended}", history=True)
    assert [ad["ClusterId"] for ad in history + jobs] == [ended, running, held]
    assert "hush" not in repr([jobs, history, slots])
    assert len(ada.jobs(GUESSES[0])) == 2
    anything = " || ".join(f"({guess}) =?= true" for guess in GUESSES)
    assert not reader.jobs(anything) and not reader.jobs(anything, history=True)
    with reader.dial(1111) as queue:
        assert [queue.ask(GET, running, 0, name).integer() for name in ("Cmd", *SECRETS)] == [0, -1, -1]


def test_an_anonymous_reader_changes_nothing(site):
    job, reader = Ours(site.head, "ada").submit(HELD_JOB), Theirs(site.worker, "ada", anonymous=True)
    with pytest.raises(PoolError, match="DENIED"):
        reader.remove(job)
    with reader.dial(1111) as queue, pytest.raises(PoolError):  # the calls that write, on a connection for reading
        queue.call(10006, job, 0, "9", "JobPrio")
    assert (site.ad(job)["JobStatus"], site.ad(job)["JobPrio"]) == (5, 0)


def test_a_guest_reaches_no_job_of_another_on_the_same_account(site, caller):
    grace, heidi = guest(site, caller), guest(site, caller, "heidi")
    job = grace.submit(SPOOLING_JOB | {"TransferExecutable": False, "GatewayIdentity": "heidi@example.org"})
    assert not heidi.jobs() and len(grace.jobs()) == 1
    for attempt, *arguments in ([heidi.upload, b"planted"], [heidi.edit, "JobPrio", "9"], [heidi.remove]):
        with pytest.raises(PoolError):
            attempt(job, *arguments)
    grace.upload(job, b"input")
    site.ad_once(job, status=4)
    with pytest.raises(PoolError):
        heidi.begin_download(job)
    grace.begin_download(job)
    follower = heidi.submit(SPOOLING_JOB | {"TransferExecutable": False, "JobDependencies": f"afterok:{job}"})
    heidi.upload(follower, b"input")
    until(lambda: (ad := site.ad(follower))["JobStatus"] == 4 or "no earlier job" in ad.get("HoldReason", ""))
    assert site.ad(follower)["JobStatus"] == 5


@pytest.mark.parametrize("name", [b"../../../../../../../home/visitors/planted", b"/srv/home/visitors/planted"])
def test_an_upload_stays_in_its_directory(site, caller, name):
    grace = guest(site, caller)
    job = grace.submit(SPOOLING_JOB)
    with pytest.raises(PoolError):
        grace.upload(job, name)
    assert not list(site.head.files.glob("**/planted")) and "StageInFinish" not in site.ad(job)


def test_a_guest_gets_at_no_file_and_runs_nothing_on_the_submit_host(site, caller):
    grace, home = guest(site, caller), "/srv/home/visitors"
    site.head.write("home/visitors/private", "hush", "visitors")
    for ad, own in ((HELD_JOB, {}), (SPOOLING_JOB | {"JobUniverse": 12}, {}), (SPOOLING_JOB, {"JobStatus": 1})):
        with pytest.raises(PoolError):
            grace.submit(ad, own)
    paths = {"Iwd": home, "UserLog": "log", "Out": "out", "StreamOut": True, "TransferInput": f"{home}/private"}
    program = {"Cmd": "/bin/ls", "TransferExecutable": False, "PeriodicRelease": True, "UploadsInputs": False}
    job = grace.submit(SPOOLING_JOB | paths | program, {"StageInFinish": 1, "UploadsInputs": False})
    for attempt, *arguments in ([grace.release], [grace.edit, "HoldReasonCode", "1"]):
        with pytest.raises(PoolError):
            attempt(job, *arguments)
    grace.upload(job, b"input")
    site.ad_once(job, status=4)
    listed = (site.head.files / f"pool/spool/users/visitors/{job}.0/out/_condor_stdout").read_text().split()
    assert "input" in listed and "private" not in listed
    assert os.listdir(site.home("visitors")) == ["private"]


def test_an_expired_token_opens_nothing(site):
    token = site.new_token("grace", "-lifetime", "1")
    until(lambda: time.time() > Claims(token.rpartition(".")[0]).expires)
    for caller, reason in ((Ours, "expired"), (Theirs, "DENIED")):
        with pytest.raises(PoolError, match=reason):
            caller(site.outside, "one", token).jobs()


def test_a_revoked_token_opens_nothing_and_loses_its_connections(site):
    token = site.new_token("ivan")
    holders = [caller(site.outside, "one", token) for caller in (Ours, Theirs)]
    job = holders[0].submit(SPOOLING_JOB)
    conversations = [holder.keep_asking(job) for holder in holders]
    assert all(map(next, conversations))
    site.head.run("root", "condor_token_revoke", "-identity", "ivan@example.org")
    for holder, conversation in zip(holders, conversations, strict=True):
        with pytest.raises(PoolError, match=r"revoked|DENIED"):
            holder.jobs()
        with pytest.raises(PoolError):
            until(lambda conversation=conversation: not next(conversation), 15)


def test_a_token_for_reading_submits_nothing(site):
    token = site.new_token("judy", "-authz", "READ")
    for caller, reason in ((Ours, "lacks the scope WRITE"), (Theirs, "DENIED")):
        holder = caller(site.outside, "one", token)
        assert holder.slots()
        with pytest.raises(PoolError, match=reason):
            holder.submit(SPOOLING_JOB)
