# CUDAICA_CUDA
# Finds and proves the CUDA toolkit. Substitutes NVCC, CUDA_NVCCFLAGS, CUDA_CPPFLAGS and CUDA_LIBS,
# and sets have_cuda and the cuda_* variables of the summary.
# A toolkit that is present but unusable is an error, never a quietly slow build.
AC_DEFUN([CUDAICA_CUDA], [
AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [require the CUDA toolkit, whose compiler is DIR/bin/nvcc @<:@default: use it if found@:>@])
AS_HELP_STRING([--without-cuda], [build for the CPU only])],
  [], [with_cuda=auto])
AC_ARG_WITH([cuda-arch],
  [AS_HELP_STRING([--with-cuda-arch=LIST],
    [GPU architectures, like 61, 6.1, sm_61 or "75,86 90"; all; or native, for this machine's GPUs
     @<:@default: all-major, every major architecture that nvcc knows@:>@])])
AC_ARG_WITH([cuda-host-compiler],
  [AS_HELP_STRING([--with-cuda-host-compiler=CXX],
    [the C++ compiler that nvcc calls @<:@default: nvcc's choice@:>@])])
AC_ARG_VAR([NVCCFLAGS], [extra flags for nvcc])
AC_ARG_VAR([NVCC_LAUNCHER], [a program to run nvcc through, such as ccache])
AC_ARG_VAR([CUDART_LIBS], [another processor's libcudart_static.a, when cross-compiling])
AC_ARG_VAR([CUDA_HOME], [the directory of the CUDA toolkit])
AC_ARG_VAR([CUDA_PATH], [the same, if CUDA_HOME is not set])
AC_ARG_VAR([CUDA_PREFIXES],
  [where to look for CUDA after CUDA_HOME, CUDA_PATH and PATH @<:@/usr/local/cuda:/opt/cuda@:>@])

AS_IF([test -n "${with_cuda_arch+set}${with_cuda_host_compiler+set}"],
  [AS_CASE([$with_cuda],
    [no], [AC_MSG_ERROR([--without-cuda contradicts the other --with-cuda-* options])],
    [auto], [with_cuda=yes])])

NVCC= have_cuda=no cuda_absence=--without-cuda
AS_IF([test "$with_cuda" != no], [_CUDAICA_FIND_NVCC])
AS_IF([test -n "$NVCC"], [
  have_cuda=yes
  _CUDAICA_CUDA_VERSION
  _CUDAICA_CUDA_HOST_COMPILER
  _CUDAICA_CUDA_FILES
  _CUDAICA_CUDA_ARCHS
  AS_IF([test "$for_windows" = yes], [_CUDAICA_CUDA_FOR_WINDOWS], [_CUDAICA_CUDA_LINK])
  AC_DEFINE([HAVE_CUDA], [1], [Define if the CUDA back end is compiled in.])
])
AC_DEFINE_UNQUOTED([CUDAICA_CUDA_ARCHS], ["$cuda_archs"],
  [Architectures with machine code, ascending. The last also has PTX.])
AC_DEFINE_UNQUOTED([CUDAICA_CUDA_VERSION], ["$cuda_version"], [The release of nvcc.])
AM_CONDITIONAL([HAVE_CUDA], [test "$have_cuda" = yes])
AC_SUBST([NVCC])
AC_SUBST([CUDA_NVCCFLAGS])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_LIBS])
])

# Sets NVCC, or cuda_absence.
AC_DEFUN([_CUDAICA_FIND_NVCC], [
AS_CASE([$with_cuda],
  [yes|auto],
  [cuda_prefixes=${CUDA_PREFIXES-/usr/local/cuda:/opt/cuda}
   cuda_search=`AS_ECHO(["$cuda_prefixes"]) | $SED 's|:|/bin:|g; s|.$|&/bin|'`
   cuda_search=${CUDA_HOME:+$CUDA_HOME/bin:}${CUDA_PATH:+$CUDA_PATH/bin:}$PATH:$cuda_search
   cuda_absence="no nvcc under CUDA_HOME or CUDA_PATH, on PATH, or under $cuda_prefixes"
   for cuda_hint in "$CUDA_HOME" "$CUDA_PATH"; do
     AS_IF([test -n "$cuda_hint" && test ! -x "$cuda_hint/bin/nvcc"],
       [AC_MSG_WARN([CUDA_HOME or CUDA_PATH names $cuda_hint, which has no bin/nvcc])])
   done],
  [cuda_search=$with_cuda/bin
   cuda_absence="$with_cuda/bin/nvcc does not exist"])
AC_PATH_PROG([NVCC], [nvcc], [], [$cuda_search])

AS_IF([test -n "$NVCC"],
  [# nvcc finds its files relative to its own name, so follow links, but not those to ccache.
   cuda_real_nvcc=`readlink -f "$NVCC"`
   AS_CASE([$cuda_real_nvcc], [*/nvcc], [NVCC=$cuda_real_nvcc])
   AS_CASE([$NVCC], [[*[\ \"\'\$\#,]*]],
     [AC_MSG_ERROR([make and the linker cannot use the CUDA toolkit at '$NVCC':
move it to a path without spaces, quotes, commas, \$ or @%:@.])])],
  [test "$with_cuda" != auto],
  [AC_MSG_ERROR([CUDA was asked for, but $cuda_absence.
Give the toolkit's directory with --with-cuda=DIR, or build for the CPU with --without-cuda.])])
])

# Sets cuda_version ("12.9") and cuda_major.
AC_DEFUN([_CUDAICA_CUDA_VERSION], [
AC_MSG_CHECKING([the release of nvcc])
cuda_version=`$NVCC --version 2>&AS_MESSAGE_LOG_FD |
  $SED -n ['s/.*release \([0-9]*\.[0-9]*\).*/\1/p']`
AC_MSG_RESULT([${cuda_version:-unknown}])
cuda_major=${cuda_version%.*}
AS_IF([test -z "$cuda_version"],
  [AC_MSG_FAILURE([$NVCC --version does not work.
Choose another toolkit with --with-cuda=DIR, or build for the CPU with --without-cuda.])],
  [test "$cuda_major" -lt 12],
  [AC_MSG_ERROR([$NVCC is CUDA $cuda_version, and cudaica needs CUDA 12 or newer.
Choose another toolkit with --with-cuda=DIR, or build for the CPU with --without-cuda.])])
])

# _CUDAICA_NVCC_COMPILE(SOURCE, IF-FAILED)
# Leaves conftest-cuda.o. IF-FAILED finds nvcc's first complaints in cuda_complaint.
AC_DEFUN([_CUDAICA_NVCC_COMPILE], [
cat >conftest.cu <<_CUDAEOF
$1
_CUDAEOF
cuda_command="$NVCC $PROJECT_NVCCFLAGS $CUDA_NVCCFLAGS $NVCCFLAGS -c conftest.cu -o conftest-cuda.o"
AS_ECHO(["$as_me: $cuda_command"]) >&AS_MESSAGE_LOG_FD
AS_IF([eval "$cuda_command" >conftest.err 2>&1], [],
  [cat conftest.err >&AS_MESSAGE_LOG_FD
   cuda_complaint=`{ grep -iE 'error|fatal|no such' conftest.err || cat conftest.err; } |
     $SED 's/^/  /; 3q'`
   AC_MSG_RESULT([no])
   $2])
])

# Starts CUDA_NVCCFLAGS and sets cuda_host_description.
AC_DEFUN([_CUDAICA_CUDA_HOST_COMPILER], [
AS_CASE([${with_cuda_host_compiler-unset}], [yes|no|""],
  [AC_MSG_ERROR([--with-cuda-host-compiler needs a compiler, such as g++-12])])
# Building for old cards is deliberate; CUDA 12.8 and 12.9 would warn about it for every file.
CUDA_NVCCFLAGS=-Wno-deprecated-gpu-targets
# NVCC_CCBIN is passed on as a flag so that make does not depend on the environment.
cuda_host=${with_cuda_host_compiler:-$NVCC_CCBIN}
AS_IF([test -n "$cuda_host"], [CUDA_NVCCFLAGS="$CUDA_NVCCFLAGS -ccbin '$cuda_host'"])
cuda_host_version=`"${cuda_host:-gcc}" --version 2>/dev/null | $SED 1q`
cuda_host_description="${cuda_host:-gcc}: ${cuda_host_version:-not found}"

AC_MSG_CHECKING([whether nvcc accepts the host compiler ${cuda_host:-gcc}])
_CUDAICA_NVCC_COMPILE([[#include <type_traits>]],
  [AC_MSG_ERROR([CUDA $cuda_version cannot compile with the host compiler $cuda_host_description
$cuda_complaint
Choose a C++ compiler that this toolkit supports with --with-cuda-host-compiler=CXX
(for example g++-12), check NVCCFLAGS, or build for the CPU with --without-cuda.])])
AC_MSG_RESULT([yes])

# Later toolkits warn that multicast is slow on some cards. No kernel uses it on those.
cuda_quiet="-Xptxas --suppress-async-bulk-multicast-advisory-warning"
AS_IF([eval "$NVCC $CUDA_NVCCFLAGS $cuda_quiet $NVCCFLAGS -c conftest.cu -o conftest-cuda.o" \
         >&AS_MESSAGE_LOG_FD 2>&1],
  [CUDA_NVCCFLAGS="$CUDA_NVCCFLAGS $cuda_quiet"])
])

# _CUDAICA_CUDA_DIRECTORY(VARIABLE, FILE, CANDIDATES)
# Sets VARIABLE to the first candidate that holds FILE. Stubs link but cannot run.
AC_DEFUN([_CUDAICA_CUDA_DIRECTORY], [
AC_MSG_CHECKING([for the toolkit's $2])
$1=
for cuda_candidate in $3; do
  AS_CASE([$cuda_candidate], [*/stubs], [continue])
  AS_IF([test -f "$cuda_candidate/$2"], [$1=`cd "$cuda_candidate" && pwd -P`; break])
done
AC_MSG_RESULT([${$1:-no}])
AS_IF([test -z "$$1"], [_CUDAICA_CUDA_INCOMPLETE([$2], [the CUDA runtime], [cuda-cudart-dev])])
])

# _CUDAICA_CUDA_INCOMPLETE(FILE, COMPONENT, PACKAGE)
AC_DEFUN([_CUDAICA_CUDA_INCOMPLETE],
[AC_MSG_ERROR([the toolkit of $NVCC lacks $1.
Install $2 for CUDA $cuda_version (the package $3),
choose another toolkit with --with-cuda=DIR, or build for the CPU with --without-cuda.])])

# _CUDAICA_CUDA_FILE(DIRECTORY, FILE, COMPONENT, PACKAGE)
AC_DEFUN([_CUDAICA_CUDA_FILE], [
AC_MSG_CHECKING([for the toolkit's $2])
AS_IF([test -f "$1/$2"], [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   _CUDAICA_CUDA_INCOMPLETE([$2], [$3], [$4])])
])

# Sets cuda_libdir, CUDA_CPPFLAGS and CUDA_LIBS. Files are looked for in this toolkit alone,
# since the compiler's own search could mix in those of another.
AC_DEFUN([_CUDAICA_CUDA_FILES], [
# nvcc names its directories in NVIDIA's and conda's layouts; Debian's uses those of the system.
cuda_root=`AS_DIRNAME(["$NVCC"])`/..
eval "$NVCC $CUDA_NVCCFLAGS $NVCCFLAGS --dryrun -c conftest.cu" 2>&1 |
  $SED -n 's/^@%:@\$ INCLUDES=//p; s/^@%:@\$ LIBRARIES=//p' | tr -d '"' | tr ' ' '\n' >conftest.dirs
cuda_includedirs="`$SED -n 's/^-I//p' conftest.dirs` $cuda_root/include"
cuda_libdirs="`$SED -n 's/^-L//p' conftest.dirs` $cuda_root/lib64"
cuda_libdirs="$cuda_libdirs $cuda_root/lib/`$CC -print-multiarch 2>/dev/null` $cuda_root/lib"

_CUDAICA_CUDA_DIRECTORY([cuda_includedir], [cuda_runtime_api.h], [$cuda_includedirs])
_CUDAICA_CUDA_DIRECTORY([cuda_libdir], [libcudart_static.a], [$cuda_libdirs])
_CUDAICA_CUDA_FILE([$cuda_includedir], [cublas_v2.h], [cuBLAS], [libcublas-dev])
_CUDAICA_CUDA_FILE([$cuda_libdir], [libcublas.so.$cuda_major], [cuBLAS], [libcublas])
_CUDAICA_CUDA_FILE([$cuda_includedir], [curand_kernel.h], [cuRAND], [libcurand-dev])

# -isystem /usr/include would break the C++ library's include_next.
AS_IF([test "$cuda_includedir" != /usr/include], [CUDA_CPPFLAGS="-isystem $cuda_includedir"])
# cuBLAS is loaded at run time, through this RUNPATH.
CUDA_LIBS=${CUDART_LIBS:-"$cuda_libdir/libcudart_static.a -Wl,--enable-new-dtags,-rpath,$cuda_libdir"}
CUDA_LIBS="$CUDA_LIBS -ldl -lrt"
])

# Sets cuda_request to the architectures of the visible GPUs. The driver is asked, because
# nvcc -arch=native falls back to an old target when it sees none.
AC_DEFUN([_CUDAICA_CUDA_NATIVE], [
AC_MSG_CHECKING([for this machine's GPUs])
saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
CPPFLAGS="$CUDA_CPPFLAGS $CPPFLAGS" LIBS="$LIBS -ldl"
cuda_request=
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#define DRIVER(function) ((__typeof__(&function))dlsym(driver, #function))
]], [[
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  int count, i, major, minor;
  CUdevice gpu;
  if (!driver || DRIVER(cuInit)(0) || DRIVER(cuDeviceGetCount)(&count))
    return 1;
  for (i = 0; i < count; i++) {
    if (DRIVER(cuDeviceGet)(&gpu, i) ||
        DRIVER(cuDeviceGetAttribute)(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu) ||
        DRIVER(cuDeviceGetAttribute)(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu))
      return 1;
    printf("%s%d.%d", i ? " " : "", major, minor);
  }
]])],
  [cuda_request=`./conftest$EXEEXT` || cuda_request=],
  [AC_MSG_FAILURE([the program that lists GPUs does not compile])])
CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
AC_MSG_RESULT([${cuda_request:-none}])
AS_IF([test -z "$cuda_request"],
  [AC_MSG_ERROR([--with-cuda-arch=native, but no GPU is visible here.
Configure on a machine with the GPU and its driver (check CUDA_VISIBLE_DEVICES), name the
architecture (--with-cuda-arch=90), or leave the option out to build for every major one.])])
])

# Sets cuda_archs and cuda_ptx_arch, and completes CUDA_NVCCFLAGS.
AC_DEFUN([_CUDAICA_CUDA_ARCHS], [
cuda_request=${with_cuda_arch-all-major}
AS_IF([test "$cuda_request" = native], [_CUDAICA_CUDA_NATIVE])
AC_MSG_CHECKING([which GPU architectures to build for])
cuda_known=`$NVCC --list-gpu-code 2>&AS_MESSAGE_LOG_FD`
AS_IF([cuda_archs=`$SHELL "$srcdir/build-aux/cuda-archs" \
         "$cuda_request" "$cuda_version" "$cuda_known" "$machine"`],
  [AC_MSG_RESULT([$cuda_archs])],
  [AC_MSG_RESULT([none])
   AC_MSG_ERROR([$cuda_archs])])
for cuda_arch in $cuda_archs; do
  CUDA_NVCCFLAGS="$CUDA_NVCCFLAGS -gencode arch=compute_$cuda_arch,code=sm_$cuda_arch"
  cuda_ptx_arch=$cuda_arch
done
CUDA_NVCCFLAGS="$CUDA_NVCCFLAGS -gencode arch=compute_$cuda_ptx_arch,code=compute_$cuda_ptx_arch"
# The largest kernels would otherwise compile for one architecture after another, on one core.
CUDA_NVCCFLAGS="$CUDA_NVCCFLAGS --threads 0"
])

# See build-aux/nvcc-for-windows, and src/cuda/thin for the runtime.
AC_DEFUN([_CUDAICA_CUDA_FOR_WINDOWS], [
AS_IF([test "$cuda_version" != 12.9],
  [AC_MSG_ERROR([kernels for Windows need CUDA 12.9, and $NVCC is CUDA $cuda_version.
Choose that toolkit with --with-cuda=DIR, or build for the CPU with --without-cuda.])])
AC_ARG_VAR([WINDOWS_CXX], [mingw's C++ compiler, for the kernels of a Windows build])
AC_CHECK_TOOL([WINDOWS_CXX], [g++])
AS_IF([test -z "$WINDOWS_CXX"], [AC_MSG_ERROR([kernels for Windows need mingw's g++ too])])
CUDA_LIBS=
])

# Builds a program the way make will: a kernel by nvcc, the rest and the link by the C compiler.
AC_DEFUN([_CUDAICA_CUDA_LINK], [
AC_MSG_CHECKING([whether a kernel compiles and links])
_CUDAICA_NVCC_COMPILE([[
#if CUDART_VERSION != 1000 * __CUDACC_VER_MAJOR__ + 10 * __CUDACC_VER_MINOR__
#error the CUDA runtime headers and nvcc are from different releases
#endif
#include "$cuda_includedir/cublas_v2.h"
#if CUBLAS_VER_MAJOR != __CUDACC_VER_MAJOR__
#error cublas_v2.h is from another major release than nvcc
#endif
__global__ void clear(double *x) { *x = 0; }
extern "C" void launch(double *x) { clear<<<1, 1>>>(x); }]],
  [AC_MSG_ERROR([$NVCC cannot compile a kernel for $cuda_archs:
$cuda_complaint])])
saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
CPPFLAGS="$CUDA_CPPFLAGS $CPPFLAGS" LIBS="conftest-cuda.o $CUDA_LIBS $LIBS -pthread"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <cuda_runtime_api.h>
#include <cublas_v2.h>
void launch(double *x);
]], [[launch(0);]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_FAILURE([$CC cannot build a program with CUDA $cuda_version in $cuda_libdir])])
CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
rm -f conftest.cu conftest.dirs conftest-cuda.o
])
