# One non-recursive build. Each folder lists its own files in its module.am.
AM_CPPFLAGS = -D_GNU_SOURCE -iquote $(srcdir) -iquote $(builddir) -I$(srcdir)/include \
	-DPLUGIN_FOLDER='"$(plugindir)"' \
	$(SSH2_CFLAGS) $(SQLITE_CFLAGS) $(UV_CFLAGS) $(JANSSON_CFLAGS) $(PROTOBUF_CFLAGS) $(DW_CFLAGS) \
	$(HTTP_CFLAGS) $(PCRE_CFLAGS)
# A plain char is unsigned on arm64 unless it is told otherwise.
AM_CFLAGS = -std=gnu11 -fsigned-char -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	$(WERROR) $(SANITIZERS)
ARFLAGS = cr

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
check_PROGRAMS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = COPYING.MIT bench debian examples packaging scripts tests pytest.ini package.json \
	package-lock.json tsconfig.json eslint.config.js .clang-format .clang-tidy .prettierrc

# A folder is taken whole, with whatever has been built in it.
dist-hook:
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-prune -exec rm -r {} +

nobase_dist_doc_DATA = README.md \
	$(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/docs/*.md $(srcdir)/docs/*.png))
dist_man_MANS = docs/man/expsh.1 docs/man/expsh-commands.7
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/completion/expsh

expshincludedir = $(includedir)/expsh
expshinclude_HEADERS = include/expsh/collector.h include/expsh/trace.h

%.pb-c.c %.pb-c.h: %.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=$(builddir) $(srcdir)/$*.proto

# Generates a table of descriptors, so that a new command or the like is in no second list.
MAKE_TABLE = $(srcdir)/scripts/make-table
.DELETE_ON_ERROR:

include base/module.am
include protocol/module.am
include collectors/module.am
include hostd/module.am
include db/module.am
include cli/module.am
include tests/module.am
