# shellcheck shell=bash disable=SC2034,SC2154
packages+=(clang-format=clang-format clang-tidy=clang-tidy shellcheck=shellcheck)
# Headers have no command to look for, so a name that is none asks for the package.
[[ -d /usr/share/mingw-w64 ]] || packages+=(mingw=mingw-w64-x86-64-dev)

stage_lint() {
    ensure_nvcc
    configure_build --with-cuda --with-matio
    "$ci_dir/lint" "$tools_dir/lint"
}
