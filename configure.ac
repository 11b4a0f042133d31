AC_PREREQ([2.69])
dnl The version is written here, not derived from git, so every copy of the sources knows it.
AC_INIT([cudaica], [0.3.0])
AC_CONFIG_SRCDIR([m4/cuda.m4])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
dnl -Wno-portability: tracking the headers of .cu files takes GNU make.
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

CUDAICA_DEBUG_OPTION
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AC_PROG_SED
machine=`$CC -dumpmachine`
AS_CASE([$machine], [*-mingw32], [for_windows=yes], [for_windows=no])
AM_CONDITIONAL([WINDOWS], [test "$for_windows" = yes])
AS_IF([test "$for_windows" = yes],
  [AC_CHECK_TOOL([WINDRES], [windres], [windres])
   # src/base/os/windows opens every stream. Threads get Linux's 8 MB of stack.
   system_libs="-static -pthread -lsynchronization -Wl,--wrap=fopen,--stack,8388608"],
  [system_libs="-pthread -ldl -lm"])
CUDAICA_COMPILER_FLAGS

CUDAICA_CUDA
CUDAICA_HOST_LIBRARIES
AS_IF([test "$enable_command" = yes], [CUDAICA_TEST_PYTHON])

AC_SUBST([LIBRARY_LIBS], ["$CUDA_LIBS $OPENBLAS_LIBS $LAPACKE_LIBS $system_libs"])
AC_SUBST([CUDAICA_LIBS],
  ["$JANSSON_LIBS $MATIO_LIBS $HDF5_LIBS $ZLIB_LIBS $LIBRARY_LIBS"])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test "$have_cuda" = yes],
  [cuda_summary="$cuda_version ($NVCC)
  GPU machine code    $cuda_archs
  PTX for newer GPUs  $cuda_ptx_arch
  CUDA libraries      $cuda_libdir
  CUDA host compiler  $cuda_host_description"],
  [cuda_summary="no ($cuda_absence): this build runs on the CPU only"])
AC_MSG_NOTICE([summary

$PACKAGE_STRING
  Install prefix      $prefix
  The command         $enable_command
  C compiler          $CC $CFLAGS
  CUDA                $cuda_summary
  matio               $have_matio
  HDF5, for v7.3 sets $have_hdf5
  Python for tests    ${PYTHON:-none with numpy and pytest: those tests will be skipped}
  Debug level         $debug_level
  Warnings as errors  $enable_werror
])
