# shellcheck shell=bash
# Toolchains from conda-forge, for scripts/release and .ci/run. Read after common.sh.

tools_dir=${XDG_CACHE_HOME:-$HOME/.cache}/cudaica-ci

# conda_prefix NAME ARGUMENT...: prints the prefix of those packages, installed from conda-forge.
conda_prefix() (
    prefix=$tools_dir/$1
    hold_lock "$prefix"
    if [[ ! -f $prefix/.complete ]]; then
        command -v micromamba >/dev/null || die "installing $1 needs micromamba on PATH"
        echo "Installing $1 from conda-forge in $prefix" >&2
        rm -rf "$prefix"
        micromamba create --yes --prefix "$prefix" --override-channels -c conda-forge "${@:2}" >&2 ||
            die "$1 could not be installed"
        touch "$prefix/.complete"
    fi
    echo "$prefix"
)

cuda_packages=(cuda-nvcc-impl cuda-cudart-dev libcublas-dev)

conda_toolkit() {
    conda_prefix "cuda-$1" "cuda-version=$1" "${cuda_packages[@]}" libcurand-dev
}

# Results depend on these to the last bit, so the wheel and the command that it is compared with
# in CI share them.
# shellcheck disable=SC2034
numerical_packages=(gcc_linux-64=14 'openblas=0.3.34=pthreads*')
