# One non-recursive build. Each folder lists its own files in its module.am.
AM_CPPFLAGS = -D_GNU_SOURCE -iquote $(srcdir) -iquote $(builddir) -I$(srcdir)/include \
	-DPLUGIN_FOLDER='"$(plugindir)"' \
	$(SSH2_CFLAGS) $(SQLITE_CFLAGS) $(UV_CFLAGS) $(JANSSON_CFLAGS) $(PROTOBUF_CFLAGS) $(DW_CFLAGS) \
	$(HTTP_CFLAGS) $(PCRE_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(WERROR) $(SANITIZERS)
ARFLAGS = cr

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md docs scripts examples

expshincludedir = $(includedir)/expsh
expshinclude_HEADERS = include/expsh/collector.h include/expsh/trace.h

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=$(builddir) $(srcdir)/$*.proto

include base/module.am
include protocol/module.am
include collectors/module.am
include hostd/module.am
include db/module.am
include cli/module.am
include tests/module.am
