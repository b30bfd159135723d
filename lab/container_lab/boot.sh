#!/bin/sh
# Runs one node until it powers off, from the node's directory and in a mount namespace of its own.
# Usage: boot.sh container|vm NAME BRIDGE CGROUP...
set -eu
kind=$1 name=$2 bridge=$3
shift 3
for group in "$@"; do
    echo $$ >"$group/cgroup.procs"
done

mount -t overlay overlay -o "lowerdir=$(readlink image),upperdir=$PWD/disk,workdir=$PWD/work" root
mount -t tmpfs tmpfs /run

if [ "$kind" = vm ]; then
    if [ ! -e disk.ext4 ]; then
        mke2fs -q -t ext4 -d root disk.partial 4G
        mv disk.partial disk.ext4
    fi
    ip tuntap add "vb-$name" mode tap
    ip link set "vb-$name" master "$bridge" up
    mac=52:54:00:$(printf %s "$name" | sha256sum | sed -E 's/(..)(..)(..).*/\1:\2:\3/')
    exec qemu-system-x86_64 -accel tcg -m 768 -nodefaults -display none -serial stdio \
        -kernel root/vmlinuz -initrd root/initrd.img -append 'root=/dev/vda rw console=ttyS0 net.ifnames=0 quiet' \
        -drive file=disk.ext4,format=raw,if=virtio -device virtio-rng-pci \
        -nic "tap,ifname=vb-$name,script=no,downscript=no,model=virtio-net-pci,mac=$mac"
fi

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
