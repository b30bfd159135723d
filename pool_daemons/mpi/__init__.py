"""Open MPI across the nodes of a parallel job, with no SSH: what `condor_mpirun` does."""
