# shellcheck shell=bash
# What the verbs of ./dev share. They run from the root of the checkout.
set -euo pipefail

BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkg-config libdw-dev libiberty-dev
    libzstd-dev zlib1g-dev liblzma-dev libdeflate-dev libpfm4-dev libjson-c-dev libdebuginfod-dev
    libcapstone-dev libncurses-dev)
# shellcheck disable=SC2034 # for the verbs
TEST_PACKAGES=(libcmocka-dev python3 linux-perf g++ libc6-dbg tmux zstd binutils-aarch64-linux-gnu strace systemtap-sdt-dev)

# The folders of tests/ that ./dev test runs: those named after one of src/, and e2e. Others have a verb.
# shellcheck disable=SC2034
LIGHT_TESTS="^(e2e$(cd src && printf '|%s' *))\$"

as_root() {
    if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi
}

# Installs those of the Debian packages that are missing. Elsewhere it can only name them.
need() {
    if ! command -v apt-get >/dev/null; then
        echo "This needs your distribution's versions of these Debian packages: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    echo "Installing ${missing[*]}" >&2
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    as_root "${apt[@]}" update
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda NAME SPEC...: installs conda-forge packages in build/tools/NAME, and adds them to PATH.
# CONDA_FOLDER may name a folder in place of build/tools.
need_conda() {
    local prefix=${CONDA_FOLDER:-$PWD/build/tools}/$1
    if [[ ! -d $prefix/conda-meta ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "This needs micromamba, to install ${*:2} from conda-forge." >&2
            return 1
        fi
        micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "${@:2}"
    fi
    PATH=$PATH:$prefix/bin
}

# need_npm FOLDER: installs the packages of that folder's lock file, and Node if it is missing.
need_npm() {
    command -v npm >/dev/null || need nodejs npm
    [[ $1/node_modules/.package-lock.json -nt $1/package-lock.json ]] ||
        (cd "$1" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
    need "${BUILD_PACKAGES[@]}"
    # A folder that plain cmake has set up keeps its generator.
    CMAKE_GENERATOR=Ninja cmake -B "$1" --log-level=WARNING "${@:2}" >/dev/null
}

# build FOLDER [TARGET...]
build() {
    cmake --build "$1" --parallel "$(nproc)" --target all "${@:2}"
}

# run_tests FOLDER [CTEST_OPTION...]: PERCH_EXPECTED_SKIPS may name a list, and other skips then fail.
run_tests() {
    local status=0
    ctest --test-dir "$1" --output-on-failure --no-tests=error --parallel "$(nproc)" "${@:2}" ||
        status=$?
    python3 -B scripts/skips.py "$1" "${PERCH_EXPECTED_SKIPS:-}" || status=1
    return $status
}
