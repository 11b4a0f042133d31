# shellcheck shell=bash disable=SC2034,SC2154
packages+=(octave-cli=octave)
# 8744af1 needs it. It has no command to look for, so a name that is none asks for the package.
pkg-config --exists kissfft-float 2>/dev/null || packages+=(kissfft=libkissfft-dev)

# The releases whose scripts and stored files must keep working.
readonly releases=(fc68030 8744af1)

build_release() {
    local folder=$build_dir/$1
    [[ -x $folder/cudaica ]] && return
    heading "Building $1"
    git -C "$root" cat-file -e "$1^{commit}" ||
        die "this clone lacks commit $1; run git fetch --unshallow"
    mkdir -p "$folder"
    git -C "$root" archive "$1" | tar -x -C "$folder"
    (cd "$folder" && autoreconf -i && ./configure --quiet --without-cuda --with-matio CFLAGS=-O2)
    make --silent -C "$folder" -j "$jobs"
}

stage_release() {
    local release
    build_for_cpu
    for release in "${releases[@]}"; do
        build_release "$release"
        CUDAICA=$cpu_build/cudaica CUDAICA_RELEASE=$build_dir/$release \
            run_pytest "$root/tests/release"
    done
}
