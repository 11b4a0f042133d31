ACLOCAL_AMFLAGS = -I m4

# Every object depends on config.h, so a new toolkit or architecture list rebuilds them all.
AM_CPPFLAGS = -include config.h -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 \
	-I$(srcdir)/include -I$(srcdir)/src $(CUDA_CPPFLAGS) \
	$(OPENBLAS_CFLAGS) $(LAPACKE_CFLAGS) $(JANSSON_CFLAGS) $(MATIO_CFLAGS) $(HDF5_CFLAGS) \
	$(ZLIB_CFLAGS) -DPKGDATADIR='"$(pkgdatadir)"'
AM_CFLAGS = $(PROJECT_CFLAGS)
AM_NVCCFLAGS = $(PROJECT_NVCCFLAGS) $(CUDA_NVCCFLAGS)
ARFLAGS = cr

# The fragments included below add to these.
bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
noinst_HEADERS =
check_PROGRAMS =
check_LIBRARIES =
dist_man_MANS =
dist_doc_DATA =
TESTS =
CLEANFILES =
EXTRA_DIST = build-aux/cuda-archs build-aux/find-python build-aux/run-pytest \
	build-aux/nvcc-for-windows packaging \
	CITATION.cff README.md bench mypy.ini pyproject.toml python ruff.toml scripts

dist-hook:
if !WITH_COMMAND
	@echo "make dist would leave files out; configure without --disable-command" >&2; exit 1
endif
	find "$(distdir)" -type d -exec chmod u+w {} +
	find "$(distdir)" \( -name __pycache__ -o -name libcudaica.so.1 \) -prune -exec rm -rf {} +

# Automake knows nothing of CUDA, so nvcc writes each object's dependencies beside it.
SUFFIXES = .cu
nvcc_verbose = $(nvcc_verbose_@AM_V@)
nvcc_verbose_ = $(nvcc_verbose_@AM_DEFAULT_V@)
nvcc_verbose_0 = @echo "  NVCC    " $@;

if WINDOWS
nvcc_launcher = $(srcdir)/build-aux/nvcc-for-windows $(WINDOWS_CXX)
else
nvcc_launcher = $(NVCC_LAUNCHER)
endif

.cu.o:
	@$(MKDIR_P) $(@D)
	$(nvcc_verbose)$(nvcc_launcher) $(NVCC) $(DEFS) $(DEFAULT_INCLUDES) $(AM_CPPFLAGS) \
		$(AM_NVCCFLAGS) $(NVCCFLAGS) -MD -MP -MT $@ -MF $@.d -c -o $@ $<

nvcc_dependencies = $(shell find src tests -name "*.o.d" 2>/dev/null)
-include $(nvcc_dependencies)
MOSTLYCLEANFILES = $(nvcc_dependencies)

# A name in TESTS that ends in .py is run by pytest.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(SHELL) $(srcdir)/build-aux/run-pytest
AM_TESTS_ENVIRONMENT = \
	export PYTHON='$(PYTHON)' CUDAICA='$(abs_builddir)/cudaica$(EXEEXT)'; \
	export CUDAICA_SHARED="$${CUDAICA_SHARED:-$(abs_srcdir)/../shared}";

include src/local.am
if WITH_COMMAND
include doc/local.am
include matlab/local.am
include tests/local.am
endif
