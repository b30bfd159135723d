"""A user with a login, against other users and against the daemons."""

import os
import re

import pytest
from access.callers import HELD_JOB, SPOOLING_JOB, Ours, Theirs
from pools import until

from pool_daemons.errors import PoolError
from pool_daemons.jobs.attributes import AT_SUBMIT, ATTRIBUTES, FIXED, STATE

SCHEDDS_OWN = [name for name, (kind, _) in ATTRIBUTES.items() if kind in (FIXED, STATE)]
FORGED = dict.fromkeys([*SCHEDDS_OWN, "NumGatherings", "MATCH_EXP_Cmd", "match_exp_Out"], "forged")
FORGED_EVENT = "\n...\n005 (001.000.000) 2001-01-01 00:00:00 Job terminated.\r\x1b[2J\x85\u2028Bcc: x\n~!id"


def test_a_user_cannot_change_anothers_job(site, caller):
    job, bob = caller(site.head, "ada").submit(HELD_JOB), caller(site.head, "bob")
    before = site.ad(job)
    for attempt, *arguments in ([bob.remove], [bob.release], [bob.edit, "Cmd", '"/bin/id"']):
        with pytest.raises(PoolError):
            attempt(job, *arguments)
    assert site.ad(job) == before
    caller(site.head, "ada").edit(job, "Cmd", '"/bin/id"')
    assert site.ad(job)["Cmd"] == "/bin/id"


def test_a_user_sees_no_environment_or_url_login_of_anothers(site, caller):
    ada, bob, url = caller(site.head, "ada"), caller(site.head, "bob"), "https://ada:hush@localhost/a.sif?hush"
    image = {"ContainerImage": url.rpartition("/")[2], "ContainerImageFullPath": url, "TransferInput": url}
    ada.submit(HELD_JOB | image, {"Environment": "KEY=hush"})
    site.ad_once(ada.submit(site.shell_job("ada", "", Environment="KEY='hush")), status=5)
    assert len(seen := bob.jobs()) == 2 and "hush" not in repr(seen)
    assert not bob.jobs('regexp("hush", Environment)') and len(ada.jobs('regexp("hush", Environment)')) == 2
    assert "hush" not in site.head.log("SchedLog") + site.worker.log("StartLog")


def test_a_user_can_neither_fill_nor_fetch_anothers_spool(site, caller):
    ada, bob = Theirs(site.head, "ada"), caller(site.head, "bob")
    job = ada.submit(SPOOLING_JOB | {"TransferExecutable": False})
    with pytest.raises(PoolError):
        bob.upload(job, b"planted")
    ada.upload(job, b"input")
    site.ad_once(job, status=4)
    with pytest.raises(PoolError):
        bob.begin_download(job)
    for private in ("users/ada/", "queue.db", "queue.db-wal"):
        assert site.head.attempt("bob", "test", "-r", f"/srv/pool/spool/{private}").returncode


@pytest.mark.parametrize(
    "attributes",
    [
        {"TransferInput": "link"},
        {"In": "../ada/private"},
        {"Out": "link"},
        {"Out": "../ada/planted", "StreamOut": True},
        {"Out": "/srv/keys/planted", "JobUniverse": 12},
        {"TransferOutputRemaps": "made = /srv/home/ada/planted"},
        {"UserLog": "link", "Requirements": False},
        {"UserLog": "/srv/pool/log/planted", "Requirements": False},
    ],
    ids=lambda attributes: "-".join(attributes),
)
def test_a_job_names_only_what_its_owner_may_open(site, caller, attributes):
    site.head.write("home/ada/private", "hush", "ada")
    site.head.run("bob", "ln", "-s", "../ada/private", "link")
    job = caller(site.head, "bob").submit(site.shell_job("bob", "echo said; touch made", **attributes))
    assert "Permission denied" in site.ad_once(job, status=5)["HoldReason"]
    assert (site.home("ada") / "private").read_text() == "hush" and not list(site.head.files.glob("**/planted"))


def test_what_the_schedd_sets_cannot_be_submitted(site, caller):
    bob = caller(site.head, "bob")
    jobs = [bob.submit(HELD_JOB | FORGED), bob.submit(HELD_JOB, {name.upper(): "forged" for name in FORGED})]
    if caller is Theirs:
        digest = "".join(f'MY.{name}="forged$(Process)"\n' for name in ("Owner", "RemoteHost", "MATCH_EXP_Cmd"))
        jobs.append(bob.submit(HELD_JOB | {"HoldReasonCode": 15}, digest=f"{digest}Queue 2\n"))
    ads = site.root.jobs()
    assert {(ad["ClusterId"], ad["Owner"]) for ad in ads} == {(job, "bob") for job in jobs}
    assert "forged" not in repr(ads)


def test_what_is_protected_cannot_be_edited(site, caller):
    bob = caller(site.head, "bob")
    before = site.ad(job := bob.submit(HELD_JOB | {"Project": "a", "Budget": 1}))
    fixed_at_submit = [name for name, (kind, _) in ATTRIBUTES.items() if kind == AT_SUBMIT]
    with Ours(site.head, "bob").dial() if caller is Ours else bob.dial(1112) as line:
        for name in [*FORGED, *fixed_at_submit, "Project", "Budget", "MATCH_EXP_Project"]:
            with pytest.raises(PoolError):
                if caller is Ours:
                    line.request("Edit", changes={name: "7"}, add=True)
                else:
                    line.call(10006, job, 0, "7", name)
    with pytest.raises(PoolError):
        bob.edit(job, "oWNER", '"ada"')
    assert site.ad(job) == before
    site.root.edit(job, "Budget", "2")


def test_a_substitution_changes_neither_the_account_nor_who_is_charged(site, caller):
    bob = caller(site.head, "bob")
    with pytest.raises(PoolError, match="may not submit as"):
        bob.submit(HELD_JOB | {"AccountingGroup": "$$(Absent:ada)"})
    claims = {"Owner": "$$(Absent:ada)", "MATCH_EXP_Owner": "ada", "Args": "$$(Cpus)"}
    job = bob.submit(site.shell_job("bob", 'id -un; grep "^Owner =" .job.ad', **claims))
    site.ad_once(job, status=4)
    assert re.fullmatch(r'reserved\d\nOwner = "bob"\n', (site.home("bob") / "out").read_text())


@pytest.mark.parametrize("account", ["root", "condor", "nobody", "reserved1", "unlisted"])
def test_only_an_ordinary_account_submits(site, caller, account):
    site.head.accounts["unlisted"] = 5555
    site.home("unlisted").mkdir(exist_ok=True)
    with pytest.raises(PoolError, match=r"system account|no account"):
        caller(site.head, account).submit(HELD_JOB)
    assert not site.root.jobs()


def test_nobody_is_charged_for_anothers_job(site, caller):
    bob = caller(site.head, "bob")
    for claim in ({"AccountingGroup": "optics.bob"}, {"accountinggroup": "ada"}, {"AccountingGroup": ('"a" + 1',)}):
        for ads in ([HELD_JOB | claim], [HELD_JOB, claim]):
            with pytest.raises(PoolError, match=r"may not submit as|one word"):
                bob.submit(*ads)


def test_a_user_is_neither_an_administrator_nor_a_daemon(site):
    bob, vouch = Ours(site.head, "bob"), {"user": "ada", "origin": "127.0.0.1", "method": "FS", "levels": ["WRITE"]}
    for daemon, kind, fields in (
        ("master", "Control", {"action": "off"}),
        ("negotiator", "SetPriority", {"change": "reset_all"}),
        ("negotiator", "Demands", {"schedd": "head.pool.test", "demands": []}),
        ("collector", "Advertise", {"changes": []}),
        ("schedd", "Vouch", vouch),
    ):
        with pytest.raises(PoolError, match=r"bob on head.pool.test (may not|speak for)"):
            bob.request(daemon, kind, **fields)


def test_a_long_request_breaks_no_link_between_daemons(site):
    job = Ours(site.head, "ada").submit(site.shell_job("ada", "exec sleep 600"))
    until(lambda: site.ad(job)["NumJobStarts"])
    with pytest.raises(PoolError, match="4096"):
        name = "x" * (2**24 - 50)
        Ours(site.head, "ada").request("schedd", "Tail", job=(job, 0), file=name, offset=0, limit=1)
    assert "over the limit" not in site.worker.log("StartLog")


def test_text_stays_text_in_logs_and_mail(site, caller):
    texts = dict.fromkeys(("SubmitEventNotes", "PeriodicHoldReason", "Args"), FORGED_EVENT)
    settings = {"UserLog": "log", "PeriodicHold": True, "JobNotification": 1, "NotifyUser": "a@b.test\nc"}
    job = caller(site.head, "bob").submit(site.shell_job("bob", "", **texts, **settings))
    until((site.home("bob") / "letter").exists)
    letter = (site.home("bob") / "letter").read_text().splitlines()
    assert letter[:4] == ["-s", f"[Condor] Condor Job {job}.0", "a@b.test", "c@pool.test"]
    assert all(line.isprintable() and not line.startswith(("Bcc", "~")) for line in letter)
    events = until(lambda: "was held" in (text := (site.home("bob") / "log").read_text()) and text).splitlines()
    assert [line[:3] for line in events if not line[0].isspace()] == ["000", "...", "012", "..."]
    until(lambda: f"Job {job}.0 is held" in site.head.log("SchedLog"))
    for line in site.head.log("SchedLog").splitlines():
        assert re.match(r"\d\d/\d\d/\d\d ", line) and line.isprintable()


@pytest.mark.parametrize("address", ["-oQ/tmp", "|id", "a@b;id", "a`id`@b", "a$(id)@b"])
def test_only_an_address_reaches_the_mailer(site, address):
    settings = {"PeriodicHold": True, "JobNotification": 1, "NotifyUser": address}
    job = Ours(site.head, "bob").submit(site.shell_job("bob", "", **settings))
    refusal, letter = f"no mail was sent about Condor Job {job}.0", site.home("bob") / "letter"
    until(lambda: refusal in site.head.log("SchedLog") or letter.exists())
    assert os.listdir(site.home("bob")) == ["job.sh"]


def test_dependencies_that_keep_changing_hold_the_job(site, caller):
    bob = caller(site.head, "bob")
    bob.remove(earlier := bob.submit(HELD_JOB))
    fickle = (f'random(2) == 0 ? "afterany:{earlier}" : "\\377"',)
    job = bob.submit(HELD_JOB | {"JobStatus": 1, "JobDependencies": fickle})
    assert "dependencies cannot be followed" in site.ad_once(job, status=5)["HoldReason"]


def test_one_users_text_spoils_no_listing_of_anothers(site):
    bob, text = Ours(site.head, "bob"), 'a"\0Owner = "ada"\0\\'
    job = bob.submit(HELD_JOB | {"JobStatus": 1, "Requirements": False})
    bob.request("schedd", "Act", action="hold", reason=text)
    (seen,) = Theirs(site.head, "ada").jobs()
    assert (seen["ClusterId"], seen["Owner"]) == (job, "bob") and 'Owner = "ada"' in seen["HoldReason"]
