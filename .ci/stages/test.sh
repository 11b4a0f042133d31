# shellcheck shell=bash disable=SC2034,SC2154
packages+=(octave-cli=octave zip=zip tcsh=tcsh locale-gen=locales)
# scipy has no command to look for, so a name that is none asks for the package.
"$root/build-aux/find-python" numpy pytest scipy >/dev/null || packages+=(scipy=python3-scipy)

stage_test() {
    ensure_nvcc
    use_label_model
    "$root/scripts/test" --with-cuda --with-cuda-arch=75,90 --with-matio --enable-werror
}
