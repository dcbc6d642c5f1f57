# With both archives of "scripts/package archives" in one folder:  rpmbuild -tb expsh-VERSION.tar.gz
Name:           expsh
Version:        0.2.0
Release:        1%{?dist}
Summary:        Instrument an application that is already running on many hosts
# The two installed headers are under the MIT licence.
License:        GPL-3.0-or-later AND MIT
Source0:        expsh-%{version}.tar.gz
# The static agents, for which RHEL has no libraries.
Source1:        expsh-parts-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc make /usr/bin/protoc-c
BuildRequires:  pkgconfig(jansson) >= 2.13
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.71
BuildRequires:  pkgconfig(libpcre2-8)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(libssh2) >= 1.9
BuildRequires:  pkgconfig(libuv)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(readline) >= 7
BuildRequires:  pkgconfig(sqlite3) >= 3.26
BuildRequires:  pkgconfig(zlib)
Requires:       /usr/bin/ssh
Recommends:     less
Suggests:       gdb

%description
expsh reaches each host over SSH, attaches to processes, stops the whole
application at breakpoints, turns collectors on and off for sets of threads,
and keeps the data in SQLite. It needs no root, no restart, and nothing
installed on the hosts.

%prep
%setup -q -a 1

%build
%configure --with-parts="$PWD/expsh-parts-%{version}" --docdir=%{_docdir}/expsh
%make_build

%install
%make_install

%files
%license COPYING COPYING.MIT
%{_bindir}/expsh
%{_datadir}/bash-completion/completions/expsh
%{_docdir}/expsh/
%{_includedir}/expsh/
%{_libdir}/expsh/
%{_libdir}/pkgconfig/expsh.pc
%{_mandir}/man1/expsh.1*
%{_mandir}/man7/expsh-commands.7*
