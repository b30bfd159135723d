"""condor_dagman, the job that runs a DAG. `core.py` decides, and `runner.py` carries that out."""
