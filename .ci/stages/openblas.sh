# shellcheck shell=bash disable=SC2034,SC2154

# Debian's other flavours, unpacked beside the build so that the system's stays as it is.
stage_openblas() {
    local flavour folder folders=()
    build_for_cpu
    rm -rf "$build_dir/flavours"
    mkdir -p "$build_dir/flavours"
    cd "$build_dir/flavours" || exit
    for flavour in pthread serial openmp; do
        apt-get download "libopenblas0-$flavour" ||
            die "cannot download libopenblas0-$flavour; run apt-get update"
        dpkg -x "libopenblas0-$flavour"_*.deb .
        folders+=("$PWD"/usr/lib/*/"openblas-$flavour")
    done
    build_dir=$cpu_build
    for folder in "${folders[@]}"; do
        heading "${folder##*/}"
        LD_LIBRARY_PATH=$folder CUDAICA_TEST_OPENBLAS=$(IFS=: && echo "${folders[*]}") run_tests \
            tests/base/{test_blas_guest,test_blas_flavours.py} tests/cpu/{test_threads,test_limits.py}
    done
}
