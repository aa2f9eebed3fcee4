#!/bin/bash
# Usage: machine.sh MACHINE COMMAND...
# Runs COMMAND here, with an emulated AArch64 machine at its service. For COMMAND, gcc, g++, gfortran
# and go build for that machine, and `on-arm PROGRAM ARGUMENT...` runs a program there.
#
#   max, neoverse-n1, a64fx   Linux on that CPU, under qemu-system
#   16k, 64k                  max, with pages of so many KiB; the first also has memory tagging
#   counting                  max, with one core, so that count.c is exact
#   strict                    cortex-a57, which needs all cache maintenance, watched by strict.c
#   user                      qemu-user, which starts at once, but has neither ptrace nor perf
#
# A whole system sees two folders of ours: the project, which it cannot write and which must not
# change meanwhile, and TMPDIR, which is SHARE or else a fresh folder. QEMU_ARGS reaches QEMU.
set -euo pipefail
# shellcheck source=scripts/arm/bed.sh
. "$(dirname "$0")/bed.sh"
PORTS=8 # so many commands can run at once

# Prints QEMU's arguments for a folder, and tells the machine where to mount it.
share() { # TAG FOLDER MOUNT_POINT [readonly]
    local mount=cache=mmap device=local,id=$1,path=${2//,/,,},security_model=none,multidevs=remap
    [ $# -lt 4 ] || mount=ro,cache=loose device+=,readonly=on
    echo "$1 $mount $3" >>"$state/initrd/folders"
    qemu+=(-fsdev "$device" -device "virtio-9p-device,fsdev=$1,mount_tag=$1")
}

boot() { # PAGES CPU [QEMU_ARGUMENT...]
    local port
    case $1 in
    4k) need kernel "$1" linux-image-arm64 ;;
    16k) need kernel "$1" "linux-image-([0-9]+\.[0-9]+-)?arm64-$1" ;;
    *) need own_kernel "$1" "$(cksum <"$HERE/kernel-$1.config")" ;;
    esac
    mkdir "$state"/{initrd,ports}
    cp -r "$BED/kernel-$1/modules" "$SYSROOT"/*bin/busybox "$state/initrd"
    cp "$HERE/init.sh" "$state/initrd/init"
    gcc -O1 -static -D_GNU_SOURCE "$HERE/agent.c" -o "$state/initrd/agent"

    # With -icount the machine's clock counts instructions, however busy this one is, and an interrupt
    # may come after any of them. Without, it comes only after a branch.
    qemu=(-M "virt,gic-version=3" -cpu "$2" -icount shift=1 -smp 2 -m 3G -nic none -display none -monitor none
        -serial "file:$state/console" -no-reboot -device virtio-serial-device
        -kernel "$BED/kernel-$1/vmlinuz" -initrd "$state/initrd.cpio"
        -append "console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests" "${@:3}")
    for port in $(seq $PORTS); do
        qemu+=(-chardev "socket,id=p$port,path=$state/ports/$port.socket,server=on,wait=off"
            -device "virtserialport,chardev=p$port,name=$port")
    done
    share sysroot "$SYSROOT" /sysroot readonly
    share project "$PROJECT" "$PROJECT" readonly
    share ports "$state/ports" /ports
    share temporary "$TMPDIR" "$TMPDIR"
    (cd "$state/initrd" && find . | cpio --quiet -o -H newc) >"$state/initrd.cpio"

    # shellcheck disable=SC2086 # a list of words
    qemu-system-aarch64 "${qemu[@]}" ${QEMU_ARGS:-} </dev/null &
    machine=$!
    while [ ! -e "$state/ports/1.free" ]; do
        if ! kill -0 $machine 2>/dev/null || [ $((++port)) -gt 6000 ]; then
            fail "the machine did not start: $(tail "$state/console")"
        fi
        sleep 0.1
    done
    export ARCPROF_ARM_PORTS=$state/ports
    ln -s "$HERE/on_arm.py" "$state/bin/on-arm"
}

# A program under qemu-user can exec another only if the kernel knows the format. Since Linux 6.7,
# a namespace can have a list of formats of its own.
emulate() { # CPU
    export QEMU_CPU=$1 QEMU_LD_PREFIX=$SYSROOT
    local qemu elf='\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xb7\0'
    local mask='\xff\xff\xff\xff\xff\xff\xff\0\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
    # Not through its wrapper, which would change the program's environment.
    qemu=$(PATH=$TOOLS/usr/bin:/usr/bin command -v qemu-aarch64)
    ln -s "$(command -v env)" "$state/bin/on-arm"
    mkdir "$state/loaders" # QEMU redirects only some system calls to the sysroot
    ln -s "$SYSROOT"/lib/ld-*.so.1 "$state/loaders"
    # shellcheck disable=SC2016 # for the inner shell
    launcher=(unshare --map-root-user --mount sh -ec 'formats=/proc/sys/fs/binfmt_misc
        mount -t binfmt_misc none $formats; printf %s "$0" >$formats/register
        mount -t overlay none -o "lowerdir=$1:/usr/lib" /usr/lib; shift; exec "$@"'
        ":aarch64:M::${elf//\\0/\\x00}:${mask//\\0/\\x00}:$qemu:P" "$state/loaders")
}

clean_up() {
    [ -z "$machine" ] || { kill -KILL "$machine" && wait "$machine"; } 2>/dev/null || true
    rm -rf "$state"
}

if [ $# -lt 2 ]; then
    sed -n '2,/^set/s/^# \?//p' "$0"
    exit 2
fi
need_tools
state=$(mktemp -d) machine='' launcher=()
trap clean_up EXIT
mkdir -p "$state/bin" "${SHARE:=$state/tmp}"
TMPDIR=$(realpath "$SHARE")
export TMPDIR ARCPROF_MACHINE=$1 PATH=$state/bin:$WRAPPERS:$PATH GOARCH=arm64

max=max,pauth-impdef=on # the architected cipher is very slow to emulate
case $1 in
max) boot 4k $max ;;
neoverse-n1 | a64fx) boot 4k "$1" ;;
16k) boot 16k $max -M mte=on ;;
64k) boot 64k $max ;;
counting) boot 4k $max -smp 1 ;;
strict)
    export ARCPROF_ARM_FAULTS=$state/faults
    PATH=/usr/bin:/bin cc -O2 -shared -fPIC "$HERE/strict.c" -o "$state/strict.so"
    boot 4k cortex-a57 -smp 1 -plugin "$state/strict.so,log=$ARCPROF_ARM_FAULTS"
    ;;
user) emulate $max ;;
*) fail "there is no machine '$1'; run this without arguments for the list" ;;
esac
"${launcher[@]}" "${@:2}"
