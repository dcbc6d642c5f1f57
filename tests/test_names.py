"""Names on real systems: separate debug information, containers, and indirect functions."""

import re
import socket
import subprocess

import pytest
from harness import Lines, Program, until


def run(script, folder):
    return subprocess.check_output(script, shell=True, cwd=folder, text=True).strip()


@pytest.fixture
def stripped(cluster, tmp_path, host):
    """/tmp/app/nest on the host has no symbols, and nest.debug here has them."""
    run(
        f"objcopy --only-keep-debug {cluster.shared}/bin/nest nest.debug && strip {cluster.shared}/bin/nest -o nest",
        tmp_path,
    )
    host.run("mkdir -p /tmp/app/.debug /tmp/symbols")

    def put(name, place):
        path = host.root / place.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((tmp_path / name).read_bytes())
        path.chmod(0o755)

    put("nest", "/tmp/app/nest")
    yield put
    host.run("rm -r /tmp/app /tmp/symbols")


def hottest(sh, program, params=""):
    sh(f"expCreate -v running {program.target} usertime sampling_rate=1000 {params}")
    warnings = sh.warnings
    name = next(row for row in sh.collect(50, "usertime") if row["samples"])["function"]
    sh.warnings += warnings
    return name


@pytest.mark.parametrize(
    "way", ["debuglink", "dbg", "mini", "build-id", "file there", "folder here", "file here"]
)
def test_debug_information_is_found(sh, start, host, stripped, tmp_path, way):
    params = ""
    if way == "debuglink":
        run("cp nest.debug other.name && objcopy --add-gnu-debuglink=other.name nest", tmp_path)
        stripped("other.name", "/tmp/app/.debug/other.name")
    elif way == "dbg":
        stripped("nest.debug", "/tmp/app/nest.dbg")
    elif way == "mini":
        run(
            "strip -g nest.debug -o mini && xz mini && objcopy --add-section .gnu_debugdata=mini.xz nest",
            tmp_path,
        )
    elif way == "build-id":
        number = run("readelf -n nest | grep 'Build ID'", tmp_path).split()[-1]
        stripped("nest.debug", f"/tmp/symbols/.build-id/{number[:2]}/{number[2:]}.debug")
        params = "debug_path=/nowhere,/tmp/symbols"
    elif way == "file there":
        stripped("nest.debug", "/tmp/symbols/anything")
        params = "debug_path=/tmp/symbols/anything"
    else:
        params = f"debug_path={tmp_path}{'/nest.debug' if way == 'file here' else ''}"
    stripped("nest", "/tmp/app/nest")
    assert hottest(sh, start(host, "/tmp/app/nest"), params) == "leaf"
    assert way == "mini" or sh("expView -v statements -f leaf")[0]["file"].endswith("nest.c")


def test_it_can_be_added_later(sh, start, host, stripped, tmp_path):
    program = start(host, "/tmp/app/nest")
    assert re.fullmatch(r"nest\+0x[0-9a-f]+", hottest(sh, program))
    sh(f"expSetParam debug_path={tmp_path}")
    until(lambda: sh("wait 100ms") and sh("expView -f leaf"))
    assert any("plain" in row["stack"] for row in sh("expStack"))
    assert sh("setBreak narrow")[0]["kind"] == "hardware"


@pytest.mark.parametrize("is_here", [False, True])
def test_a_stale_file_is_refused(sh, start, host, stripped, cluster, tmp_path, is_here):
    run(f"objcopy --only-keep-debug {cluster.shared}/bin/nest-dwarf4 nest.debug", tmp_path)
    if not is_here:
        stripped("nest.debug", "/tmp/app/nest.debug")
    assert hottest(sh, start(host, "/tmp/app/nest"), f"debug_path={tmp_path}" * is_here).startswith(
        "nest+0x"
    )
    assert "nest.debug is not used: it is of another build" in sh.warnings + str(sh.events)


def test_debuginfod(open_shell, start, started, host, stripped, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    number = run("readelf -n nest | grep 'Build ID'", tmp_path).split()[-1]
    run(f"mkdir -p buildid/{number} && mv nest.debug buildid/{number}/debuginfo", tmp_path)
    started.append(
        Lines(
            ["/usr/bin/python3", "-um", "http.server", "-b", "127.0.0.1", port],
            stderr=subprocess.DEVNULL,
        )
    )
    started[-1].line()
    monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("no_proxy", "*")
    assert hottest(open_shell(), start(host, "/tmp/app/nest")) == "leaf"


def test_a_process_in_a_container(sh, started, cluster):
    host = cluster.host(1, "root")
    inside = "mount -t tmpfs none /mnt && cp /srv/bin/nest /mnt/boxed && exec /mnt/boxed"
    started.append(
        Program(
            ["unshare", "-mpf", "--kill-child", "--mount-proc", "sh", "-c", inside],
            host,
            greets=False,
        )
    )
    program = started[-1]
    assert program.line() == "ready 1"
    program.pid = host.pids("boxed")[0]
    program.target = f"-h {host.login} -n boxed"
    assert hottest(sh, program) == "leaf"
    assert sh("expView -v linkedobjects")[0]["path"] == "/mnt/boxed"
    assert any("main" in row["stack"] for row in sh("expStack"))


def test_an_indirect_function_and_inlined_copies(sh, start, host):
    sh(f"expCreate -v running {start(host, 'indirect').target}")
    sh("setBreak libc:memchr if arg2 == 12345")
    assert "memchr" in sh("wait")[0]["function"]
    sh("expAttach user2 function=twice")
    assert "inlined" in sh.warnings
