# shellcheck shell=bash disable=SC2034,SC2154
packages+=(chromium=chromium octave-cli=octave)

download_acceptance() {
    python_environment "$tools_dir/acceptance" "$ci_dir/acceptance-requirements.txt"
    (
        hold_lock "$tools_dir/model"
        BUILD_DIR=$tools_dir "$root/scripts/label-model" "$tools_dir/model"
    )
}

# What needs MNE or a browser, or is too slow for scripts/test.
stage_acceptance() {
    download_acceptance
    build_for_cpu
    CUDAICA=$cpu_build/cudaica PYTHON=$tools_dir/acceptance/bin/python \
        CUDAICA_LABEL_MODEL=$tools_dir/model run_pytest "$root/tests/acceptance"
}
