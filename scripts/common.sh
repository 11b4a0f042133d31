# shellcheck shell=bash
# Set-up shared by scripts/demo, scripts/test and .ci/run. BUILD_DIR and JOBS adjust it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build_dir=$(realpath -m -- "${BUILD_DIR:-$root/build}")
jobs=${JOBS:-$(nproc)}

heading() {
    printf '\n== %s\n' "$*"
}

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

# hold_lock PATH: until this subshell ends, any other that asks for PATH waits.
hold_lock() {
    local lock
    mkdir -p "$(dirname "$1")"
    exec {lock}>"$1.lock"
    flock "$lock"
}

run_make() {
    make -C "$build_dir" --no-print-directory -j "$jobs" "$@"
}

# Shows the summary alone; warnings and errors come on standard error.
only_summary() {
    sed '1,/^configure: summary$/d'
}

# configure_build [OPTION]...
# With no options, a build directory keeps those it has.
configure_build() (
    [[ -f $root/configure && -f $root/Makefile.in ]] || (cd "$root" && autoreconf -i)
    mkdir -p "$build_dir"
    cd "$build_dir" || exit

    if (($# == 0)) && [[ -f Makefile ]]; then
        # A toolkit or a Python that was missing last time may have been installed since.
        if grep -Eq '^(NVCC|PYTHON) = *$' Makefile; then
            ./config.status --recheck >/dev/null
            ./config.status --quiet
        fi
        exit
    fi

    heading "Configuring in $build_dir"
    earlier_options=$(./config.status --config 2>/dev/null || true)
    # A relative path, because Automake refuses a source path with spaces.
    "$(realpath --relative-to=. -- "$root")/configure" "$@" | only_summary
    # make does not notice changed flags.
    [[ $(./config.status --config) == "$earlier_options" ]] || run_make --silent clean
)

# build_program [CONFIGURE-OPTION]...
build_program() {
    # Some of what is missing may be optional, or known to configure by other means.
    "$root/scripts/install-deps" || echo "Trying to build with what is here." >&2
    configure_build "$@"
    heading "Building"
    run_make
}

# python_environment FOLDER REQUIREMENTS: makes a venv, unless it already has those packages.
python_environment() (
    hold_lock "$1"
    cmp -s "$2" "$1/installed.txt" && exit
    # Debian splits ensurepip from python3, into a package with no command of its own.
    "$root/build-aux/find-python" ensurepip >/dev/null ||
        "$root/scripts/install-deps" ensurepip=python3-venv
    "$("$root/build-aux/find-python" ensurepip)" -m venv --clear "$1"
    "$1/bin/pip" install --quiet -r "$2" || exit
    cp "$2" "$1/installed.txt"
)
