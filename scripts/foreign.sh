# shellcheck shell=bash
# Debian's packages for another architecture, unpacked in a folder. Nothing is installed.

# The libraries that the build and the C tests link with.
# shellcheck disable=SC2034 # for the verbs
mapfile -t FOREIGN_LIBRARIES < <(printf '%s\n' "${BUILD_PACKAGES[@]}" libcmocka-dev | grep -e '-dev$')

# foreign_apt FOLDER ARCH apt-get|apt-cache ARGUMENT...: keeps apt's state in FOLDER/apt.
foreign_apt() {
    mkdir -p "$1"/apt/{lists,archives}/partial
    local sources=()
    [[ ! -f $1/apt/sources.list ]] ||
        sources=(-o Dir::Etc::SourceList="$1/apt/sources.list" -o Dir::Etc::SourceParts=-)
    "$3" -qq "${sources[@]}" \
        -o APT::Architecture="$2" -o APT::Architectures="$2" -o Debug::NoLocking=true \
        -o APT::Sandbox::User="$(id -un)" -o Dir::State::status=/dev/null \
        -o Dir::State::Lists="$1/apt/lists" -o Dir::Cache="$1/apt" "${@:4}"
}

# use_suite FOLDER SUITE: makes foreign_apt take another Debian release, from this machine's mirror.
use_suite() {
    local mirror keys=/usr/share/keyrings/debian-archive-keyring.gpg
    # shellcheck disable=SC2016 # apt fills it in
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
    mkdir -p "$1/apt"
    echo "deb [signed-by=$keys] $mirror $2 main" >"$1/apt/sources.list"
}

# unpack_foreign FOLDER ARCH PACKAGE...: fills FOLDER/root with them and all that they need.
unpack_foreign() {
    local package link
    foreign_apt "$1" "$2" apt-get install -y --download-only --no-install-recommends "${@:3}"
    for package in "$1"/apt/archives/*.deb; do
        dpkg-deb -x "$package" "$1/root"
    done
    # The linker would follow an absolute link to the host's library.
    find "$1/root" -lname '/*' | while read -r link; do
        ln -sfnr "$1/root$(readlink "$link")" "$link"
    done
}
