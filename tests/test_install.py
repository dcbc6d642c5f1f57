"""An installed expsh works for a user without root, with its sources gone."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import EXPSH, ROOT, USER_ID

pytestmark = pytest.mark.once
BUILD = Path(EXPSH).parent
COMPLETE = """
. /usr/share/bash-completion/bash_completion
. {}/share/bash-completion/completions/expsh
COMP_LINE='{}'; COMP_POINT=${{#COMP_LINE}}; COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_expsh expsh; echo "${{COMPREPLY[@]}}"
"""


@pytest.fixture
def home():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chown(folder, USER_ID, USER_ID)
        yield Path(folder)


def as_user(home, script, prefix=None):
    prefix = prefix or home / "prefix"
    result = subprocess.run(
        ["bash", "-c", script],
        cwd=home,
        env={"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin"},
        user=USER_ID,
        group=USER_ID,
        extra_groups=[],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_works(home, prefix):
    def run(script):
        return as_user(home, script, prefix)

    shutil.copy(ROOT / "tests/plugins/sensors.c", home)
    assert "pauses" in run("expsh doctor")
    run(f"cc -shared -fPIC -I{prefix}/include sensors.c -o sensors.so")
    assert "two sensors" in run("expsh -e 'loadCollector sensors.so'")
    assert "sha256sum" in run("expsh pcsamp -- sh -c 'head -c 100M /dev/zero | sha256sum'")
    assert "expSetParam" in run("man expsh-commands")
    manual = run("man expsh")
    assert all(option in manual for option in re.findall(r"--[a-z-]+", run("expsh --help")))
    assert run(COMPLETE.format(prefix, "expsh --ke")) == "--keep-going\n"
    assert run(COMPLETE.format(prefix, "expsh -p 1 pcs")) == "pcsamp\n"
    assert list(prefix.glob("share/doc/expsh/docs/tutorial.md*"))


def test_make_install(home):
    subprocess.run(["make", "-sC", BUILD, "install", f"prefix={home}/prefix"], check=True)
    assert_works(home, home / "prefix")


@pytest.mark.release
@pytest.mark.parametrize("origin", ["tarball", "clone"])
def test_from_source(home, origin):
    """The tarball is built without BPF and without esbuild."""
    if origin == "tarball":
        subprocess.run(["make", "-sC", BUILD, f"-j{os.cpu_count()}", "distcheck"], check=True)
        shutil.copy(max(BUILD.glob("expsh-*.tar.gz")), home)
        get = "tar xf expsh-*.gz && cd expsh-*/ && ./configure --without-bpf ESBUILD=false"
    else:
        subprocess.run(
            ["git", "clone", "-q", "--bare", "--no-local", ROOT, home / "origin"], check=True
        )
        subprocess.run(["chown", "-R", str(USER_ID), home], check=True)
        get = f"git clone file://{home}/origin expsh-git && cd expsh-git && autoreconf -i && ./configure"
    as_user(
        home,
        f"{get} --prefix=$HOME/prefix && make -j$(nproc) && make install && cd && rm -rf expsh-*",
    )
    assert_works(home, home / "prefix")
    assert "user1" in as_user(home, "expsh -e 'list -v exptypes'")
    flags = as_user(home, "PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags expsh")
    assert flags.split() == [f"-I{home}/prefix/include"]


@pytest.mark.release
def test_the_debian_package(home, conda):
    shutil.copytree(conda("sysroot_linux-64=2.28"), home / "glibc", symlinks=True)
    shutil.copytree(conda("sysroot_linux-aarch64=2.28"), home / "glibc-arm64", symlinks=True)
    sysroots = (
        f"EXPSH_SYSROOT={home}/glibc/x86_64-conda-linux-gnu/sysroot "
        f"EXPSH_OTHER_SYSROOT={home}/glibc-arm64/aarch64-conda-linux-gnu/sysroot"
    )
    subprocess.run(["make", "-sC", BUILD, "dist"], check=True)
    shutil.copy(max(BUILD.glob("expsh-*.tar.gz")), home)
    as_user(home, f"tar xf expsh-*.gz && {sysroots} expsh-*/scripts/package")
    needed = as_user(home, "readelf -V expsh-*/hostd/worker/payload && rm -r expsh-*/")
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needed)) <= 28
    assert "libreadline" in as_user(home, "dpkg -x expsh_*.deb root && dpkg -f expsh_*.deb Depends")
    assert b"/lib/ld-linux-aarch64.so.1" in (home / "root/usr/bin/expsh").read_bytes()
    assert_works(home, home / "root/usr")


@pytest.mark.release
def test_the_oldest_sqlite(conda):
    """The shell is built against RHEL 8's SQLite, and runs the tests of storage and views on it."""
    sqlite = conda("sqlite=3.26")
    Path("lib").mkdir()
    for library in sqlite.glob("lib/libsqlite3.so*"):
        shutil.copy(library, "lib")
    flags = [f"SQLITE_CFLAGS=-isystem {sqlite}/include"]
    flags.append(f"SQLITE_LIBS=-L{Path.cwd()}/lib -Wl,-rpath,{Path.cwd()}/lib -lsqlite3")
    folder = Path("build").resolve()
    subprocess.run([ROOT / "scripts/build", folder, "--enable-werror", *flags], check=True)
    version = subprocess.check_output(
        [folder / "expsh", "-e", "expCreate", "-e", "sql 'SELECT sqlite_version()'"], text=True
    )
    assert "3.26." in version
    names = "storage live_file view exports releases metrics import openss kinds hostile".split()
    tests = [path for name in names for path in ROOT.glob(f"tests/test_{name}*.py")]
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--basetemp", "/tmp/expsh-test-sqlite", *tests],
        env={**os.environ, "EXPSH_BUILD": str(folder)},
        check=True,
    )


def test_configure_names_what_is_too_old():
    Path("sqlite3.pc").write_text("Name: SQLite\nDescription: old\nVersion: 3.7.17\n")
    result = subprocess.run(
        [ROOT / "configure"],
        env={**os.environ, "PKG_CONFIG_PATH": "."},
        capture_output=True,
        text=True,
    )
    assert result.returncode
    assert "sqlite3 3.7.17 is too old: expsh needs sqlite3 >= 3.26" in result.stderr


def test_configure_names_the_package():
    result = subprocess.run(
        [ROOT / "configure"],
        env={**os.environ, "PKG_CONFIG_LIBDIR": "."},
        capture_output=True,
        text=True,
    )
    assert result.returncode and "install libreadline-dev" in result.stderr
