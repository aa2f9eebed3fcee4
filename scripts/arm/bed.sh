# shellcheck shell=bash
# The AArch64 test bed: Debian's cross compilers, QEMU, arm64 libraries and kernels, unpacked into
# a cache folder. Nothing is installed. The scripts beside this one source it.
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
PROJECT=$(cd "$HERE/../.." && pwd)
BED=${ARCPROF_ARM_BED:-${XDG_CACHE_HOME:-$HOME/.cache}/arcprof-arm}
TOOLS=$BED/tools     # packages for this machine
SYSROOT=$BED/sysroot # packages for the emulated one
WRAPPERS=$BED/bin    # gcc, qemu-aarch64 and so on, told where things lie

fail() {
    echo "$0: $*" >&2
    exit 1
}

# Prints this machine's sources of Debian itself. Debian 12's own QEMU is too old to trap a failed
# pointer authentication or to show registers to a plugin, so its backports are added.
debian_sources() {
    local release uri suite options='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
    grep -qx ID=debian /etc/os-release || fail "the test bed is made of Debian's packages; use Debian"
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE)' | sort -u |
        while read -r uri suite; do
            case $uri$suite in
            */debian/bookworm) printf "deb $options %s %s main\n" "$uri" "$suite" "$uri" "$suite-backports" ;;
            */debian/"$release" | */"$release"-security) echo "deb $options $uri $suite main" ;;
            esac
        done
}

# bed_apt ARCH COMMAND...: apt with a state of our own, in which an arm64 machine has no package.
bed_apt() {
    local state=$BED/apt-$1 status=/var/lib/dpkg/status
    [ "$1" != arm64 ] || status=/dev/null
    mkdir -p "$state"/{lists,archives}/partial
    cp "$status" "$state/status"
    debian_sources >"$state/sources.list"
    cat >"$state/bed.conf" <<END
APT::Architecture "$1"; #clear APT::Architectures;
APT::Architectures { "$1"; }; APT::Install-Recommends "false"; APT::Sandbox::User "root";
Acquire::Languages "none"; Dir::State "$state"; Dir::State::status "$state/status";
Dir::Cache "$state"; Dir::Cache::pkgcache "pkgcache.bin";
Dir::Etc::sourcelist "$state/sources.list"; Dir::Etc::sourceparts "/dev/null";
END
    "$2" -c "$state/bed.conf" "${@:3}"
}

# unpack ARCH FOLDER PACKAGE...: with what they depend on
unpack() {
    local debs deb
    bed_apt "$1" apt-get -qq update
    bed_apt "$1" apt-get -qq -y --download-only install "${@:3}"
    mkdir -p "$2/unpacked" "$BED/none/partial"
    debs=$(bed_apt "$1" apt-get -qq -o Dir::Cache::archives="$BED/none" --print-uris install "${@:3}")
    for deb in $(echo "$debs" | cut -d ' ' -f 2); do
        [ -e "$2/unpacked/$deb" ] || dpkg-deb -x "$BED/apt-$1/archives/$deb" "$2"
        touch "$2/unpacked/$deb"
    done
}

# wrap NAME PROGRAM [ARGUMENTS]: PROGRAM was unpacked, unless this machine has it installed.
wrap() {
    local program
    program=$(PATH=$TOOLS/usr/bin:/usr/bin command -v "$2")
    mkdir -p "$WRAPPERS"
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" %s "$@"\n' \
        "$TOOLS/usr/lib/x86_64-linux-gnu:$TOOLS/lib/x86_64-linux-gnu" "$program" "${3:-}" >"$BED/wrapper"
    chmod +x "$BED/wrapper"
    mv "$BED/wrapper" "$WRAPPERS/$1"
}

make_tools() {
    local tool suite=
    ! debian_sources | grep -q backports || suite=/bookworm-backports
    unpack amd64 "$TOOLS" "$@" qemu-{user,system-{arm,common,data}}$suite
    for tool in gcc g++ gfortran; do
        wrap $tool aarch64-linux-gnu-$tool "--sysroot='$SYSROOT'"
    done
    wrap musl-gcc aarch64-linux-gnu-gcc "-specs '$SYSROOT/musl.specs'"
    for tool in ar ranlib gcc-ar gcc-ranlib as ld nm objcopy objdump strip; do
        wrap $tool aarch64-linux-gnu-$tool
    done
    wrap qemu-aarch64 qemu-aarch64 "-L '$SYSROOT'"
    wrap qemu-system-aarch64 qemu-system-aarch64
    # The paths in this linker script are those of an installed package.
    local script=$TOOLS/usr/aarch64-linux-gnu/lib/libc.so
    [ ! -e "$script" ] || sed -i 's#/usr/aarch64-linux-gnu/lib/##g' "$script"
}

make_sysroot() {
    local link applet
    unpack arm64 "$SYSROOT" "$@"
    find "$SYSROOT" -type l -lname '/*' ! -name valgrind | while read -r link; do
        ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
    done
    mkdir -p "$SYSROOT"/{bin,usr/bin}
    for applet in $("$WRAPPERS/qemu-aarch64" "$SYSROOT"/*bin/busybox --list); do
        [ -e "$SYSROOT/usr/bin/$applet" ] || ln -sr "$SYSROOT"/*bin/busybox "$SYSROOT/usr/bin/$applet"
    done
    [ -e "$SYSROOT/bin/sh" ] || ln -sr "$SYSROOT/usr/bin/sh" "$SYSROOT/bin/sh"
    ln -sfn /usr/include/valgrind "$SYSROOT/usr/include/valgrind" # one header serves every CPU
    sed "s#/usr/\(lib\|include\)/#$SYSROOT&#g" "$SYSROOT"/usr/lib/*-musl/musl-gcc.specs >"$SYSROOT/musl.specs"
}

# make_kernel PAGES PATTERN: the image that the newest package of that name stands for, and the
# modules that reach the host.
make_kernel() {
    local folder=$BED/kernel-$1 name package module file
    name=$(bed_apt arm64 apt-cache pkgnames linux-image | grep -xE "$2" | sort -V | tail -n 1)
    package=$(bed_apt arm64 apt-cache depends "$name" | awk '/Depends: linux-image/ {print $2; exit}')
    mkdir -p "$folder"/{unpacked,modules} && cd "$folder" || return
    bed_apt arm64 apt-get -qq download "$package"
    dpkg-deb --fsys-tarfile "$package"_*.deb |
        tar -x -C unpacked --wildcards '*/vmlinuz*' '*/9p/*' '*/virtio*' '*/kernel/fs/[fn][se]*'
    cp unpacked/boot/vmlinuz-* vmlinuz
    for module in virtio_mmio virtio_console netfs fscache 9pnet 9pnet_virtio 9p; do
        file=$(find unpacked -name "$module.ko*")
        [ -z "$file" ] || { xz -dcf "$file" >"modules/$module.ko" && echo $module; }
    done >modules/order
    rm -r unpacked
}

# make_own_kernel PAGES CHECKSUM: from Debian's source and kernel-PAGES.config, in ten minutes of CPU.
make_own_kernel() {
    local folder=$BED/kernel-$1 package
    "$PROJECT/scripts/install-packages.sh" kernel
    package=$(bed_apt arm64 apt-cache depends linux-source | awk '/Depends: linux-source/ {print $2}')
    mkdir -p "$folder"/{source,modules} && cd "$folder" || return
    bed_apt arm64 apt-get -qq download "$package"
    dpkg-deb --fsys-tarfile "$package"_*.deb | tar -xO "./usr/src/$package.tar.xz" |
        tar -xJ -C source --strip-components=1
    local make=(env LD_LIBRARY_PATH="$TOOLS/usr/lib/x86_64-linux-gnu" PATH="$TOOLS/usr/bin:/usr/bin:/bin"
        make -s -C source -j "${JOBS:-$(nproc)}" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
    "${make[@]}" KCONFIG_ALLCONFIG="$HERE/kernel-$1.config" allnoconfig
    ! grep ^CONFIG "$HERE/kernel-$1.config" | grep -vxFf source/.config ||
        fail "those options need others; add them to kernel-$1.config"
    "${make[@]}" Image
    cp source/arch/arm64/boot/Image vmlinuz
    : >modules/order
    rm -r source "$package"_*.deb
}

# need PART ARGUMENT...: runs make_PART, unless it has been run with these arguments.
need() {
    local stamp
    stamp=$BED/made-$1-$(echo "$*" | cksum | cut -d ' ' -f 1)
    [ ! -e "$stamp" ] || return 0
    mkdir -p "$BED"
    (
        flock 9
        [ ! -e "$stamp" ] || exit 0
        echo "Unpacking the AArch64 $1 into $BED" >&2
        "make_$1" "${@:2}" >&2
        touch "$stamp"
    ) 9>"$BED/lock"
}

need_tools() {
    need tools {gcc,g++,gfortran}-aarch64-linux-gnu
    # shellcheck disable=SC2046 # a list of words
    need sysroot $(awk '$1 == "build" && $2 ~ /-dev$/ {print $2}' "$PROJECT/scripts/packages.txt") \
        libstdc++6 libgfortran5 libgomp1 libatomic1 musl-dev busybox-static
}
