# shellcheck shell=bash disable=SC2034,SC2154

download_gcc14() {
    gcc14_prefix
}

stage_gcc14() {
    build_with_gcc14
    run_tests tests/formats/test_set_formats.py tests/base/test_blas_guest tests/cpu/{test_threads,test_limits.py}
}
