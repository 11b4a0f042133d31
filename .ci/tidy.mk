# Read after a build's Makefile: tidy/FILE runs clang-tidy on FILE with the flags that compile it.

# The targets that list $* among their sources, and the first of their own CPPFLAGS, if any.
owners = $(foreach list,$(filter %_SOURCES,$(.VARIABLES)),$(if $(filter $*,$($(list))),$(list)))
cppflags_name = $(firstword $(filter $(owners:_SOURCES=_CPPFLAGS),$(.VARIABLES)) AM_CPPFLAGS)

tidy/src/base/os/windows/%: AM_CFLAGS += --target=x86_64-w64-mingw32 -D_UCRT \
	-isystem /usr/share/mingw-w64/include -Wno-unused-command-line-argument \
	-I$(srcdir)/src/base/os/windows/include -include $(srcdir)/src/base/os/windows/libc.h

# The analyzer follows this many steps in a function. Its default takes three times as long.
analysis = -Xclang -analyzer-config -Xclang max-nodes=75000

# Absolute directories hold the libraries' headers, which are not ours to mend.
tidy/%:
	@clang-tidy --quiet $(srcdir)/$* -- $(analysis) $(DEFS) $(DEFAULT_INCLUDES) \
		$(subst -I/,-isystem /,$($(cppflags_name))) $(AM_CFLAGS)
