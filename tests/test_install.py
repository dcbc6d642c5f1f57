"""An installed expsh works for a user without root, with its sources gone."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import EXPSH, ROOT, USER_ID

pytestmark = pytest.mark.once
BUILD = Path(EXPSH).parent
VERSION = re.search(r"AC_INIT\(\[expsh\], \[(.*)\]\)", (ROOT / "configure.ac").read_text())[1]
COMPLETE = """
. /usr/share/bash-completion/bash_completion
. {}/share/bash-completion/completions/expsh
COMP_LINE='{}'; COMP_POINT=${{#COMP_LINE}}; COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_expsh expsh; echo "${{COMPREPLY[@]}}"
"""


@contextmanager
def folder_of_user():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chown(folder, USER_ID, USER_ID)
        yield Path(folder)


@pytest.fixture
def home():
    with folder_of_user() as folder:
        yield folder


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
        shutil.copy(BUILD / f"expsh-{VERSION}.tar.gz", home)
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


def run_package_script(home, conda, argument=""):
    """From a tarball, as a user."""
    shutil.copytree(conda("sysroot_linux-64=2.28"), home / "glibc", symlinks=True)
    shutil.copytree(conda("sysroot_linux-aarch64=2.28"), home / "glibc-arm64", symlinks=True)
    sysroots = (
        f"EXPSH_SYSROOT={home}/glibc/x86_64-conda-linux-gnu/sysroot "
        f"EXPSH_OTHER_SYSROOT={home}/glibc-arm64/aarch64-conda-linux-gnu/sysroot"
    )
    subprocess.run(["make", "-sC", BUILD, "dist"], check=True)
    shutil.copy(BUILD / f"expsh-{VERSION}.tar.gz", home)
    as_user(home, f"tar xf expsh-*.gz && {sysroots} expsh-*/scripts/package {argument}")


def assert_runs_on_rhel_8(path):
    needed = subprocess.check_output(["readelf", "-V", path], text=True)
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", needed)) <= 28


def assert_is_whole_package(home, prefix):
    assert b"/lib/ld-linux-aarch64.so.1" in (prefix / "bin/expsh").read_bytes()
    assert_works(home, prefix)


@pytest.mark.release
def test_the_debian_package(home, conda):
    run_package_script(home, conda)
    assert_runs_on_rhel_8(home / f"expsh-{VERSION}/hostd/worker/payload")
    as_user(home, "rm -r expsh-*/")
    assert "libreadline" in as_user(home, "dpkg -x expsh_*.deb root && dpkg -f expsh_*.deb Depends")
    assert_is_whole_package(home, home / "root/usr")


@pytest.fixture(scope="module")
def archives(conda):
    """A folder with the two archives of `scripts/package archives`."""
    with folder_of_user() as folder:
        folder.chmod(0o755)
        run_package_script(folder, conda, "archives")
        yield folder


@pytest.mark.release
def test_the_rpm(home, archives):
    """rpm knows nothing of Debian's packages, so it cannot check what the build requires."""
    flags = "-O2 -g -flto=auto -Wall -D_FORTIFY_SOURCE=2 -Werror=format-security -fcf-protection"
    as_user(home, f"rpmbuild --nodeps -D 'optflags {flags}' -tb {archives}/expsh-{VERSION}.tar.gz")
    as_user(home, f"mv rpmbuild/RPMS/*/expsh-{VERSION}-1.*.rpm expsh.rpm && rm -r rpmbuild")
    assert "libreadline.so" in as_user(home, "rpm -qpR expsh.rpm")
    as_user(home, "mkdir root && rpm2archive - <expsh.rpm | tar -xzC root")
    assert_is_whole_package(home, home / "root/usr")


@pytest.mark.release
def test_the_conda_package(home, archives, conda):
    builder = conda("rattler-build") / "bin/rattler-build"
    recipe = archives / f"expsh-{VERSION}/packaging/recipe.yaml"
    environment = {**os.environ, "HOME": os.path.expanduser("~root"), "EXPSH_ARCHIVES": archives}
    build = [builder, "build", "-c", "conda-forge", "-r", recipe, "--output-dir", "channel"]
    subprocess.run(build, env=environment, check=True)
    channels = ["-c", Path("channel").resolve().as_uri(), "-c", "conda-forge"]
    install = ["micromamba", "create", "-qy", "--always-copy", "-p", home / "prefix", *channels]
    subprocess.run([*install, "expsh"], env=environment, check=True)
    shutil.rmtree("channel")
    assert_runs_on_rhel_8(home / "prefix/bin/expsh")
    assert_is_whole_package(home, home / "prefix")
    assert "user1" in as_user(home, "expsh -e 'list -v exptypes'")


def test_all_packages_have_the_version_of_the_shell():
    assert subprocess.check_output([EXPSH, "--version"], text=True) == f"expsh {VERSION}\n"
    assert (ROOT / "debian/changelog").read_text().startswith(f"expsh ({VERSION}) ")
    for name in "expsh.spec", "recipe.yaml":
        text = (ROOT / "packaging" / name).read_text()
        assert re.search(r"(?i)version: +(\S+)", text)[1] == VERSION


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
