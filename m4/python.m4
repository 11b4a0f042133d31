# CUDAICA_TEST_PYTHON
# Sets PYTHON to an interpreter with numpy and pytest, or to nothing. Only tests use it.
AC_DEFUN([CUDAICA_TEST_PYTHON], [
AC_ARG_VAR([PYTHON], [Python 3 with numpy and pytest, for make check])
AC_MSG_CHECKING([for a Python with numpy and pytest])
requested_python=$PYTHON
PYTHON=`$SHELL "$srcdir/build-aux/find-python" numpy pytest`
AC_MSG_RESULT([${PYTHON:-no}])
AS_IF([test -n "$requested_python" && test -z "$PYTHON"],
  [AC_MSG_ERROR([PYTHON=$requested_python cannot import numpy and pytest])])
])
