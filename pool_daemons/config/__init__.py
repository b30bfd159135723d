"""The condor_config language."""
