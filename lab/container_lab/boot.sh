#!/bin/sh
# Runs one node until it powers off, from the node's directory and in a mount namespace of its own.
# Usage: boot.sh NAME BRIDGE CGROUP...
set -eu
name=$1 bridge=$2
shift 2
for group in "$@"; do
    echo $$ >"$group/cgroup.procs"
done

mount -t overlay overlay -o "lowerdir=$(readlink image),upperdir=$PWD/disk,workdir=$PWD/work" root
mount -t tmpfs tmpfs /run

# systemd-nspawn mounts cgroup v1 controllers read-only, and the node would then ignore limits in silence.
init='for controller in memory pids freezer cpu cpuacct; do
    ! test -d /sys/fs/cgroup/$controller || mount -o remount,bind,rw /sys/fs/cgroup/$controller
done
exec /sbin/init'

reboot_requested=133
while true; do
    status=0
    systemd-nspawn --directory=root --machine="$name" --network-bridge="$bridge" --register=no --keep-unit \
        --resolv-conf=off --timezone=off --link-journal=no --console=read-only --kill-signal=SIGRTMIN+3 \
        sh -c "$init" || status=$?
    test "$status" = "$reboot_requested" || exit "$status"
done
