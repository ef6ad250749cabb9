#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It answers the requests of machine.py, each of which is a size and a tar
# file with /run/request in it, with the size and the tar file that /run/request made.
set -e
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
depmod
modprobe -a virtio_pci virtio_console overlay
# The device appears before it can be opened, and gets its name afterwards.
until grep -qs . /sys/class/virtio-ports/vport0p1/name; do sleep 0.05; done
exec 3<>/dev/vport0p1

dmesg -n 7 # so that the console shows the stack of a kernel that hangs
echo ready >&3
while read -r size <&3; do
    head -c "$size" <&3 | tar -x -C /
    sh /run/request 3>&- 4>&- 5>&- 6>&- 7>&- </dev/null # 4 to 7 are from hold_events.c
    stat -c %s /run/reply.tar >&3
    cat /run/reply.tar >&3
done
