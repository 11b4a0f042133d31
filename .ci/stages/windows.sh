# shellcheck shell=bash disable=SC2034,SC2154
packages+=(cmake=cmake patch=patch unzip=unzip zip=zip wine=wine wineserver=wine64)

# The programs that the command's tests start, each behind a script that runs it under wine.
make_launchers() {
    local programs program launcher
    mapfile -t programs < <(cd "$builds/windows" && find . -name '*.exe')
    for program in "${programs[@]}"; do
        launcher=$build_dir/launchers/${program%.exe}
        mkdir -p "${launcher%/*}"
        printf '#!/bin/bash\nWINEPATH=%q exec wine %q "$@"\n' "$builds/staging/windows" \
            "$builds/windows/$program" >"$launcher"
        chmod +x "$launcher"
    done
}

stage_windows() {
    local builds=$downloads_build architectures=$CUDAICA_ARCHITECTURES
    use_packaging
    build_downloads
    build_for_windows tests/batch/cudaica-on-{dying-card,simulated-cards}.exe \
        tests/formats/{show-recording,cudaica-without-matio,save-as-v73}.exe
    make_launchers
    start_wine
    CUDAICA=$build_dir/launchers/cudaica CUDAICA_TEST_SYSTEM=windows \
        run_pytest "$root"/tests/{apply,batch,clean,cli,compare,formats,job,results}
}
