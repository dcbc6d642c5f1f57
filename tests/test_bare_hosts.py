"""The agent asks nothing of a host. Only plugins need glibc. Each host here is a root folder."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, USER_ID, Shell, by

pytestmark = pytest.mark.once  # with sanitizers, the agent needs this machine's libraries
ENTER = f"""
for folder in proc dev sys; do mount --rbind /$folder root/$folder; done
exec chroot --userspec={USER_ID}:{USER_ID} root $0
"""
LAUNCHER = ["--launcher", f"unshare -m sh -c '{ENTER}'"]
PROGRAM = "-f 'sh -c \"sleep 1000 | /nest-static\"'"


@pytest.fixture
def root(surroundings):
    """A root folder with only busybox and a program to profile."""
    for folder in ("bin", "proc", "dev", "sys", "tmp"):
        os.makedirs(f"root/{folder}")
    os.chmod("root/tmp", 0o1777)
    shutil.copy("/bin/busybox", "root/bin")
    shutil.copy(ROOT / "build/programs/nest-static", "root")
    subprocess.run("chroot root /bin/busybox --install -s /bin".split(), check=True)
    return Path("root")


def assert_profiles(sh, *more):
    sh(f"expCreate -h bare {PROGRAM} usertime io metrics {' '.join(more)}")
    sh("expGo &")
    assert "leaf" in by(sh.collect(20, "usertime"), "function")
    assert sh("expView metrics") and sh("expView io")


def assert_only_plugins_are_missing(sh, cause):
    assert_profiles(sh)
    error = sh.fails("expAttach sockets")
    assert f"plugins alone cannot run on this host: {cause}" in error
    row = {row["check"]: row for row in sh("doctor -h bare")}["plugins"]
    assert row["state"] == "no" and row["cause"] in error and row["remedy"] in error
    sh.collect(sh.total("usertime") + 5, "usertime")
    return error


def test_a_host_with_only_busybox(open_shell, root):
    assert_only_plugins_are_missing(open_shell(*LAUNCHER), "it has no glibc")


def test_users_are_named_by_passwd_or_else_by_getent(open_shell, root):
    def owner():
        sh = open_shell(*LAUNCHER)
        pid = sh("expCreate -h bare -f 'sleep 1000'") and sh("list -v pids")[0]["pid"]
        return sh(f"list -v pids -h bare -p {pid}")[0]["user"]

    assert owner() == str(USER_ID)
    (root / "bin/getent").write_text('#!/bin/sh\necho "from-ldap:*:$2:1::/:/bin/sh"\n')
    (root / "bin/getent").chmod(0o755)
    assert owner() == "from-ldap"
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text(f"from-file:*:{USER_ID}:1::/:/bin/sh\n")
    assert owner() == "from-file"


def test_the_worker_travels_only_with_a_plugin(sh, start, host):
    def has_worker():
        return "expsh-worker" in host.run(f"ls -l /proc/{host.pids('expsh-hostd')[0]}/fd")

    sh(f"expCreate -v running {start(host, 'split').target} pcsamp")
    assert not has_worker()
    sh("expAttach sockets")
    assert has_worker()


@pytest.mark.release
def test_a_host_with_glibc_2_28(open_shell, started, root, conda):
    sysroot = conda("sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu/sysroot"
    shutil.copytree(sysroot / "lib64", root / "lib64", symlinks=True)
    error = assert_only_plugins_are_missing(open_shell(*LAUNCHER), "its glibc is older")
    assert "--with-agent-sysroot" in error

    options = ["--enable-werror", f"--with-agent-sysroot={sysroot}"]
    subprocess.run([ROOT / "scripts/build", Path("build").resolve(), *options], check=True)
    started.append(sh := Shell(*LAUNCHER, program="build/expsh"))
    assert_profiles(sh, "sockets")
    assert sh("expView sockets")
