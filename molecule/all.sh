#!/bin/bash
# Every scenario.
set -eu
cd "$(dirname "$0")"
scenarios=(*/molecule.yml)
exec ./run.sh "${scenarios[@]%/*}"
