"""The Java, parallel and container universes."""

from pool_daemons.config.knobs import Knob, ignored

KNOBS = [
    Knob("JAVA", "/usr/bin/java", "path", "The JVM. Set it to nothing for a host that takes no Java jobs."),
    Knob("JAVA_MAXHEAP_ARGUMENT", "-Xmx", "text", "Gets the slot's heap size; a size in it is an upper limit."),
    Knob("JAVA_EXTRA_ARGUMENTS", "", "text", "Given to the JVM before a job's java_vm_args."),
    Knob("JAVA_CLASSPATH_DEFAULT", ".", "list", "Follows a job's own classes and JARs on the class path."),
    *ignored(
        "JVMs on Linux all take the same option.", JAVA_CLASSPATH_ARGUMENT="-classpath", JAVA_CLASSPATH_SEPARATOR=":"
    ),
    *ignored("JavaMFlops takes a fixed amount of work.", JAVA_BENCHMARK_TIME="2"),
    Knob("SINGULARITY", "apptainer", "path", "Apptainer. Set it to nothing for a host that runs no containers."),
    Knob("SINGULARITY_EXTRA_ARGUMENTS", "", "text", "Options for `apptainer exec` and `run`."),
    Knob("SINGULARITY_BIND_EXPR", "", "text", "Directories that every container sees, each as SOURCE[:TARGET[:ro]]."),
    Knob(
        "UNUSED_CLAIM_TIMEOUT", "600", "integer", "Seconds that a parallel job first keeps slots while it needs more."
    ),
]
