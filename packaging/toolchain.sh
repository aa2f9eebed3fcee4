#!/bin/bash
# Usage: toolchain.sh CPU
# Puts together, once, what a tarball for x86_64 or aarch64 is built with, and prints its folder.
#
# The compiler and glibc 2.28 are conda-forge's. It has no Zydis and no libiberty, so the libraries
# are Debian 12's: a static library takes its symbol versions from the C library that it is linked
# with in the end. The kernel's headers are Debian's too, so that the tarball can use what a newer
# kernel offers. Besides conda's files, the folder has:
#   bundled/    the shared libraries that a tarball brings
#   licenses/   the licences of all that is linked in or brought
set -euo pipefail
# shellcheck source=scripts/arm/bed.sh
. "$(dirname "$0")/../scripts/arm/bed.sh"
# shellcheck source=packaging/common.sh
. "$PROJECT/packaging/common.sh"

LLVM=19
LLVM_PARTS=(AArch64{Disassembler,Desc,Info,Utils} MC{Disassembler,} BinaryFormat CodeGenTypes
    DebugInfoCodeView TargetParser Support Demangle)
LLVM_FUNCTIONS=(LLVMInitializeAArch64{TargetInfo,TargetMC,Disassembler}
    LLVM{CreateDisasmCPUFeatures,SetDisasmOptions,DisasmInstruction})
PACKAGES=(lib{dw,elf,iberty,lzma,ncurses,zstd,zydis,zycore}-dev zlib1g-dev linux-libc-dev
    libzydis4.0 libdw1 libelf1 liblzma5 libtinfo6 libzstd1 zlib1g)

cpu=$1
case $cpu in
x86_64) platform=linux-64 architecture=amd64 ;;
aarch64) platform=linux-aarch64 architecture=arm64 ;;
*) fail "there are tarballs for x86_64 and aarch64, not for $cpu" ;;
esac
folder=${XDG_CACHE_HOME:-$HOME/.cache}/arcprof-tarball/$cpu
sysroot=$folder/$cpu-conda-linux-gnu/sysroot
debian=$folder/debian
libraries=$debian/usr/lib/$cpu-linux-gnu
llvm_archives=()
for part in "${LLVM_PARTS[@]}"; do llvm_archives+=("./usr/lib/llvm-$LLVM/lib/libLLVM$part.a"); done

add_compiler() {
    local client
    client=$(command -v micromamba mamba conda | sed -n 1p) ||
        fail "a tarball needs conda-forge's compilers: install micromamba, and try again"
    "$client" create -q -y -p "$folder" --override-channels -c conda-forge \
        "gcc_impl_$platform=14" "sysroot_$platform=2.28"
    rm -f "$folder"/lib/gcc/*/*/specs # it would write this folder's path into every program
}

add_libraries() {
    local deb
    bed_apt $architecture apt-get -qq update
    bed_apt $architecture apt-get -qq download "${PACKAGES[@]}" llvm-$LLVM-dev
    for deb in lib*.deb linux*.deb zlib*.deb; do dpkg-deb -x "$deb" .; done
    dpkg-deb --fsys-tarfile llvm*.deb | tar -x ./usr/share/doc "${llvm_archives[@]}"
    # conda's files are links into its cache, which must not change.
    cp -R --remove-destination usr/include/* "usr/include/$cpu-linux-gnu"/* "$sysroot/usr/include"
    cp -P "$libraries"/*.a "$libraries"/libZydis.so* "$sysroot/usr/lib64"
    cp -L "$libraries/libZydis.so.4.0" "$folder/bundled" # Debian has no static one
}

# All of LLVM is over 100 MB. This is just what src/cpu/a64/llvm.c calls.
add_disassembler() {
    echo "{ global: ${LLVM_FUNCTIONS[*]/%/;} local: *; };" >exported
    # glibc has had this hint since 2.32. "Perhaps not" is always a right answer.
    echo 'char __libc_single_threaded;' >hint.c
    "$folder/bin/$cpu-conda-linux-gnu-gcc" -shared -fPIC -s hint.c "${LLVM_FUNCTIONS[@]/#/-u}" \
        -Wl,--gc-sections,-z,defs,--version-script=exported,--as-needed \
        -Wl,--start-group "${llvm_archives[@]}" -Wl,--end-group \
        -l:libstdc++.a -static-libgcc -lz -lzstd -lm -ldl -pthread \
        -o "$folder/bundled/libLLVM-aarch64.so.$LLVM"
}

# One for each source package.
add_licenses() {
    local deb source
    for deb in lib*.deb llvm*.deb zlib*.deb; do
        source=$(dpkg-deb -W --showformat "$SOURCE_FIELDS" "$deb")
        if [ -f "usr/share/doc/${deb%%_*}/copyright" ]; then
            add_license "$folder/licenses" "${source%%=*}" "usr/share/doc/${deb%%_*}/copyright" "$source"
        fi
    done
    cat "$folder/share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION" /usr/share/common-licenses/GPL-3 \
        >"$folder/licenses/gcc-runtime.txt"
}

if ! cmp -s "$0" "$folder/made-by"; then
    grep -qx VERSION_CODENAME=bookworm /etc/os-release ||
        fail "tarballs are made on Debian 12, whose static libraries still suit glibc 2.28"
    echo "Putting together the tools for $cpu in $folder" >&2
    rm -rf "$folder"
    add_compiler >&2
    mkdir "$debian" "$folder"/{bundled,licenses}
    (
        cd "$debian"
        add_libraries
        add_disassembler
        add_licenses
    ) >&2
    rm -r "$debian"
    cp "$0" "$folder/made-by"
fi
echo "$folder"
