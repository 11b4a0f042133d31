m4_pattern_forbid([^PKG_(PROG_PKG_CONFIG|CHECK_MODULES|CHECK_EXISTS)$],
  [install pkg-config, then run autoreconf -i again])

# CUDAICA_LIBRARY(PREFIX, NAME, HEADER, FUNCTION, IF-MISSING, [LINK-AFTER])
# Sets PREFIX_CFLAGS and PREFIX_LIBS from the user, from pkg-config or to plain -lNAME,
# and proves them by linking FUNCTION.
AC_DEFUN([CUDAICA_LIBRARY], [
PKG_CHECK_MODULES([$1], [$2], [], [: "${$1_LIBS:=-l[]m4_if([$2], [zlib], [z], [$2])}"])
AC_MSG_CHECKING([for $3 and $4])
saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
CPPFLAGS="$$1_CFLAGS $CPPFLAGS" LIBS="$6 $$1_LIBS $LIBS -pthread -lm"
AC_LINK_IFELSE(
  [AC_LANG_PROGRAM([[#include <$3>]], [[void *volatile used = (void *)$4; return !used;]])],
  [library_links=yes], [library_links=no])
CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
AC_MSG_RESULT([$library_links])
AS_IF([test "$library_links" = no], [$5])
])

# CUDAICA_LIBRARY_MISSING(PREFIX, TITLE, DEBIAN-PACKAGE)
AC_DEFUN([CUDAICA_LIBRARY_MISSING],
[AC_MSG_ERROR([$2 was not found. Install it (on Debian and Ubuntu: $3),
or say where it is with PKG_CONFIG_PATH, or with $1_CFLAGS and $1_LIBS.])])

# CUDAICA_HDF5
# Sets have_hdf5. Two copies of HDF5 in one process corrupt each other, so the one found must be
# matio's: it has to see a file that matio has open. On Debian plain hdf5 may be an MPI build.
# A cross build cannot try that, and trusts what it is given.
AC_DEFUN([CUDAICA_HDF5], [
AS_IF([test "$have_matio" = yes], [
  hdf5_module=hdf5
  PKG_CHECK_EXISTS([hdf5-serial], [hdf5_module=hdf5-serial])
  PKG_CHECK_MODULES([HDF5], [$hdf5_module], [], [: "${HDF5_LIBS:=-lhdf5}"])
  AC_MSG_CHECKING([for the HDF5 that matio uses, 1.10 or later])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$MATIO_CFLAGS $HDF5_CFLAGS $CPPFLAGS" LIBS="$MATIO_LIBS $HDF5_LIBS $LIBS -pthread -lm"
  AC_RUN_IFELSE([AC_LANG_PROGRAM([[#include <hdf5.h>
#include <matio.h>]], [[
    void *volatile used = (void *)H5Rdereference2;
    mat_t *file = Mat_CreateVer("conftest.mat", NULL, MAT_FT_MAT73);
    int seen = used && file && H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE) == 1;
    return (file && Mat_Close(file)) || !seen;]])], [have_hdf5=yes], [],
    [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <hdf5.h>]],
       [[void *volatile used = (void *)H5Rdereference2; return !used;]])], [have_hdf5=yes])])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AC_MSG_RESULT([$have_hdf5])])
AS_IF([test "$have_hdf5" = yes],
  [AC_DEFINE([HAVE_HDF5], [1], [Define if the HDF5 that matio uses is linked.])],
  [HDF5_CFLAGS= HDF5_LIBS=])
])

# CUDAICA_HOST_LIBRARIES
# Finds everything that is linked besides CUDA. Sets enable_command, have_matio and have_hdf5.
AC_DEFUN([CUDAICA_HOST_LIBRARIES], [
AC_REQUIRE([PKG_PROG_PKG_CONFIG])
AC_ARG_ENABLE([command],
  [AS_HELP_STRING([--disable-command],
    [build libcudaica alone, which needs only OpenBLAS and LAPACKE])],
  [], [enable_command=yes])
AS_CASE([$enable_command], [yes|no], [], [AC_MSG_ERROR([--enable-command takes no value])])

CUDAICA_LIBRARY([OPENBLAS], [openblas], [cblas.h], [openblas_set_num_threads],
  [CUDAICA_LIBRARY_MISSING([OPENBLAS], [OpenBLAS], [libopenblas-dev])])
CUDAICA_LIBRARY([LAPACKE], [lapacke], [lapacke.h], [LAPACKE_dsyevd],
  [CUDAICA_LIBRARY_MISSING([LAPACKE], [LAPACKE], [liblapacke-dev])], [$OPENBLAS_LIBS])

have_matio=no have_hdf5=no
AS_IF([test "$enable_command" = yes], [_CUDAICA_COMMAND_LIBRARIES])
AM_CONDITIONAL([WITH_COMMAND], [test "$enable_command" = yes])
AM_CONDITIONAL([HAVE_MATIO], [test "$have_matio" = yes])
AM_CONDITIONAL([HAVE_HDF5], [test "$have_hdf5" = yes])
])

# What the command links and the library does not.
AC_DEFUN([_CUDAICA_COMMAND_LIBRARIES], [
CUDAICA_LIBRARY([JANSSON], [jansson], [jansson.h], [json_dumps],
  [CUDAICA_LIBRARY_MISSING([JANSSON], [Jansson], [libjansson-dev])])
CUDAICA_LIBRARY([ZLIB], [zlib], [zlib.h], [crc32_z],
  [CUDAICA_LIBRARY_MISSING([ZLIB], [zlib], [zlib1g-dev])])

AC_ARG_WITH([matio],
  [AS_HELP_STRING([--without-matio],
    [build without matio, which reads EEGLAB sets @<:@default: use it if found@:>@])],
  [], [with_matio=auto])
AS_CASE([$with_matio], [yes|no|auto], [],
  [AC_MSG_ERROR([--with-matio takes no value; say where matio is with PKG_CONFIG_PATH])])
AS_IF([test "$with_matio" != no],
  [have_matio=yes
   CUDAICA_LIBRARY([MATIO], [matio], [matio.h], [Mat_Open], [have_matio=no])])
AS_IF([test "$have_matio" = yes],
  [AC_DEFINE([HAVE_MATIO], [1], [Define if matio is linked.])
   saved_LIBS=$LIBS LIBS="$MATIO_LIBS $LIBS -pthread -lm"
   AC_CHECK_FUNCS([Mat_VarCreateStruct2])
   LIBS=$saved_LIBS],
  [test "$with_matio" = yes],
  [CUDAICA_LIBRARY_MISSING([MATIO], [matio], [libmatio-dev])],
  [MATIO_CFLAGS= MATIO_LIBS=])
CUDAICA_HDF5
])
