# shellcheck shell=bash disable=SC2034,SC2154
packages+=(cmake=cmake patch=patch unzip=unzip qemu-aarch64=qemu-user)

# Compiles everything, with the kernels of a Jetson Orin, and runs the core's tests under qemu.
stage_arm() {
    local builds=$stages_dir architectures=87 tool libraries test
    local tests=(tests/base/test_vectors tests/core/test_{parts,shuffle} tests/cpu/test_{density,products}
        tests/solvers/test_{amica_sums,lbfgs,update_rule})
    use_packaging
    build_for_arm cudaica libcudaica.so.1 "${tests[@]}"

    tool=$(tool_of arm)
    libraries=$(dependencies_of arm)
    QEMU_LD_PREFIX=$("$tool-gcc" -print-sysroot)
    # The plain processor, since the emulation of SVE is slow.
    export QEMU_LD_PREFIX QEMU_CPU=cortex-a72 QEMU_SET_ENV=LD_LIBRARY_PATH=$libraries/shipped
    for test in "${tests[@]}"; do
        heading "$test"
        qemu-aarch64 "$build_dir/$test"
    done
    printf '#!/bin/bash\nexec qemu-aarch64 %q "$@"\n' "$build_dir/cudaica" >"$build_dir/emulated"
    chmod +x "$build_dir/emulated"
    CUDAICA=$build_dir/emulated run_pytest "$root/tests/core/test_decomposition.py"
}
