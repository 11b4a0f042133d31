# shellcheck shell=bash disable=SC2034,SC2154

# conda-forge has no cuRAND for 12.0. Only its headers are needed, and those of 12.1 serve.
oldest_toolkit() (
    hold_lock "$tools_dir/oldest-toolkit"
    headers=targets/x86_64-linux/include
    toolkit=$(conda_prefix cuda-12.0 cuda-version=12.0 "${cuda_packages[@]}") || exit
    curand=$(conda_prefix curand-12.1 --no-deps libcurand-dev=10.3.2.106) || exit
    cp -pu "$curand/$headers"/curand*.h "$toolkit/$headers" && echo "$toolkit"
)

download_cuda12() {
    oldest_toolkit
    conda_toolkit 12.9
}

stage_cuda12() {
    local toolkit
    toolkit=$(oldest_toolkit)
    # Most kernels are empty below 6.0.
    build_program --with-cuda="$toolkit" --with-cuda-arch=50,80,90 --enable-werror
    # Compiles the test programs; stage_test has run them.
    run_make check TESTS=
    "$root/scripts/demo" -d cpu

    toolkit=$(conda_toolkit 12.9)
    build_dir=$build_dir-9 build_program --with-cuda="$toolkit" --with-cuda-arch=61 --enable-werror
}
