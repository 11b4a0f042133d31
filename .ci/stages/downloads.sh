# shellcheck shell=bash disable=SC2034,SC2154
packages+=(cmake=cmake patch=patch unzip=unzip zip=zip octave-cli=octave "${wine_packages[@]}")

stage_downloads() {
    local tool python outside=${TMPDIR:-/tmp}/cudaica-downloads-$$
    use_packaging
    build_downloads
    start_wine
    tool=$(tool_of linux)
    python=$(packing_python)
    CUDAICA_MINGW=$(tool_of windows)-gcc PATH=$PATH:${python%/*} \
        CUDAICA_SYSROOT=$(realpath "$("$tool-gcc" -print-sysroot)") \
        run_pytest "$root"/tests/packaging/test_{downloads,windows}.py --basetemp="$outside"
    rm -rf "$outside"
}
