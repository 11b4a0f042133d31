# shellcheck shell=bash disable=SC2034,SC2154

stage_python() {
    build_for_cpu
    build_with_gcc14
    "$ci_dir/python" "$gcc14_build/cudaica" "$cpu_build/cudaica"
}
