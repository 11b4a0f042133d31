# CUDAICA_DEBUG_OPTION
# Sets debug_level. Comes before AC_PROG_CC, which would otherwise default CFLAGS to -O2.
AC_DEFUN([CUDAICA_DEBUG_OPTION], [
AC_BEFORE([$0], [AC_PROG_CC])
AC_ARG_ENABLE([debug],
  [AS_HELP_STRING([--enable-debug@<:@=LEVEL@:>@],
    [build for a debugger: 1 (the default) for host code, 2 and up for kernels too])],
  [], [enable_debug=no])
AS_CASE([$enable_debug],
  [no], [debug_level=0],
  [yes], [debug_level=1],
  [[[0-9]]], [debug_level=$enable_debug],
  [AC_MSG_ERROR([--enable-debug takes a level from 0 to 9, not '$enable_debug'])])
AS_IF([test "$debug_level" -gt 0], [: "${CFLAGS=-g -Og}"])
AC_DEFINE_UNQUOTED([CUDAICA_DEBUG], [$debug_level], [The debug level; 0 in a normal build.])
])

# CUDAICA_COMPILER_FLAGS
# Substitutes PROJECT_CFLAGS and PROJECT_NVCCFLAGS. CFLAGS and NVCCFLAGS stay the user's.
AC_DEFUN([CUDAICA_COMPILER_FLAGS], [
AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat the warnings of the C compiler and nvcc as errors])],
  [], [enable_werror=no])

# Nothing reads errno or the floating-point flags after arithmetic, and loops become vector code
# only if the compiler knows it. No result changes.
PROJECT_CFLAGS="-std=c11 -pthread -fopenmp-simd -fno-math-errno -fno-trapping-math"
PROJECT_CFLAGS="$PROJECT_CFLAGS -fPIC -fno-semantic-interposition"
PROJECT_CFLAGS="$PROJECT_CFLAGS -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral"
PROJECT_CFLAGS="$PROJECT_CFLAGS -Wstrict-prototypes -Wmissing-prototypes -Wpointer-arith -Wvla"
# GCC cannot align Windows's stack for AVX, but spills vectors as if it had.
AS_IF([test "$for_windows" = yes],
  [PROJECT_CFLAGS="$PROJECT_CFLAGS -Wa,-muse-unaligned-vector-move"])

AC_MSG_CHECKING([whether $CC compiles C11 with the project's flags])
saved_CFLAGS=$CFLAGS
CFLAGS="$PROJECT_CFLAGS $CFLAGS"
AC_COMPILE_IFELSE(
  [AC_LANG_PROGRAM([[#include <stdatomic.h>]],
    [[_Static_assert(sizeof(void *) == 8, "sizes and offsets are 64-bit");]])],
  [AC_MSG_RESULT([yes])],
  [AC_MSG_RESULT([no])
   AC_MSG_FAILURE([a 64-bit GCC or Clang with C11 is required; choose one with CC=COMPILER])])
CFLAGS=$saved_CFLAGS

# Without exceptions and guarded statics, nvcc's objects link with no C++ runtime.
PROJECT_NVCCFLAGS="-std=c++17 -Xcompiler -fPIC,-Wall,-Wextra"
PROJECT_NVCCFLAGS="$PROJECT_NVCCFLAGS -Xcompiler -fno-exceptions,-fno-threadsafe-statics"
AS_CASE([$debug_level],
  [0], [PROJECT_NVCCFLAGS="$PROJECT_NVCCFLAGS -O3 -Xfatbin -compress-all"],
  [1], [PROJECT_NVCCFLAGS="$PROJECT_NVCCFLAGS -g -lineinfo"],
  [PROJECT_NVCCFLAGS="$PROJECT_NVCCFLAGS -g -G"])

AS_IF([test "$enable_werror" = yes],
  [PROJECT_CFLAGS="$PROJECT_CFLAGS -Werror"
   PROJECT_NVCCFLAGS="$PROJECT_NVCCFLAGS -Werror all-warnings -Xcompiler -Werror"])
AC_SUBST([PROJECT_CFLAGS])
AC_SUBST([PROJECT_NVCCFLAGS])
])
