#!/bin/bash
# Runs the named scenarios, as root. Each lab is torn down whatever happens.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -d .venv ] && PATH=$PWD/.venv/bin:$PATH

lab/lab.py setup
for scenario in "$@"; do
    lab=$(sed -n 's/^ *POOL_LAB: //p' "molecule/$scenario/molecule.yml")
    # Molecule tears down after a failure, but not after a signal.
    trap 'lab/lab.py --lab "$lab" down' EXIT
    molecule test --scenario-name "$scenario" </dev/null
done
