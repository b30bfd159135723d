"""The grid universe, routes and condor_qsub."""

from pool_daemons.config.knobs import Knob

KNOBS = [
    Knob("GRIDMANAGER_JOB_PROBE_INTERVAL", "30", "number", "The most seconds between two queries of a cluster."),
    Knob("GRIDMANAGER_GAHP_CALL_TIMEOUT", "60", "number", "Seconds that one of Slurm's commands may take."),
    Knob(
        "GRIDMANAGER_MAX_SUBMITTED_JOBS_PER_RESOURCE",
        "1000",
        "integer",
        "The most jobs that one user has on one cluster.",
    ),
    Knob("POOL_GRID_DIRECTORY", ".condor/grid", "text", "Where runs are kept on a cluster, from the user's home."),
    Knob("POOL_GRID_SETUP", "", "text", "Commands for `/bin/sh` to run before Slurm's, such as setting PATH."),
    Knob("POOL_ROUTES", "", "list", "Names of routes, which send waiting jobs to Slurm. The first that fits is used."),
    Knob("POOL_ROUTE_<NAME>_RESOURCE", "", "text", "The route's cluster, as in `grid_resource`."),
    Knob("POOL_ROUTE_<NAME>_REQUIREMENTS", "", "expression", "Which jobs it takes."),
    Knob("POOL_ROUTE_<NAME>_AFTER", "", "number", "Seconds that a job first waits for a slot; 600 by default."),
    Knob("POOL_ROUTE_<NAME>_RECALL", "", "number", "Seconds that it may then wait in Slurm; 3600 by default."),
    Knob("POOL_ROUTE_<NAME>_MAX_JOBS", "", "integer", "The most jobs on the route; 100 by default."),
    Knob("POOL_ROUTE_<NAME>_MAX_IDLE", "", "integer", "The most of those that have not started; 20 by default."),
    Knob("POOL_ROUTE_<NAME>_QUEUE", "", "text", "The `batch_queue` of its jobs."),
    Knob("POOL_ROUTE_<NAME>_PROJECT", "", "text", "Their `batch_project`."),
    Knob("POOL_ROUTE_<NAME>_RUNTIME", "", "expression", "Their `batch_runtime`."),
    Knob("POOL_ROUTE_<NAME>_EXTRA_ARGS", "", "text", "Their `batch_extra_submit_args`."),
    Knob("POOL_QSUB_MEMORY_PER_CPU", "1024", "integer", "MiB for each core of a script that asks for no memory."),
]
