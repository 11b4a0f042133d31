# shellcheck shell=bash disable=SC2034,SC2154
packages+=(cmake=cmake patch=patch unzip=unzip zip=zip "${wine_packages[@]}")

# Those about paths, streams, signals and the libraries that read files: what can differ on Windows.
windows_tests=(batch cli clean job results/test_keeping_files.py apply/test_{whole_recordings,writing_sets}.py
    formats/test_{bids_events,brainvision,channels,edf,locations,set_events,several,unfetched}.py)

# Later ones ask WMI for the name of the system, and wine 8 then crashes.
windows_python() {
    conda_prefix python-windows --platform win-64 python=3.11
}

download_windows() {
    windows_python
}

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

# Under wine, Python accepts only pipes as its standard streams.
run_windows_python() {
    : | WINEPATH=Z:$python/Library/bin wine "$python/python.exe" "$@" 2>&1 | cat
}

# Windows's own pip installs the wheel, and so makes its command. Linux's fetches the rest.
test_windows_wheel() {
    local python prefix=$build_dir/python
    python=$(windows_python)
    rm -rf "$prefix"
    "$(packing_python)" -m pip install --quiet --no-compile --only-binary :all: --platform win_amd64 \
        --python-version 3.11 --target "$prefix/Lib/site-packages" \
        --constraint "$ci_dir/python-requirements.txt" numpy pytest tqdm colorama
    export PYTHONPATH=Z:$prefix/Lib/site-packages PYTHONPYCACHEPREFIX=Z:$prefix/bytecode
    run_windows_python "Z:$(echo "$python"/Lib/ensurepip/_bundled/pip-*.whl)/pip" install --quiet \
        --no-index --no-warn-script-location --prefix "Z:$prefix" "Z:$(echo "$CUDAICA_DIST"/*win_amd64.whl)"
    cd "$root/python/tests" || exit
    CUDAICA=Z:$prefix/Scripts/cudaica.exe run_windows_python -m pytest -ra -p no:cacheprovider \
        --basetemp="Z:$prefix/tmp" test_fit.py test_process.py::test_threads_get_the_bytes_of_each_alone
}

stage_windows() {
    local builds=$downloads_build architectures=$CUDAICA_ARCHITECTURES
    use_packaging
    build_downloads
    build_for_windows tests/batch/cudaica-on-{dying-card,simulated-cards}.exe \
        tests/formats/{show-recording,cudaica-without-{matio,hdf5},save-as-v73}.exe
    make_launchers
    start_wine
    (test_windows_wheel)
    use_label_model
    CUDAICA=$build_dir/launchers/cudaica CUDAICA_TEST_SYSTEM=windows \
        run_pytest "${windows_tests[@]/#/$root/tests/}"
}
