"""The library with no pool: signals, -_condor_restart, and what it refuses."""

import random
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pools import BIN, need, until
from relinking import SOURCES, WORKING, built, contents, furnish, library, uninterrupted

from pool_daemons.jobs.relinked import is_relinked

CHECKPOINTED = -signal.SIGUSR2


def start(directory, *argv):
    with open(directory / "in") as stdin, open(directory / "out", "a") as out, open(directory / "err", "a") as err:
        process = subprocess.Popen(argv, cwd=directory, stdin=stdin, stdout=out, stderr=err)
    until(lambda: process.poll() is not None or catches_signals(process.pid))
    return process


def catches_signals(pid):
    caught = Path(f"/proc/{pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return int(caught, 16) >> signal.SIGTSTP - 1 & 1


def stop(process):
    process.send_signal(signal.SIGTSTP)
    return process.wait(60)


def resume(directory, program, *before):
    return start(directory, *before, program, "-_condor_restart", f"{Path(program).name}.ckpt")


def waiting(directory, *words):
    process = start(furnish(directory, 1), built("obstacles.c"), *words, "go")
    until(lambda: "ready" in (directory / "out").read_text())
    return process


def refusal_of(directory, program, *before):
    assert resume(directory, program, *before).wait(60) == 1
    return (directory / "err").read_text()


@pytest.mark.parametrize("source", WORKING[:2] + [pytest.param(name, marks=pytest.mark.slow) for name in WORKING[2:]])
def test_a_program_that_keeps_being_moved_gives_the_same_files(tmp_path, source):
    program, steps, chance = built(source), 40, random.Random(source)
    directory = furnish(tmp_path / "0", steps)
    process = start(directory, program, str(steps))
    for moves in range(10_000):
        time.sleep(chance.uniform(0, 0.04) if moves else 0)
        if (status := stop(process)) != CHECKPOINTED:
            break
        directory = directory.rename(tmp_path / str(moves + 1))
        process = resume(directory, program)
    assert status == 0, (directory / "err").read_text()
    assert moves and contents(directory) == uninterrupted(source, steps)


def test_what_was_written_after_a_checkpoint_is_not_doubled(tmp_path):
    program = built("copy.c")
    process = start(furnish(tmp_path, 2), program, "a", "journal", "in", "go")
    until(lambda: (tmp_path / "out").read_text())
    process.send_signal(signal.SIGUSR2)
    until((tmp_path / "copy.ckpt").exists)
    (tmp_path / "go").touch()
    assert process.wait(60) == 0 and resume(tmp_path, program).wait(60) == 0
    assert (tmp_path / "journal").read_text() == "earlier\n0\n1\n"


def test_a_file_that_was_rewritten_since_stops_the_restart(tmp_path):
    process = waiting(tmp_path, "counter", "r+")
    assert stop(process) == CHECKPOINTED
    (tmp_path / "counter").write_text("6\nmore\n")
    assert "counter has been rewritten or removed" in refusal_of(tmp_path, built("obstacles.c"))
    assert (tmp_path / "counter").read_text() == "6\nmore\n"


@pytest.mark.parametrize(
    ("obstacle", "reason"),
    [
        ("thread", "more than one thread"),
        ("socket", "a socket open"),
        ("pipe", "a pipe open"),
        ("child", "a child process"),
        ("timer", "timer_create"),
        ("/proc/uptime", "/proc/uptime open"),
    ],
)
def test_what_cannot_be_saved_is_said_and_the_program_carries_on(tmp_path, obstacle, reason):
    process = waiting(tmp_path, obstacle)
    process.send_signal(signal.SIGTSTP)
    until(lambda: reason in (tmp_path / "err").read_text())
    (tmp_path / "go").touch()
    assert process.wait(60) == 0 and not list(tmp_path.glob("*.ckpt*"))


def test_input_that_waits_in_a_pipe_is_not_lost(tmp_path):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([built("obstacles.c"), "nothing", "go"], cwd=tmp_path, bufsize=0, **pipes) as process:
        process.stdin.write(b"unread")
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGTSTP)
        complaint = process.stderr.readline()
        process.kill()
    assert b"a pipe with data in it" in complaint


def test_a_bad_image_is_refused_untouched(tmp_path):
    assert stop(waiting(tmp_path, "nothing")) == CHECKPOINTED
    image = tmp_path / "obstacles.ckpt"
    good, chance = image.read_bytes(), random.Random(1)
    flips = [(chance.randrange(16, len(good)), "is damaged") for _ in range(10)]
    for at, complaint in [(0, "is not a checkpoint"), (8, "another version's format"), *flips]:
        image.write_bytes(bad := good[:at] + bytes([good[at] ^ 2]) + good[at + 1 :])
        assert complaint in refusal_of(tmp_path, built("obstacles.c")).splitlines()[-1]
        assert image.read_bytes() == bad
    image.write_bytes(good[:-4096])
    assert "is damaged" in refusal_of(tmp_path, built("obstacles.c")).splitlines()[-1]
    (tmp_path / "files.ckpt").write_bytes(good)
    assert "of another program" in refusal_of(tmp_path, built("files.c"))


def test_an_older_processor_is_refused(tmp_path):
    emulator = need("qemu-x86_64")
    assert stop(waiting(tmp_path, "nothing")) == CHECKPOINTED
    vendor = Path("/proc/cpuinfo").read_text().partition("vendor_id")[2].split()[1]
    assert "lacks features" in refusal_of(tmp_path, built("obstacles.c"), emulator, "-cpu", f"Nehalem,vendor={vendor}")


def test_the_library_needs_nothing_of_glibc_that_must_be_set_up_first():
    needed = subprocess.run(["nm", "-u", library()], capture_output=True, text=True, check=True).stdout.split()
    assert "malloc" in needed and {"memcpy", "memset", "memmove", "strlen", "__stack_chk_fail"}.isdisjoint(needed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "condor_compile cc -O -o program program.c",
        "cc -c program.c && condor_compile ld -o program program.o -lc",
        "condor_compile cc -c program.c && condor_compile make program",
        "echo '      END' > old.f && condor_compile f77 -O old.f -o program",
    ],
)
def test_condor_compile(tmp_path, command):
    library(), need("make"), need("gfortran")
    (tmp_path / "program.c").write_text((SOURCES / "obstacles.c").read_text())
    subprocess.run(f"PATH={BIN}:$PATH; {command} && touch go", shell=True, cwd=tmp_path, check=True)
    assert is_relinked(str(tmp_path / "program")) and not is_relinked(str(tmp_path / "program.c"))
    subprocess.run(["./program", "nothing", "go"], cwd=tmp_path, check=True)


def test_condor_compile_says_when_nothing_was_linked_or_can_be():
    def complaint(*argv):
        return subprocess.run(argv, capture_output=True, text=True, check=False).stderr

    library()
    assert "linked no program" in complaint(BIN / "condor_compile", "true")
    assert "nonesuch is not installed" in complaint(BIN / "condor_compile", "nonesuch")
    assert "x86_64 only, and this host is i686" in complaint(need("linux32"), BIN / "condor_compile", "cc", "a.c")
