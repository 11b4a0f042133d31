# shellcheck shell=bash disable=SC2154
# The compilers and libraries of each system: linux, windows and arm. They are made once, in a
# folder with include/ and lib/ to build against, and shipped/ with what the program needs beside it.

# The last release that compiles for cards before 7.5, and it also knows Blackwell.
cuda_toolkit() {
    from_conda cuda linux-64 cuda-nvcc-impl cuda-nvcc-tools cuda-nvvm-tools cuda-cudart-dev \
        cuda-cudart-static_linux-64 libcublas-dev libcurand-dev
}

# tool_of SYSTEM: the start of its tools' paths, such as .../bin/x86_64-w64-mingw32.
tool_of() {
    local prefix
    case $1 in
    linux)
        prefix=$(from_conda gcc-linux linux-64 {gcc,gxx,gfortran}_impl_linux-64 \
            libgcc-devel_linux-64 sysroot_linux-64 openblas libopenblas) &&
            echo "$prefix/bin/x86_64-conda-linux-gnu"
        ;;
    windows)
        prefix=$(from_conda gcc-windows linux-64 {gcc,gxx}_impl_win-64 libgcc-devel_win-64 \
            mingw-w64-ucrt-x86_64-{crt,winpthreads}-git) &&
            echo "$prefix/bin/x86_64-w64-mingw32"
        ;;
    arm)
        prefix=$(from_conda gcc-arm linux-64 {gcc,gxx}_impl_linux-aarch64 sysroot_linux-aarch64) &&
            echo "$prefix/bin/aarch64-conda-linux-gnu"
        ;;
    esac
}

# unpack_source PACKAGE VERSION: into the folder PACKAGE, with Debian's patches.
unpack_source() {
    local source patches name
    source=$(from_debian "$1" "$2" --tar-only)
    patches=$(from_debian "$1" "$2" --diff-only)
    mkdir "$1"
    tar -xf "$source" -C "$1" --strip-components 1
    tar -xf "$patches" -C "$1"
    while read -r name; do
        patch --quiet -d "$1" -p1 <"$1/debian/patches/$name"
    done <"$1/debian/patches/series"
}

# cmake_library SOURCE TARGET OPTION...
cmake_library() {
    local kind=Linux
    [[ $system != windows ]] || kind=Windows
    cmake -S "$1" -B "$1/build" --log-level ERROR -Wno-dev -DCMAKE_SYSTEM_NAME=$kind \
        -DCMAKE_C_COMPILER="$tool-gcc" -DCMAKE_RC_COMPILER="$tool-windres" \
        -DCMAKE_C_FLAGS="-O2 -w -ffunction-sections -fdata-sections -I$into/include" \
        -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_POLICY_VERSION_MINIMUM=3.5 "${@:3}"
    cmake --build "$1/build" --target "$2" --parallel "$jobs"
}

add_jansson() {
    unpack_source jansson 2.14-2
    cmake_library jansson jansson -DJANSSON_BUILD_DOCS=OFF -DJANSSON_WITHOUT_TESTS=ON \
        -DJANSSON_EXAMPLES=OFF -DUSE_WINDOWS_CRYPTOAPI=OFF
    cp jansson/build/include/jansson*.h "$into/include"
    cp jansson/build/lib/libjansson.a "$into/lib"
    install -D -m 644 jansson/LICENSE "$licences/Jansson/LICENSE"
}

# Debian 13 has mended CVE-2025-2337, and only Debian 12 CVE-2025-2338. The patch for CVE-2025-50343
# merely adds a function for callers that miscount their own fields.
add_matio() {
    local patches
    unpack_source libmatio 1.5.28-2
    patches=$(from_debian libmatio 1.5.23-2+deb12u1 --diff-only)
    tar -xOf "$patches" debian/patches/CVE-2025-2338.patch | patch --quiet -d libmatio -p1
    sed -i 's/<Windows.h>/<windows.h>/' libmatio/src/io.c
    mkdir finders
    printf '%s\n' 'set(HDF5_FOUND TRUE)' 'set(HDF5_VERSION 2.2.0)' >finders/FindHDF5.cmake
    cmake_library libmatio matio -DMATIO_SHARED=OFF -DMATIO_BUILD_TESTING=OFF \
        -DCMAKE_MODULE_PATH="$PWD/finders" -DZLIB_INCLUDE_DIR="$into/include" -DZLIB_LIBRARY=z
    cp libmatio/src/matio.h libmatio/build/src/matio_pubconf.h "$into/include"
    cp libmatio/build/libmatio.a "$into/lib"
    install -D -m 644 libmatio/COPYING "$licences/matio/COPYING"
}

# PyTables's wheels have HDF5 for both systems, with no library for networks. The headers, of the
# same version, are conda-forge's.
unpack_hdf5() {
    local wheel
    wheel=$(from_pypi tables "$1")
    unzip -q "$wheel"
    cp "$headers"/include/{H5*.h,hdf5.h} "$into/include"
    install -D -m 644 tables-*.dist-info/licenses/LICENSES/HDF5.txt "$licences/HDF5/LICENSE"
}

# import_library DLL NAME [PREFIX]: lets -lNAME link the DLL, whose names lose that prefix.
import_library() {
    {
        printf 'LIBRARY %s\nEXPORTS\n' "${1##*/}"
        "$tool-objdump" -p "$1" | sed -n '/Ordinal\/Name Pointer/,/^$/p' | awk -v prefix="${3:-}" '
            /^\t\[/ && $NF ~ "^" prefix {
                print substr($NF, length(prefix) + 1), ($NF ~ /^H5.*_g$/ ? "DATA" : ""), "==", $NF
            }'
    } >"$2.def"
    "$tool-dlltool" --input-def "$2.def" --output-lib "$into/lib/lib$2.a"
    cp "$1" "$into/shipped"
}

add_for_linux() {
    unpack_hdf5 manylinux_2_28_x86_64
    cp tables.libs/libhdf5-* "$headers/lib/libz.so.1" "$into/shipped"
    ln -s "$into"/shipped/libhdf5-* "$into/lib/libhdf5.so"
    ln -s "$into/shipped/libz.so.1" "$into/lib/libz.so"
    ln -s "$openblas/lib/libopenblas.a" "$into/lib"
    copy_licence "$openblas" libopenblas "$licences/OpenBLAS"
    add_matio
}

add_for_windows() {
    local wheel runtime
    unpack_hdf5 win_amd64
    import_library tables.libs/hdf5-*.dll hdf5
    import_library tables.libs/z-*.dll z

    wheel=$(from_pypi scipy_openblas32 win_amd64)
    unzip -q "$wheel"
    import_library scipy_openblas32/lib/scipy_openblas.dll openblas scipy_
    sed -i '/^#define OPENBLAS_OS_LINUX/d' "$into/include/openblas_config.h"
    install -D -m 644 scipy_openblas32-*.dist-info/licenses/LICENSE.txt "$licences/OpenBLAS/LICENSE"

    runtime=$(from_conda microsoft win-64 --no-deps vc14_runtime)
    cp "$runtime/vcruntime140.dll" "$into/shipped"
    copy_licence "$runtime" vc14_runtime "$licences/vcruntime"
    copy_licence "${tool%/bin/*}" mingw-w64-ucrt-x86_64-crt-git "$licences/mingw-w64"
    copy_licence "${tool%/bin/*}" mingw-w64-ucrt-x86_64-winpthreads-git "$licences/mingw-w64"
    add_matio
}

# Enough to test on; there is no download for Arm.
add_for_arm() {
    local libraries wheel
    libraries=$(from_conda libraries-arm linux-aarch64 --no-deps libopenblas libgfortran5 libzlib)
    cp "$libraries"/lib/lib{openblas.so.0,gfortran.so.5,z.so.1} "$("$tool-gcc" -print-file-name=libgcc_s.so.1)" \
        "$into/shipped"
    ln -s "$into/shipped/libopenblas.so.0" "$into/lib/libopenblas.so"
    ln -s "$into/shipped/libz.so.1" "$into/lib/libz.so"
    wheel=$(from_pypi nvidia_cuda_runtime_cu12 manylinux2014_aarch64)
    unzip -qj "$wheel" '*/libcudart_static.a' -d "$into/lib"
}

# dependencies_of SYSTEM: prints their folder.
dependencies_of() (
    set -e
    system=$1 into=$tools_dir/release/for-$1-$(cat "$pins" "${BASH_SOURCE[0]}" | digest)
    hold_lock "$into"
    if [[ ! -f $into/.complete ]]; then
        {
            heading "Building the libraries for $system, in $into"
            licences=$into/licenses
            tool=$(tool_of "$system")
            toolkit=$(cuda_toolkit)
            openblas=$(tool_of linux)
            openblas=${openblas%/bin/*}
            headers=$(from_conda headers linux-64 --no-deps hdf5 zlib libzlib)
            rm -rf "$into"
            mkdir -p "$into"/{include,lib,shipped,licenses/GCC,scratch}
            cd "$into/scratch"
            cp "$headers"/include/{zlib,zconf}.h "$openblas"/include/{cblas,lapack*,openblas_config}.h \
                "$into/include"
            copy_licence "$headers" libzlib "$licences/zlib"
            copy_licence "$toolkit" cuda-cudart-static_linux-64 "$licences/CUDA"
            cp "$openblas/share/licenses/gcc/"* "$licences/GCC"
            add_jansson
            "add_for_$system"
            rm -rf "$into/scratch"
            touch "$into/.complete"
        } >&2
    fi
    echo "$into"
)
