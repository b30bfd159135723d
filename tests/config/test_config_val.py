import sys

import pytest

from pool_daemons.commands import condor_config_val

TEXT = "A = 1\nB = $(A)+2\nStartd.B = 3\nM @=e\na\nb\n@e\nLOG = /x\nHOSTALLOW_READ = h\nNETWORK_HOSTNAME = a.pool.test"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONDOR_CONFIG", "main")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "main").write_text(TEXT)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["condor_config_val", *line.split()])
        return condor_config_val.main(), *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "out"),
    [
        ("a b", "1\n1+2\n"),
        ("-raw B", "$(A)+2\n"),
        ("-eval B", "3\n"),
        ("-default LOG", "$(LOCAL_DIR)/log\n"),
        ("-v b", "B = 1+2\n # at: main, line 2\n # raw: B = $(A)+2\n\n"),
        ("-subsystem startd B", "3\n"),
        ("-macro x$(B)", "x1+2\n"),
        ("-config", "\tmain\n"),
        ("use role:submit", "use ROLE:Submit is\n\tDAEMON_LIST = $(DAEMON_LIST) SCHEDD\n"),
    ],
)
def test_output(run, line, out):
    assert run(line)[:2] == (0, out)


def test_not_defined(run):
    assert run("A nope") == (1, "1\n", "Not defined: nope\n")


def test_verbose_shows_an_old_access_list(run):
    assert "HOSTALLOW_READ = h" in run("-v ALLOW_READ")[1]


def test_dump(run):
    def settings(line):
        return [row for row in run(line)[1].split("\n") if row and not row.startswith("#")]

    assert settings("-dump ^[ab]$") == ["A = 1", "B = $(A)+2"]
    assert settings("-dump -expand ^(b|lock)$") == ["B = 1+2", "LOCK = /x"]
    assert settings("-dump -expand -subsystem STARTD ^(startd.)?b$") == ["B = 3", "Startd.B = 3"]


def test_a_written_summary_reads_back_the_same(run):
    assert run("-writeconfig copy")[0] == 0
    assert run("-root-config copy A B M LOG") == run("A B M LOG")


@pytest.mark.parametrize(
    ("line", "cause"),
    [("", "no knob"), ("-dump (", "regular expression"), ("-set A=2", "condor_reconfig"), ("-startd A", "not running")],
)
def test_refusals(run, line, cause):
    status, _, err = run(line)
    assert status == 1 and cause in err
