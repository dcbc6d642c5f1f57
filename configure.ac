AC_INIT([expsh], [0.2.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign nostdinc subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AS
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([STRIP], [strip])
PKG_PROG_PKG_CONFIG

AC_CANONICAL_HOST
dnl A port adds a case here, a folder to hostd/arch, and the folder's files to hostd/module.am.
AS_CASE([$host],
	[x86_64-*-linux*], [PROCESSOR=x86_64 OTHER_CPU=aarch64 LOADER=/lib64/ld-linux-x86-64.so.2],
	[aarch64-*-linux*], [PROCESSOR=arm64 OTHER_CPU=x86_64 LOADER=/lib/ld-linux-aarch64.so.1],
	[AC_MSG_ERROR([expsh needs Linux on x86-64 or arm64])])
AC_SUBST([PROCESSOR])
AM_CONDITIONAL([X86_64], [test "$host_cpu" = x86_64])
AC_SUBST([LOADER])
AC_DEFINE_UNQUOTED([LOADER_PATH], ["$LOADER"], [The dynamic loader of glibc, which plugins need.])

AC_ARG_ENABLE([shell], [AS_HELP_STRING([--disable-shell],
	[configure only for "make agent", as in a build for another processor])])
AC_ARG_WITH([other-agent], [AS_HELP_STRING([--with-other-agent=DIR],
	[also carry the agent that "make agent" has built in DIR, for another processor])],
	[OTHER_AGENT=$withval])

dnl The agents need static libraries, which RHEL and conda-forge lack.
AC_ARG_WITH([parts], [AS_HELP_STRING([--with-parts=DIR],
	[take the agents, uthash and libiberty from DIR, where expsh-parts-VERSION.tar.gz is unpacked])])
OWN_AGENT=.
AS_IF([test -n "$with_parts"], [
	OWN_AGENT=$with_parts/$host_cpu
	AS_IF([test "$(cat "$OWN_AGENT/version" 2>/dev/null)" != "$PACKAGE_VERSION"],
		[AC_MSG_ERROR([$with_parts has no parts of expsh $PACKAGE_VERSION for $host_cpu])])
	AS_IF([test -d "$with_parts/$OTHER_CPU"], [OTHER_AGENT=$with_parts/$OTHER_CPU])
	CPPFLAGS="$CPPFLAGS -isystem $with_parts/include"
	LDFLAGS="$LDFLAGS -L$OWN_AGENT"])
AM_CONDITIONAL([BUILDS_AGENT], [test -z "$with_parts"])
AC_SUBST([OWN_AGENT])
AC_DEFINE_UNQUOTED([OWN_AGENT], ["$OWN_AGENT"], [The build of this processor's agent.])
AC_SUBST([OTHER_AGENT])
AS_IF([test -n "$OTHER_AGENT"],
	[AC_DEFINE_UNQUOTED([OTHER_AGENT], ["$OTHER_AGENT"], [The build of another processor's agent.])])

dnl EXPSH_LACKS(WHAT, PACKAGE)
AC_DEFUN([EXPSH_LACKS], [AC_MSG_ERROR([$1 is missing: on Debian and Ubuntu, install $2])])

dnl EXPSH_MODULE(PREFIX, MODULE [>= VERSION], PACKAGE)
AC_DEFUN([EXPSH_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [
	module=$(echo "$2" | cut -d ' ' -f 1)
	AS_IF([found=$($PKG_CONFIG --modversion "$module" 2>/dev/null)],
		[AC_MSG_ERROR([$module $found is too old: expsh needs $2])],
		[EXPSH_LACKS([$2], [$3])])])])

AS_IF([test "$enable_shell" != no], [
	EXPSH_MODULE([READLINE], [readline >= 7], [libreadline-dev])
	EXPSH_MODULE([SSH2], [libssh2 >= 1.9], [libssh2-1-dev])
	EXPSH_MODULE([SQLITE], [sqlite3 >= 3.26], [libsqlite3-dev])
	EXPSH_MODULE([UV], [libuv], [libuv1-dev])
	EXPSH_MODULE([HTTP], [libmicrohttpd >= 0.9.71], [libmicrohttpd-dev])])
EXPSH_MODULE([JANSSON], [jansson >= 2.13], [libjansson-dev])
EXPSH_MODULE([PCRE], [libpcre2-8], [libpcre2-dev])
EXPSH_MODULE([PROTOBUF], [libprotobuf-c], [libprotobuf-c-dev])
AC_CHECK_HEADER([uthash.h], [], [EXPSH_LACKS([uthash.h], [uthash-dev])])
AC_CHECK_HEADER([libiberty/demangle.h], [], [EXPSH_LACKS([libiberty], [libiberty-dev])])
AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [EXPSH_LACKS([protoc-c], [protobuf-c-compiler])])

dnl A release has the page's script already built.
AC_CHECK_PROG([ESBUILD], [esbuild], [esbuild])
AS_IF([test -z "$ESBUILD" && test ! -f "$srcdir/cli/gui/page.js"], [EXPSH_LACKS([esbuild], [esbuild])])

AC_ARG_WITH([bpf], [AS_HELP_STRING([--without-bpf], [let io use ptrace even with root])])
AS_IF([test -z "$with_parts"], [
	AC_CHECK_FUNC([strerrorname_np], [],
		[AC_MSG_ERROR([building the agent takes glibc 2.32: see --with-parts in docs/packages.md])])
	EXPSH_MODULE([DW], [libdw], [libdw-dev])
	AS_IF([test "$PROCESSOR" = x86_64], [
		AC_CHECK_HEADER([libunwind.h], [], [EXPSH_LACKS([libunwind], [libunwind-dev])])
		UNWIND_LIBS="-lunwind-x86_64 -lunwind"])
	AC_CHECK_HEADER([perfmon/pfmlib.h], [], [EXPSH_LACKS([libpfm4], [libpfm4-dev])])

	AC_CHECK_PROGS([CLANG], [clang])
	AS_IF([test "$with_bpf" != no && test -n "$CLANG" && $PKG_CONFIG --atleast-version=1.0 libbpf],
		[BPF_LIBS=-lbpf],
		[AC_MSG_NOTICE([building without BPF, which needs clang and libbpf-dev 1.0])])
	dnl clang has no -print-sysroot.
	AC_SUBST([KERNEL_HEADERS], [$($CC -print-sysroot 2>/dev/null)/usr/include/$($CC -print-multiarch)])

	# These are linked statically even where glibc is not: in the worker, and with sanitizers.
	dw_libs=$($PKG_CONFIG --static --libs libdw | sed 's/-l\?pthread//g; s/-ldl//g')
	libs="$PROTOBUF_LIBS $JANSSON_LIBS $PCRE_LIBS $BPF_LIBS $UNWIND_LIBS -liberty $dw_libs -lz -llzma -lzstd"
	AC_SUBST([AGENT_LIBS], ["-Wl,--push-state,-Bstatic $libs -Wl,--pop-state"])
	AC_SUBST([WORKER_LIBS], ["-Wl,--push-state,-Bstatic $PROTOBUF_LIBS -Wl,--pop-state"])
	AC_MSG_CHECKING([for static libraries for the agent])
	dnl The flags may have a fuzzer's or a sanitizer's runtime, which cannot be linked statically.
	given_flags=$CFLAGS CFLAGS= LIBS="-static $AGENT_LIBS"
	AC_LINK_IFELSE([AC_LANG_CALL([], [dwarf_begin])], [AC_MSG_RESULT([yes])],
		[EXPSH_LACKS([a static library],
			[libc6-dev, zlib1g-dev, liblzma-dev, libbz2-dev and libzstd-dev])])
	CFLAGS=$given_flags LIBS=])
AM_CONDITIONAL([BPF], [test -n "$BPF_LIBS"])

AC_ARG_WITH([agent-sysroot], [AS_HELP_STRING([--with-agent-sysroot=DIR],
	[link the worker of plugins against the glibc 2.28 under DIR, so that they run on older hosts])],
	[AS_IF([test -f "$withval/usr/lib64/crt1.o"], [AGENT_SYSROOT=$withval],
		[AC_MSG_ERROR([$withval has no usr/lib64/crt1.o: see docs/hosts.md])])])
AC_SUBST([AGENT_SYSROOT])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [AC_MSG_NOTICE([only the tests need libcmocka-dev])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers@<:@=LIST@:>@],
	[build with these, by default address,undefined])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "${enable_sanitizers:-no}" != no],
	[SANITIZERS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([WERROR])
AC_SUBST([SANITIZERS])

AC_CONFIG_FILES([Makefile expsh.pc expsh-uninstalled.pc])
AC_OUTPUT
