# shellcheck shell=bash disable=SC2034,SC2154
packages+=(clang-format=clang-format clang-tidy=clang-tidy shellcheck=shellcheck)

stage_lint() {
    ensure_nvcc
    configure_build --with-cuda --with-matio
    "$ci_dir/lint" "$tools_dir/lint"
}
