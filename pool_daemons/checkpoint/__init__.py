"""The standard universe: the library that `condor_compile` links in, and the sets that checkpoints travel as."""
