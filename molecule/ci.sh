#!/bin/bash
# One life cycle on Debian 12, an install on Debian 13, and a short storm of faults.
exec "$(dirname "$0")/run.sh" lifecycle debian13 faults
