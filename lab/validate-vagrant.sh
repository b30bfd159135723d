#!/bin/sh
# Checks the Vagrantfile with three machines and with five. It needs no hypervisor and boots nothing.
set -eu
cd "$(dirname "$0")/.."

if ! command -v vagrant >/dev/null; then
    if [ "$(id -u)" != 0 ]; then
        echo "vagrant is missing. Install it, or run this script as root." >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends vagrant
fi

VAGRANT_HOME=$(mktemp -d)
trap 'rm -rf "$VAGRANT_HOME"' EXIT
export VAGRANT_HOME VAGRANT_DOTFILE_PATH="$VAGRANT_HOME/project" VAGRANT_CHECKPOINT_DISABLE=1
for workers in 2 4; do
    POOL_WORKERS=$workers vagrant validate --ignore-provider
done
