"""The io collector: by BPF, by jumps and by ptrace, with the same figures."""

import collections
import re
import subprocess
import time

import pytest

from harness import by, until


def attach(sh, program, host):
    sh(f"expCreate -v running {program.target} -t 1 io")
    mechanism = sh("expStatus")[0]["collectors"][0]["mechanisms"][0]["mechanism"]
    assert mechanism.startswith(host.io_mechanism)


@pytest.mark.parametrize("build", ["files", "files-static"])
def test_bytes_go_to_the_right_path(sh, start, io_host, folder, build):
    program = start(io_host, build, folder)
    attach(sh, program, io_host)
    program.order("descriptors")
    files = by(sh("expView io -v files"), "file", "bytes")
    names = {"early": 11, "first": 100, "second": 200, "third": 330}
    assert files == {**{f"{folder}/{k}": v for k, v in names.items()}, "absent": 0, "": 0}
    failures = [row for row in sh("expView io -v calls,errors") if row["error"]]
    assert by(failures, "call", "error") == {"openat": "ENOENT", "write": "EBADF"}
    assert [row["thread"] for row in sh("expView io -v threads")] == [1]
    program.finish()


def test_a_trace_has_the_calls_whose_sums_were_fetched_late(sh, start, host, folder):
    program = start(host, "files", folder)
    sh(f"expCreate -v running {program.target} -t 1 io")
    agent = host.pids("expsh-hostd")
    host.kill(*agent, signal="STOP")
    program.order("families")
    called = time.monotonic()
    until(lambda: time.monotonic() > called + 0.3, "three slices of time to pass")
    host.kill(*agent, signal="CONT")
    assert len(sh("expView io -v trace")) == sh.total("io", "calls") == 15


def test_families_of_calls_and_histograms(sh, start, io_host, folder):
    program = start(io_host, "files", folder)
    attach(sh, program, io_host)
    program.order("families")
    assert by(sh("expView vIO"), "call", "bytes") == {
        **dict(writev=30, pwrite64=4096, preadv=30, pread64=4126, sendfile=1000, write=5000),
        **dict(openat=0, close=0, lseek=0, fsync=0),
    }
    assert by(sh("expView ioSizes"), "size", "calls") == {16: 2, 512: 2, 4096: 3}
    latencies = sh("expView ioLatencies")
    assert sum(row["calls"] for row in latencies) == sh.total("io", "calls") == 15
    for row in latencies:
        assert row["latency"] <= row["seconds"] / row["calls"] <= 2 * row["latency"]
    trace = sh("expView io -v trace")
    assert [row["call"] for row in trace[:4]] == ["openat", "openat", "writev", "pwrite64"]
    assert len(trace) == 15 and trace == sorted(trace, key=lambda row: row["time"])
    assert (trace[3]["file"], trace[3]["bytes"], trace[3]["thread"]) == (f"{folder}/data", 4096, 1)
    assert sh("expView io3 -v trace") == trace[:3]


def test_pipes_and_sockets_have_their_peers(sh, start, io_host, folder):
    program = start(io_host, "files", folder)
    attach(sh, program, io_host)
    program.order("peers")
    rows = sh("expView io -v files,calls")
    moved = {(re.sub(r"\d{5,}", "N", r["file"]), r["call"]): r["bytes"] for r in rows if r["bytes"]}
    moved = {(re.sub(r"\[\d+", "[N", file), call): size for (file, call), size in moved.items()}
    assert moved == {
        ("pipe:[N]", "write"): 5,
        ("pipe:[N]", "read"): 5,
        ("tcp 127.0.0.1:7123", "sendto"): 70,
        ("tcp 127.0.0.1:N", "recvfrom"): 70,
        ("unix socket", "sendto"): 80,
        ("unix socket", "recvfrom"): 80,
    }


@pytest.mark.once
@pytest.mark.matrix
def test_totals_stay_exact_when_single_calls_are_dropped(sh, start, io_host, folder):
    program = start(io_host, "files", folder)
    attach(sh, program, io_host)
    calls = 40000 if io_host.io_mechanism == "ptrace" else 2000000
    program.order(str(calls))
    read = next(row for row in sh("expView io") if row["call"] == "read")
    assert (read["calls"], read["bytes"]) == (calls, 3 * calls) and not sh.warnings
    kept = len(sh("expView io -v trace"))
    dropped = re.search(r"(\d+) single events were dropped", sh.warnings)
    assert kept + int(dropped[1] if dropped else 0) == calls + 2
    assert dropped or io_host.io_mechanism == "ptrace"


def test_detaching_ends_the_count_and_the_tracing(sh, start, io_host, folder):
    program = start(io_host, "files", folder)
    attach(sh, program, io_host)
    traced = [tid for tid, (_, tracer) in program.threads().items() if tracer]
    assert len(traced) == (io_host.io_mechanism == "ptrace")
    program.order("100")
    sh("expDetach io")
    program.order("100")
    assert sh.total("io", "bytes") == 300 and program.is_free()
    sh("expAttach -t 1 io")
    program.order("100")
    sh("expSave -f io.expdb")
    sh("expRestore io.expdb")
    assert sh.total("io", "bytes") == 600


def test_nostop_allows_only_bpf(sh, start, io_host, folder):
    command = f"expCreate -v nostop {start(io_host, 'files', folder).target} io"
    assert sh(command) if io_host.account == "root" else "-v nostop" in sh.fails(command)


@pytest.mark.parametrize("name", ["waits", "signals", "churn", "forks"])
def test_no_harm(sh, start, io_host, name):
    program = start(io_host, name)
    sh(f"expCreate -v running {program.target}")
    for _ in range(5):
        sh("expAttach io")
        program.assert_runs()
        sh("expPause")
        sh("expGo &")
        sh("expDetach io")
    program.finish()


COMMANDS = [
    "dd if=/dev/zero of=out bs=3000 count=500 status=none",
    "tar cf out -C /usr/include linux",
    "sqlite3 out 'create table t(x); insert into t select randomblob(999) from generate_series(1,999)'",
]
MOVING = {"read", "write", "pread64", "pwrite64"}


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.split()[0])
@pytest.mark.matrix
def test_equal_to_strace(sh, io_host, folder, command):
    script = f"cd {folder} && exec /usr/bin/env -i LC_ALL=C HOME=/ {command}"
    io_host.run(f"cat >{folder}/run <<'EOF'\n{script}\nEOF")
    sh(f'expCreate -h {io_host.login} -f "/bin/sh {folder}/run" io')
    sh("expGo")
    ours = {row["call"]: (row["calls"], row["bytes"]) for row in sh("expView io")}

    io_host.run(f"rm {folder}/out")
    strace = ["env", "-i", "/usr/bin/strace", "-qq", "-s0", f"-o{folder}/log"]
    subprocess.run(io_host.command(*strace, "/bin/sh", f"{folder}/run"), check=True)
    traced = io_host.run(f"cat {folder}/log")
    calls, sizes = collections.Counter(), collections.Counter()
    for call, result in re.findall(r"^(\w+)\(.*\) += (-?\w+)", traced, re.M):
        calls[call] += 1
        sizes[call] += max(int(result), 0) if call in MOVING else 0
    expected = {
        *MOVING,
        "openat",
        "creat",
        "close",
        "lseek",
        "fsync",
        "fdatasync",
        "connect",
    } & set(calls)
    assert ours == {call: (calls[call], sizes[call]) for call in expected}
