"""An administrator's mistake in the configuration stops nobody's commands."""

import pytest
from pools import until

WARNING = "WARNING: using the pool's previous configuration until this is corrected: "


@pytest.fixture
def pool(start_pool):
    pool = start_pool('SUBMIT_ATTRS = Site\nSite = "good"')
    for command in ("condor_q", "condor_userprio"):  # their daemons have then read the files
        pool.run(command)
    return pool


@pytest.mark.parametrize(
    "mistake",
    [
        "this is no setting",
        "JOB_DEFAULT_REQUESTMEMORY = 2 +",
        *(
            pytest.param(mistake, marks=[pytest.mark.slow, pytest.mark.ci])
            for mistake in (
                "if true",
                "include : /no/such/file",
                "LOCAL_CONFIG_FILE = /no/such/file",
                "use ROLE : Nonsense",
                "SUBMIT.JOB_DEFAULT_REQUESTCPUS = 2 +",
                "Site = (((",
                "DEFAULT_UNIVERSE = vanila",
                "JOB_DEFAULT_NOTIFICATION = sometimes",
                "UID_DOMAIN = $(FILESYSTEM_DOMAIN)\nFILESYSTEM_DOMAIN = $(UID_DOMAIN)",
                "CONDOR_HOST = head:port",
                "DAEMON_LIST = MASTER, COLECTOR, NEGOTIATOR, SCHEDD, STARTD",
            )
        ),
    ],
)
def test_commands_warn_and_carry_on_before_and_after_the_reconfig(pool, mistake):
    pool.configure(f'Site = "edited"\n{mistake}')
    for _ in range(2):
        assert pool.submit("executable = /bin/true").wait().history()["Site"] == "good"
        said = pool.run("condor_q").stderr
        assert said.startswith(WARNING) and said.count("WARNING") == 1
        refusal = pool.run("condor_reconfig", check=False)
        assert refusal.returncode == 1 and "previous configuration" in refusal.stderr.partition("ERROR")[2]


def test_a_sound_edit_applies_at_once_and_is_kept_from_the_next_reconfig(pool):
    pool.configure('Site = "edited"')
    assert pool.submit("executable = /bin/true\nhold = true").ad()["Site"] == "edited"
    assert pool.run("condor_reconfig").stderr == ""
    pool.configure("this is no setting")
    assert pool.submit("executable = /bin/true\nhold = true").ad()["Site"] == "edited"


def test_the_callers_own_settings_still_apply_and_their_own_mistakes_still_fail(pool):
    pool.write("own_config", f"include : {pool.config}\nthis is mine\n")
    own_file = pool.run("condor_q", env={"CONDOR_CONFIG": "own_config"}, check=False)
    assert own_file.returncode == 1 and "this is mine" in own_file.stderr
    pool.configure("this is no setting")
    job = pool.submit("executable = /bin/true\nhold = true", env={"_CONDOR_Site": '"mine"'})
    assert job.ad()["Site"] == "mine"
    assert pool.run("condor_submit", "job.sub", env={"_CONDOR_Site": "((("}, check=False).returncode == 1


def test_config_val_reports_the_mistake_unless_it_asks_a_daemon(pool):
    pool.configure("this is no setting")
    assert "is not a setting" in pool.run("condor_config_val", "Site", check=False).stderr
    assert pool.out("condor_config_val", "-schedd", "Site") == '"good"\n'


@pytest.mark.slow
@pytest.mark.ci
def test_a_dag_starts_and_ends(pool):
    pool.configure("this is no setting")
    pool.write("node.sub", "executable = /bin/touch\narguments = made\nshould_transfer_files = no\nqueue")
    pool.write("inner.dag", "JOB only node.sub")
    pool.write("outer.dag", "SUBDAG EXTERNAL inner inner.dag")
    pool.run("condor_submit_dag", "outer.dag")
    until(lambda: "EXITING WITH STATUS 0" in pool.read("outer.dag.dagman.out"))
    assert (pool.work / "made").exists()


@pytest.mark.slow
@pytest.mark.ci
def test_a_system_pool_serves_its_users_and_shows_them_no_closed_file(site):
    site.write("local", "")
    site.up("LOCAL_CONFIG_FILE = /srv/local\nREQUIRE_LOCAL_CONFIG_FILE = false")
    (site.files / "local").write_text("Wide = 1", encoding="utf-16")
    assert site.output_of("ada", site.submit("ada", "echo served")) == "served\n"
    assert site.warnings("ada").startswith(f"{WARNING}/srv/local, line 1: ")
    site.write("local", "Secret = hush", "condor")
    (site.files / "local").chmod(0o600)
    site.run("root", "condor_reconfig")
    search = ("grep", "-rls", "hush", "/srv/pool")
    assert site.run("root", *search) and not site.attempt("ada", *search).stdout
    site.assert_serves("ada")


def test_config_val_finds_a_daemon_by_a_local_names_settings(pool):
    elsewhere = {"_CONDOR_LOCK": "/no/such/place", "_CONDOR_OTHER.LOCK": str(pool.root / "log")}
    assert pool.out("condor_config_val", "-local-name", "OTHER", "-schedd", "Site", env=elsewhere) == '"good"\n'
