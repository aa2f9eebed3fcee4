#!/busybox sh
# shellcheck shell=dash
# The first process of an emulated machine. It shows the host's folders at the paths that they have
# there, and starts the agent. machine.sh writes /folders.
for module in $(/busybox cat /modules/order); do /busybox insmod "/modules/$module.ko"; done

attach() { # TYPE SOURCE FOLDER OPTIONS
    /busybox mkdir -p "$3" && /busybox mount -t "$1" -o "$4" "$2" "$3"
}
attach proc proc /proc rw
attach sysfs sys /sys rw
attach devtmpfs dev /dev rw
attach tmpfs shm /dev/shm rw
attach devpts pts /dev/pts rw
attach tmpfs tmp /tmp rw
while read -r tag options folder; do
    attach 9p "$tag" "$folder" "trans=virtio,version=9p2000.L,msize=512000,$options"
done </folders
for folder in usr lib bin etc; do attach none "/sysroot/$folder" "/$folder" bind; done
/busybox ln -s /proc/self/fd /dev/fd

ulimit -c 0
for port in /sys/class/virtio-ports/*; do
    /agent "/dev/${port##*/}" "/ports/$(/busybox cat "$port/name").free" &
done
while :; do /busybox sleep 1000; done
