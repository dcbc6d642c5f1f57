"""Calls that io could lose or misname: each is counted under its name, or views say what is missing."""

import re
import subprocess

import pytest

from harness import PATIENCE, by, until


@pytest.fixture
def watch(sh, start, folder):
    def watch(host):
        program = start(host, "corners", folder)
        sh(f"expCreate -v running {program.target} io")
        return program

    return watch


@pytest.fixture
def root_host(cluster):
    return cluster.host(1, "root")


def calls_by_file(sh, call):
    rows = sh("expView io -v calls,files")
    return by([row for row in rows if row["call"] == call], "file", "calls")


def order_while_viewing(sh, program, order):
    """Each view makes the agent list the threads and empty the kernel's tables."""
    program.send(order)
    while not program.has_spoken(0):
        sh("expView io")
    assert not program.line().startswith("FAILED")


@pytest.mark.once
def test_a_burst_of_files_keeps_every_name(sh, watch, root_host, folder):
    watch(root_host).order("create 20000")
    opened = calls_by_file(sh, "openat")
    assert opened.get("[others]", 0) == 0 and not sh.warnings
    assert opened == {f"{folder}/file{i}": 1 for i in range(20000)}


def test_failed_opens_of_one_path_share_a_name(sh, watch, root_host):
    watch(root_host).order("absent 300000")
    assert calls_by_file(sh, "openat") == {"absent/even": 150000, "absent/odd": 150000}


@pytest.mark.once
@pytest.mark.release
def test_names_that_do_not_fit_in_the_kernel_are_owned_up_to(sh, watch, root_host):
    program = watch(root_host)
    agents = root_host.pids("expsh-hostd")
    root_host.kill(*agents, signal="STOP")
    try:
        program.order("create 66000")
    finally:
        root_host.kill(*agents, signal="CONT")

    def has_caught_up():
        sh("expView io -v calls")
        return "latest data is missing" not in sh.warnings

    until(has_caught_up, "the agent to send its backlog")
    unnamed = sum(row["calls"] for row in sh("expView io -v files") if row["file"] == "[others]")
    assert unnamed > 0
    assert re.findall(r"(\d+) calls are under \[others\]", sh.warnings) == [str(unnamed)]


@pytest.mark.matrix
def test_a_slow_close_keeps_its_name(sh, watch, io_host):
    order_while_viewing(sh, watch(io_host), "linger 2")
    assert calls_by_file(sh, "close") == {"tcp 127.0.0.1:7125": 1}


@pytest.mark.matrix
def test_short_threads_lose_no_call(sh, watch, io_host):
    program = watch(io_host)
    order_while_viewing(sh, program, "threads 4000")
    assert calls_by_file(sh, "pwrite64") == {"/dev/null": 4000}
    # With jumps, the program's int $0x80 is warned of.
    assert not re.sub(r"^[^;]*without libc's wrappers[^;]*; [^;]*them$", "", sh.warnings)
    program.finish()


def test_counting_goes_on_after_an_exec_by_another_thread(sh, watch, io_host):
    program = watch(io_host)
    program.send("exec")
    program.greet()
    program.order("absent 10")
    assert calls_by_file(sh, "openat")["absent/odd"] == 5


def test_a_socket_that_is_bound_by_sending_has_its_port(sh, watch, io_host):
    port, _ = watch(io_host).order("udp 5")
    assert calls_by_file(sh, "sendto") == {f"udp :{port}": 5}
    assert calls_by_file(sh, "close") == {"udp unbound": 1}


def test_enosys_is_a_result_like_any_other(sh, watch, io_host):
    watch(io_host).order("enosys 7")
    assert calls_by_file(sh, "fdatasync") == {"/dev/null": 7}
    assert by(sh("expView io -v errors"), "error", "calls")["ENOSYS"] == 7


@pytest.mark.parametrize("convention", ["i386", "x32"])
def test_32_bit_calls_are_a_stated_loss(sh, watch, io_host, convention):
    program = watch(io_host)
    program.order(f"{convention} 9")
    rows = sh("expView io -v calls,files")
    assert {row["call"] for row in rows} <= {
        "read",
        "write",
        "lseek",
    }  # of the order and its answer
    assert "/dev/null" not in {row["file"] for row in rows}
    is_unseen = (io_host.io_mechanism, convention) == ("jumps", "i386")
    assert ("without libc's wrappers" if is_unseen else "9 system calls were 32-bit") in sh.warnings
    program.finish()


# Calls getpid, which has the number of the 64-bit writev, nine times; then exit.
IMAGE = """
.globl _start
_start:
.rept 9
    mov $20, %eax
    int $0x80
.endr
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
"""


def test_calls_of_a_32_bit_image_are_a_stated_loss(sh, start, io_host, folder):
    build = ["cc", "-m32", "-static", "-nostdlib", "-xassembler", "-"]
    subprocess.run(
        [*build, "-o", f"{io_host.root}{folder}/image"], input=IMAGE.encode(), check=True
    )
    program = start(io_host, "corners", folder)
    # With one thread chosen the agent hears of no exec, and the image is gone before its next look.
    sh(f"expCreate -v running {program.target} -t 0 io")
    program.send("image")
    assert program.process.wait(PATIENCE) == 0
    assert "writev" not in by(sh("expView io"), "call", "calls")
    # The exec itself returns as a 32-bit call. A look that does fall in between refuses the image.
    assert re.search("10 system calls were 32-bit|runs a program for 32-bit x86", sh.warnings)
