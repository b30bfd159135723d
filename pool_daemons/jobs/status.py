"""The values of JobStatus and JobUniverse."""

IDLE, RUNNING, REMOVED, COMPLETED, HELD, TRANSFERRING_OUTPUT, SUSPENDED = range(1, 8)
STATUS_COUNT = 8  # the length of a list indexed by JobStatus
STATUS_LETTERS = "?IRXCH>S"

STANDARD, VANILLA, SCHEDULER, GRID, JAVA, PARALLEL, LOCAL, VM = 1, 5, 7, 9, 10, 11, 12, 13
MOST_NODES = 1000  # of a parallel job
NODE_MARK = "#pArAlLeLnOdE#"  # stands for $(Node) in its ad, as in HTCondor
RUNNABLE = (STANDARD, VANILLA, SCHEDULER, GRID, JAVA, PARALLEL, LOCAL)
