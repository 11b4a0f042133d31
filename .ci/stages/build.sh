# shellcheck shell=bash disable=SC2034,SC2154

stage_build() {
    ensure_nvcc
    CUDAICA_CUDA12=$(conda_toolkit 12.9)
    export CUDAICA_CUDA12
    run_pytest "$root/tests/build"
}
