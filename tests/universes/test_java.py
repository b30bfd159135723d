import subprocess

import pytest
from pools import HELD, Pool, need, until

from pool_daemons import config
from pool_daemons.runtimes.java import read_jvm

MAIN = """
public class Main {
    static class Inner { long heap = Runtime.getRuntime().maxMemory() >> 20; }
    public static void main(String[] words) {
        System.out.println(new Inner().heap + " " + System.getProperty("tone") + " " + String.join("|", words));
    }
}
"""
APP = "package app; public class App { public static void main(String[] w) { Main.main(w); } }"


@pytest.fixture(scope="module")
def java_pool(tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("pool"), f"JAVA = {need('java')}\nJAVA_MAXHEAP_ARGUMENT = -Xmx1024m")
    pool.write("Main.java", MAIN)
    pool.write("lib/Main.java", "package app;" + MAIN)
    pool.write("lib/App.java", APP)
    for command in (
        [need("javac"), "-d", ".", "Main.java", "lib/Main.java", "lib/App.java"],
        [need("jar"), "cfe", "app.jar", "app.App", "app/App.class"],
        [need("jar"), "cf", "lib/lib.jar", "app/Main.class", "app/Main$Inner.class"],
        ["rm", "-r", "app"],
    ):
        subprocess.run(command, cwd=pool.work, check=True)
    pool.start()
    yield pool
    pool.stop()


def run(pool, text):
    pool.submit(f"universe = java\noutput = out\nerror = err\n{text}").wait()
    return pool.read("out").split()


@pytest.mark.parametrize(("transfer", "memory", "low", "high"), [("YES", 256, 128, 200), ("NO", 4000, 900, 1024)])
def test_the_heap_follows_the_slot_up_to_the_sites_limit(java_pool, transfer, memory, low, high):
    heap, *rest = run(
        java_pool,
        f"executable = Main.class\narguments = Main a b\njava_vm_args = -Dtone=low\n"
        f"request_memory = {memory}\nshould_transfer_files = {transfer}",
    )
    assert low <= int(heap) <= high and rest == ["low", "a|b"]


@pytest.mark.parametrize(
    ("arguments", "seen"), [("", []), ("data.txt 3", ["data.txt|3"]), ("app.App x", ["x"]), ("app.Main y", ["y"])]
)
def test_a_jar_runs_its_main_class_unless_one_is_named(java_pool, arguments, seen):
    text = f"executable = app.jar\njar_files = lib/lib.jar\narguments = {arguments}\nshould_transfer_files = YES"
    assert run(java_pool, text)[2:] == seen


def test_a_missing_jar_is_refused_at_submit(java_pool):
    java_pool.write("bad.sub", "universe = java\nexecutable = app.jar\njar_files = nope.jar\nqueue\n")
    assert "nope.jar" in java_pool.run("condor_submit", "bad.sub", check=False).stderr


def test_the_jvm_is_advertised_and_measured(java_pool):
    until(lambda: java_pool.out("condor_status", "-constraint", "JavaMFlops > 1", "-af", "Name"))
    version = java_pool.rows("condor_status", "-af", "JavaVersion")[0][0]
    assert version in java_pool.out("condor_status", "-java")
    assert f'JavaVersion = "{version}"' in java_pool.out("condor_starter", "-classad")


def test_a_broken_jvm_is_explained_and_gets_no_job(start_pool):
    pool = start_pool(f"JAVA = {need('java')}\nJAVA_EXTRA_ARGUMENTS = -Xmx1024m246m")
    pool.write("Main.class")
    job = pool.submit("universe = java\nexecutable = Main.class\narguments = Main")
    until(lambda: "-Xmx1024m246m" in pool.out("condor_status", "-af", "JavaError"))
    said = pool.out("condor_starter", "-classad")
    assert "-Xmx1024m246m" in said and "HasJava" not in said
    assert pool.out("condor_status", "-java") == ""
    assert job.queued("JobStatus", "NumJobStarts") == [["1", "0"]] and not job.events(HELD)


@pytest.mark.parametrize(
    ("argument", "flags"),
    [("-Xmx", ["-Xmx1736m"]), ("", []), ("-Xmx1g", ["-Xmx1024m"]), ("-Xmx8G", ["-Xmx1736m"]), ("-mx", ["-mx1736m"])],
)
def test_forms_of_the_heap_argument(argument, flags):
    settings = config.from_text(f"JAVA = /bin/sh\nJAVA_MAXHEAP_ARGUMENT = {argument}\n")
    assert read_jvm(settings).command(2048) == ["/bin/sh", *flags]


def test_the_example(java_pool):
    assert java_pool.run_example("java", need("javac"), "Primes.java") == "1229\n"
