"""Writes what a live pool has stored, with the files of its jobs, as a sample for later releases to open.

Run it as root with a release's own Python, which needs pytest too:

    python make_sample.py spool-FORMAT.tar.xz     the queue, history, accounts, and spooled and saved files
    python make_sample.py standard-FORMAT.tar.xz  the same, for a standard job that is held with a checkpoint
"""

import signal
import sys
import tarfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import psutil
from bad_days.bad_day_host import Site
from pools import until

LATER = "requirements = TARGET.Later =?= true"
CHECKPOINTING = """\
#!/bin/sh
[ -e state ] || { echo saved > state; exit 85; }
[ -e /srv/later ] || sleep 600
echo "resumed with $(cat state)"
"""
STANDARD = """\
#include <stdio.h>
#include <unistd.h>
int main(void) {
    const char *memory = access("/srv/later", F_OK) ? "resumed" : "started afresh";
    FILE *notes = fopen("notes", "w");
    fputs("half done\\n", notes);
    puts("begun");
    fflush(NULL);
    while (access("/srv/later", F_OK)) sleep(1);
    fprintf(notes, "all done, %s\\n", memory);
    puts("ended");
}
"""


def echo(word):
    return f"executable = /bin/echo\narguments = {word} $(Process)\noutput = {word}.$(Process)\nlog = log\n"


def submit_spooled(site, word, settings=""):
    site.write(f"home/ada/{word}.in", f"{word}\n", "ada")
    text = (
        f"executable = /bin/cat\ntransfer_executable = false\ninput = {word}.in\noutput = {word}.0\n{settings}\nqueue\n"
    )
    site.write("home/ada/spooled.sub", text, "ada")
    site.run("ada", "condor_submit", "-spool", "spooled.sub")
    (site.files / f"home/ada/{word}.in").unlink()


def fill(site):
    site.queue("ada", echo("finished"), 2)
    site.run("ada", "condor_wait", "-wait", "20", "log")
    site.queue("ada", echo("idle") + LATER)
    site.queue("ada", echo("held") + "hold = true")
    site.queue("ada", echo("latent") + f"{LATER}\nmax_materialize = 1", 3)
    submit_spooled(site, "spooled-waiting", LATER)
    submit_spooled(site, "spooled-done")
    site.write("home/ada/steps.sh", CHECKPOINTING, "ada")
    settings = "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state\nshould_transfer_files = yes"
    site.queue("ada", f"executable = steps.sh\noutput = running.0\nlog = log\n{settings}")
    until(lambda: {"6 4 0", "7 2 1"} <= set(site.queued("ada", "ClusterId", "JobStatus", "NumCkpts")))
    site.run("root", "condor_userprio", "-setfactor", "bob@pool.test", "250")
    for process in psutil.Process(site.master.pid).children(recursive=True):
        if "condor_shadow" in process.name():
            process.send_signal(signal.SIGSTOP)
    site.queue("ada", echo("unlogged") + LATER)


def without_this_host(member):
    member.uname = member.gname = ""
    return None if member.name.endswith(("-shm", ".sub")) else member


def checkpoint(site):
    site.write("home/ada/standard.c", STANDARD, "ada")
    site.run("ada", "condor_compile", "cc", "-s", "-o", "standard", "standard.c")
    site.queue("ada", "universe = standard\nexecutable = standard\noutput = out\nlog = log")
    until(lambda: "begun" in site.attempt("ada", "condor_tail", "1.0").stdout)
    site.run("ada", "condor_hold", "1")
    until(lambda: site.queued("ada", "JobStatus", "NumCkpts") == ["5 1"])


def write(site, path):
    with tarfile.open(path, "w:xz") as sample:
        for name in ("pool/spool", "home/ada"):
            sample.add(site.files / name, name, filter=without_this_host)


if __name__ == "__main__":
    site, path = Site(), Path(sys.argv[1])
    try:
        site.up("DISK = 9000000")
        (checkpoint if path.name.startswith("standard") else fill)(site)
        write(site, path)
    finally:
        site.close()
