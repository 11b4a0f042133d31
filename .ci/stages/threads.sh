# shellcheck shell=bash disable=SC2034,SC2154

# The thread team, the seats at OpenBLAS and the batch pool, under ThreadSanitizer.
stage_threads() {
    export TSAN_OPTIONS=exitcode=99:halt_on_error=1
    build_program --without-cuda --with-matio --enable-werror CFLAGS="-g1 -O2 -fsanitize=thread"
    # GCC's ThreadSanitizer cannot start at the most random addresses of newer kernels.
    setarch --addr-no-randomize make -C "$build_dir" --no-print-directory -j "$jobs" check VERBOSE=1 \
        TESTS="tests/cpu/test_threads tests/base/test_blas_guest tests/cpu/test_busy_batch.py \
            tests/api/test_fitting"
}
