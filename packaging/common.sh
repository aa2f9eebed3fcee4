# shellcheck shell=bash
# What deb.sh and tarball.sh share.
umask 022
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

# stage BUILD PREFIX
stage() {
    if [ ! -s "$1/web/page.html" ]; then
        echo "$0: this build lacks the browser view; install Node.js 18 and npm, and try again" >&2
        exit 1
    fi
    cmake --install "$1" --strip --prefix "$2" >/dev/null
}

# version_of BUILD
version_of() {
    sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' "$1/CMakeCache.txt"
}

# add_license FOLDER COPYRIGHT SOURCE: from a Debian package's copyright file, with the standard
# texts that it refers to. SOURCE is the source package, as NAME=VERSION.
add_license() {
    local common
    { echo "Its source is Debian's: apt-get source $3" && echo && cat "$2"; } >"$1/${3%%=*}.txt"
    for common in /usr/share/common-licenses/*; do
        if grep -qF "$common" "$2"; then cp -L "$common" "$1"; fi
    done
}

# shellcheck disable=SC2016,SC2034 # dpkg's fields, for add_license
SOURCE_FIELDS='${source:Package}=${source:Version}\n'
