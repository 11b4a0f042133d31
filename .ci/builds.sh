# shellcheck shell=bash disable=SC2034,SC2154
# What the stages of .ci/run share.

cpu_build=$stages_dir/cpu
gcc14_build=$stages_dir/gcc14

run_pytest() {
    mkdir -p "$build_dir"
    local python=${PYTHON:-$("$root/build-aux/find-python" numpy pytest)}
    PYTHONDONTWRITEBYTECODE=1 "$python" -m pytest -ra \
        -p no:cacheprovider --basetemp="$build_dir/tmp" "$@"
}

# run_tests TEST...: those of make check, in a build that is made.
run_tests() {
    run_make check TESTS="$*" VERBOSE=1
}

use_label_model() {
    export CUDAICA_LABEL_MODEL=$tools_dir/model
    (
        hold_lock "$CUDAICA_LABEL_MODEL"
        BUILD_DIR=$tools_dir "$root/scripts/label-model" "$CUDAICA_LABEL_MODEL"
    )
}

ensure_nvcc() {
    if ! command -v nvcc >/dev/null; then
        PATH=$(conda_toolkit 13.0)/bin:$PATH
    fi
}

# shared_build FOLDER CONFIGURE-OPTION...: the first stage to ask makes the program and its test
# programs, and any other waits for it.
shared_build() (
    build_dir=$1
    hold_lock "$build_dir"
    [[ $build_dir/built -nt $stages_dir/started ]] && exit
    build_program "${@:2}"
    run_make --silent check TESTS= >/dev/null
    touch "$build_dir/built"
)

build_for_cpu() {
    shared_build "$cpu_build" --without-cuda --with-matio --enable-werror
}

gcc14_prefix() {
    conda_prefix gcc-14 "${numerical_packages[@]}" 'libmatio>=1.5.27' hdf5 jansson zlib
}

# The compiler and every library are newer than Debian's. The downloads try its optimiser.
build_with_gcc14() {
    local prefix
    prefix=$(gcc14_prefix)
    shared_build "$gcc14_build" --without-cuda --with-matio --enable-werror \
        CFLAGS=-Og CC="ccache $prefix/bin/x86_64-conda-linux-gnu-gcc" PKG_CONFIG_LIBDIR="$prefix/lib/pkgconfig" \
        CPPFLAGS="-isystem $prefix/include" \
        LDFLAGS="-L$prefix/lib -Wl,-rpath,$prefix/lib,-rpath-link,$prefix/lib" \
        LAPACKE_LIBS=-lopenblas
}

# The downloads, for the one architecture that no other stage compiles.
downloads_build=$stages_dir/downloads-build
export CUDAICA_DIST=$downloads_build/dist CC_LAUNCHER=ccache
export CUDAICA_ARCHITECTURES=${CUDAICA_ARCHITECTURES:-120}

build_downloads() (
    hold_lock "$downloads_build"
    [[ $CUDAICA_DIST/SHA256SUMS -nt $stages_dir/started ]] ||
        BUILD_DIR=$downloads_build DIST_DIR=$CUDAICA_DIST "$root/scripts/release" "$CUDAICA_ARCHITECTURES"
)

# Lets a stage call the functions of packaging/.
use_packaging() {
    shopt -s inherit_errexit
    # shellcheck source=packaging/builds.sh
    source "$root/packaging/builds.sh"
}

# Without the preloader, about one start in 8000 fails in silence, as the heap lies where Windows
# keeps its shared data.
wine_packages=(wine=wine wineserver=wine64 /usr/lib/wine/wine64-preloader=wine64-preloader)

# One server and one set of Windows's services, which otherwise start with every command. The C
# library is Microsoft's own, since wine's lacks a function that HDF5 calls.
start_wine() {
    local ucrt
    ucrt=$(from_conda ucrt win-64 --no-deps ucrt)
    export WINEPREFIX=$build_dir/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winedbg.exe=' LC_ALL=C.UTF-8
    mkdir -p "$WINEPREFIX"
    trap 'wineserver --kill' EXIT
    wineserver --persistent
    wineboot --init >/dev/null 2>&1
    wine winecfg -v win10
    cp --remove-destination "$ucrt/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32"
    WINEDLLOVERRIDES+=';ucrtbase=n,b'
}
