# Read after a build's Makefile: tidy/FILE runs clang-tidy on FILE with the flags that compile it.

# The targets that list $* among their sources, and the first of their own CPPFLAGS, if any.
owners = $(foreach list,$(filter %_SOURCES,$(.VARIABLES)),$(if $(filter $*,$($(list))),$(list)))
cppflags_name = $(firstword $(filter $(owners:_SOURCES=_CPPFLAGS),$(.VARIABLES)) AM_CPPFLAGS)

# Absolute directories hold the libraries' headers, which are not ours to mend.
tidy/%:
	@clang-tidy --quiet $(srcdir)/$* -- $(DEFS) $(DEFAULT_INCLUDES) \
		$(subst -I/,-isystem /,$($(cppflags_name))) $(AM_CFLAGS)
