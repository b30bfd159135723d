#!/bin/bash
# One life cycle on Debian 12, and an install on Debian 13.
exec "$(dirname "$0")/run.sh" lifecycle debian13
