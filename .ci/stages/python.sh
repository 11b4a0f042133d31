# shellcheck shell=bash disable=SC2034,SC2154
packages+=(cmake=cmake patch=patch unzip=unzip zip=zip)

stage_python() {
    build_for_cpu
    build_downloads
    "$ci_dir/python" "$CUDAICA_DIST"/*manylinux*.whl "$cpu_build/cudaica"
}
