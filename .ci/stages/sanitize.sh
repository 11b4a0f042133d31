# shellcheck shell=bash disable=SC2034,SC2154

stage_sanitize() {
    # 99 is none of cudaica's statuses, so a test that expects a failure cannot mistake a report.
    export ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
    use_label_model
    MAKEFILES=$ci_dir/sanitize.mk "$root/scripts/test" --without-cuda --with-matio --enable-werror --enable-debug \
        CFLAGS="-g1 -O2 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all"
}
