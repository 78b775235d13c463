# shellcheck shell=bash
source scripts/foreign.sh

# need_newest_perf FOLDER: makes FOLDER/perf run the perf of Debian unstable, with its own libraries.
need_newest_perf() {
    [[ ! -x $1/perf ]] || return 0
    local arch loaders
    arch=$(dpkg --print-architecture)
    use_suite "$1" sid
    foreign_apt "$1" "$arch" apt-get update && unpack_foreign "$1" "$arch" linux-perf || return 1
    loaders=("$1"/root/usr/lib/*/ld-linux-*)
    printf '#!/bin/sh\nexec %q --library-path %q %q "$@"\n' \
        "${loaders[0]}" "${loaders[0]%/*}" "$1/root/usr/bin/perf" >"$1/perf"
    chmod +x "$1/perf"
}
