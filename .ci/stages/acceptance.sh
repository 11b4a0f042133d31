# shellcheck shell=bash disable=SC2034,SC2154
packages+=(chromium=chromium octave-cli=octave)

download_acceptance() {
    python_environment "$tools_dir/acceptance" "$ci_dir/acceptance-requirements.txt"
    use_label_model
}

# What needs MNE or a browser, or is too slow for scripts/test.
stage_acceptance() {
    download_acceptance
    build_for_cpu
    CUDAICA=$cpu_build/cudaica PYTHON=$tools_dir/acceptance/bin/python \
        run_pytest "$root/tests/acceptance"
}
