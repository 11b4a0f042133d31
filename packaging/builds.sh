# shellcheck shell=bash disable=SC2034,SC2154
# Builds cudaica for each system, in a folder of that name under $builds, for $architectures.
# CC_LAUNCHER may name a program such as ccache.

source "$root/packaging/inputs.sh"
source "$root/packaging/dependencies.sh"

# configure_for SYSTEM OPTION...: sets build_dir. zlib takes offsets of 64 bits only if it is told
# that the system has them.
configure_for() {
    local tool libraries toolkit
    build_dir=$builds/$1
    tool=$(tool_of "$1")
    libraries=$(dependencies_of "$1")
    toolkit=$(cuda_toolkit)
    PATH=${tool%/*}:$PATH
    configure_build --build=x86_64-pc-linux-gnu --host="${tool##*/}" --enable-werror \
        --with-cuda="$toolkit" --with-cuda-arch="$architectures" NVCC_LAUNCHER= PKG_CONFIG=false \
        CC="${CC_LAUNCHER:+$CC_LAUNCHER }$tool-gcc" CFLAGS="-O2 -ffunction-sections -fdata-sections" \
        CPPFLAGS="-isystem $libraries/include -D_LFS64_LARGEFILE=1" \
        LDFLAGS="-s -static-libgcc -L$libraries/lib -Wl,--gc-sections,-rpath-link,$libraries/shipped" \
        LAPACKE_LIBS=-lopenblas MATIO_LIBS="-lmatio -lhdf5 -lz" "${@:2}"
}

# OpenBLAS is linked statically and its names are hidden, so it cannot clash with NumPy's. nvcc's
# intermediate files are kept for Windows.
build_for_linux() (
    tool=$(tool_of linux)
    configure_for linux --with-matio --with-cuda-host-compiler="$tool-g++" \
        {OPENBLAS,LAPACKE}_LIBS="-l:libopenblas.a -l:libgfortran.a"
    heading "Building for Linux"
    # shellcheck disable=SC2016 # make expands it
    run_make libcudaica.so.1 NVCCFLAGS='--keep --keep-dir $(@D)'
    # The command takes the kernels from the library, so that a download holds them once.
    run_make cudaica all_parts='libcommand.a libcudaica.so.1 libparts.a'
)

# build_for_windows TARGET...: needs the build for Linux.
build_for_windows() (
    tool=$(tool_of linux)
    configure_for windows --with-matio --with-cuda-host-compiler="$tool-g++"
    heading "Building for Windows"
    KEPT_KERNELS=../linux run_make "$@"
)

# build_for_arm TARGET...
build_for_arm() (
    tool=$(tool_of arm)
    configure_for arm --without-matio --with-cuda-host-compiler="$tool-g++" \
        NVCCFLAGS="--target-directory x86_64-linux" CUDART_LIBS=-lcudart_static
    heading "Building for Arm"
    run_make "$@"
)
