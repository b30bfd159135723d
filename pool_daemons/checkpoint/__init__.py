"""The library that `condor_compile` links into standard jobs, and what its checkpoints need of a host."""
