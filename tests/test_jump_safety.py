"""Hooks inside the process leave it unharmed, and leave nothing behind."""

import hashlib
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import EXPSH, IS_ARM64, Lines, until
from test_jumps import JUMPS, counts, hook_states

EVERYTHING = "setProbe max_cost=100 'tricky_*:entry, tricky_*:return { @[probefunc] = count() }'"
SEVERAL = "setProbe max_cost=100 'tricky_several:entry { @[timestamp > 0] = count() }'"


def changed_bytes(program):
    """How many bytes of the process's code differ from its files."""
    changed = 0
    with open(program.proc / "mem", "rb", buffering=0) as memory:
        for line in (program.proc / "maps").read_text().splitlines():
            span, permissions, offset, _, inode, *path = line.split()
            if "x" not in permissions or inode == "0":
                continue
            begin, end = (int(word, 16) for word in span.split("-"))
            with open(f"{program.proc}/root{path[0]}", "rb") as file:
                file.seek(int(offset, 16))
                original = file.read(end - begin)
            memory.seek(begin)
            now = memory.read(len(original))
            changed += now != original and sum(a != b for a, b in zip(now, original))
    return changed


def test_registers_flags_red_zone_and_displaced_instructions(sh, start, user_host):
    program = start(user_host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe max_cost=100 'tricky_*:entry { @[probefunc] = count() }'")
    assert {row["mechanism"] for row in hook_states(sh)} == {JUMPS}
    sh("setProbe max_cost=100 'tricky_*:return { @[probefunc] = count() }'")
    program.order("300")
    names = "plain red_zone relative branch several data loop tail patched table calls".split()
    assert counts(sh, "probe@1") == {f"tricky_{name}": 300 for name in names}
    assert counts(sh, "probe@2") == counts(sh, "probe@1")
    # On x86-64, no jump fits at the returns amid data, nor at those after a table's jump.
    trapped = [row["places"] for row in hook_states(sh) if row["mechanism"] != JUMPS]
    assert trapped == ([] if IS_ARM64 else [2])
    assert changed_bytes(program)
    sh("clearProbe 1,2")
    assert not changed_bytes(program)
    program.order("300")
    program.finish()


def test_a_hook_that_computes_with_fractions_keeps_the_vector_registers(sh, start, host):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe max_cost=100 'tricky_plain:entry /timestamp * 0.5 > 1.5/ { @[probefunc] = count() }'"
    )
    program.order("300")
    assert counts(sh, "probe@1") == {"tricky_plain": 300}
    program.finish()


@pytest.mark.parametrize("rounds", [40, pytest.param(1000, marks=pytest.mark.release)])
@pytest.mark.once
def test_attaches_do_not_grow_the_process(open_shell, start, host, rounds):
    program = start(host, "tricky")
    program.order("loop")
    program.order("loop")
    sizes = []
    for _ in range(2):
        sh = open_shell()
        for _ in range(rounds // 2):
            sh(f"expCreate -v running {program.target} io")
            sh(EVERYTHING.replace("tricky_*", "tricky_[!d]*"))
            program.assert_runs()
            sh("expClose")
            status = (program.proc / "status").read_text()
            sizes.append(
                [line for line in status.splitlines() if line.startswith(("VmSize", "RssAnon"))]
            )
        sh.end()
    assert sizes[-1] == sizes[3] and not changed_bytes(program)
    program.finish()


def test_a_signal_frame_that_returns_into_the_replaced_bytes(sh, start, host):
    program = start(host, "tricky")
    program.order("catch")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'tricky_several:return { @[0] = count() }'")
    assert hook_states(sh)[0]["mechanism"] == JUMPS
    program.order("return")
    until(lambda: program.order()[0] == 1)
    program.finish()


def test_signal_handlers_that_hit_hooks(sh, start, host):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    calls = program.order("alarms")[0]
    counted = counts(sh)[1]
    assert f"{calls - counted} hits were not counted, as a signal handler" in sh.warnings
    assert calls - 2001 <= counted < calls
    program.finish()


def test_threads_are_cancelled_in_hooked_functions(sh, start, host):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target} io")
    sh("setProbe max_cost=100 'tricky_reader:return { @[retval] = count() }'")
    program.order("cancel")
    assert hook_states(sh)[0]["mechanism"] == hook_states(sh, 0)[0]["mechanism"] == JUMPS
    assert set(counts(sh)) == {1} and "entries had no return" in sh.warnings
    program.finish()


def test_children_run_through_their_parents_jumps(sh, start, user_host):
    program = start(user_host, "forks")
    sh(f"expCreate -v running {program.target} io")
    sh(
        "setProbe 'awkward:entry, libc:*fork:entry { @[arg0 == 1 && probefunc == \"awkward\"] = count() }'"
    )
    program.assert_runs(100)
    sh("setBreak target if arg0 == 1")
    program.assert_runs(100)
    sh("expDetach")
    program.assert_runs(10)
    program.finish()


def test_hooks_follow_an_exec(sh, start, user_host):
    program = start(user_host, "execs", 1, "/srv/bin/tricky")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe max_cost=100 'tricky_several:entry, before_exec:entry { @[probefunc] = count() }'")
    until(lambda: counts(sh))
    program.send("exec")
    program.greet()
    program.order("25")
    assert counts(sh)["tricky_several"] == 25 and not sh.warnings
    assert {row["mechanism"] for row in hook_states(sh)} == {JUMPS}
    program.finish()


def test_a_hooked_library_is_closed_and_opened_again(sh, start, user_host):
    program = start(user_host, "loader")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'library_work:return { @[retval > 0] = count() }'")
    for _ in range(5):
        before = counts(sh).get(1, 0)
        program.order("/srv/bin/library.so")
        until(lambda: counts(sh).get(1, 0) > before)
        assert hook_states(sh)[0]["mechanism"] == JUMPS
        program.order("close")
    assert list(counts(sh)) == [1]
    sh("expDetach")
    assert not changed_bytes(program)
    program.finish()


def test_gdb_and_a_core_dump_while_hooked(sh, start, host, folder):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    debugger = [
        "gdb",
        "-q",
        "-batch",
        "-p",
        program.pid,
        "-ex",
        "bt",
        "-ex",
        f"gcore {folder}/core",
    ]
    said = subprocess.check_output(host.command(*debugger), text=True, stderr=subprocess.STDOUT)
    assert "in main" in said
    assert int(host.run(f"stat -c %s {folder}/core")) < 20e6
    program.order("7")
    assert counts(sh) == {1: 7}
    program.finish()


def test_two_shells_share_a_jump(open_shell, start, host):
    program = start(host, "tricky")
    first, second = open_shell(), open_shell()
    for sh in (first, second):
        sh(f"expCreate -v running {program.target}")
        sh(SEVERAL)
        assert hook_states(sh)[0]["mechanism"] == JUMPS
        program.order("10")
    first("expDetach")
    program.order("10")
    assert (counts(first), counts(second)) == ({1: 20}, {1: 20})
    second("expDetach")
    assert not changed_bytes(program)
    program.finish()


def test_a_later_shell_clears_up_after_a_killed_agent(open_shell, start, host):
    program = start(host, "tricky")
    program.order("loop")
    sh = open_shell()
    sh(f"expCreate -v running {program.target} io")
    sh(SEVERAL)
    host.kill(*host.ours())
    until(lambda: not host.ours())
    program.assert_runs(1000)
    maps = (program.proc / "maps").read_text()
    assert changed_bytes(program)
    sh = open_shell()
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    until(lambda: counts(sh))
    assert hook_states(sh)[0]["mechanism"] == JUMPS
    sh("expDetach")
    assert not changed_bytes(program) and (program.proc / "maps").read_text() == maps
    program.finish()


@pytest.mark.parametrize(
    "order, function, reason",
    [
        ("patch", "tricky_patched", "its code differs from its file"),
        ("crowd", "tricky_patched", "near its code"),
        ("sandbox", "tricky_patched", "seccomp filter"),
        ("", "libc:munmap", "other libraries patch it"),
    ],
)
def test_what_rules_jumps_out(sh, start, either_host, order, function, reason):
    program = start(either_host, "tricky")
    program.order(order)
    sh(f"expCreate -v running {program.target}")
    sh(f"setProbe '{function}:entry {{ @[0] = count() }}'")
    program.order("1" if order else "map")
    (hook,) = hook_states(sh)
    assert counts(sh) == {0: 1} and hook["mechanism"] != JUMPS and reason in hook["reason"]
    program.finish()


@pytest.mark.parametrize("order", ["sandbox", "notsc"])
def test_a_process_restricts_itself_while_hooked(sh, start, host, order):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    program.order("5")
    program.order(order)
    program.order("5")
    assert counts(sh) == {1: 10} and "restricted" in hook_states(sh)[0]["reason"]
    program.finish()


def test_a_forbidden_time_stamp_counter_is_not_read(sh, start, host):
    program = start(host, "tricky")
    program.order("notsc")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    program.order("600")
    assert counts(sh) == {1: 600} and hook_states(sh)[0]["mechanism"] == JUMPS
    program.finish()


def test_the_heap_keeps_its_room(sh, start, host):
    program = start(host, "tricky-nopie")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    assert hook_states(sh)[0]["mechanism"] == JUMPS
    program.order("heap")
    program.finish()


@pytest.mark.parametrize("account, setting", [("root", "check"), ("user", "trust")])
def test_a_filter_like_dockers(cluster, sh, start, account, setting):
    """Root reads the filter. A user must vouch for it."""
    program = start(cluster.host(1, account), "refuse", "docker", "/srv/bin/tricky")
    sh(f"expCreate -v running {program.target}")
    sh(SEVERAL)
    assert ("seccomp=trust" in hook_states(sh)[0]["reason"]) == (setting == "trust")
    sh(f"expSetParam seccomp={setting}")
    program.order("5")
    assert counts(sh) == {1: 5} and hook_states(sh)[0]["mechanism"] == JUMPS
    program.finish()


def test_a_filter_that_the_agent_shares_is_tried(cluster, open_shell):
    sh = open_shell(prefix=[cluster.shared / "bin/refuse", "docker"])
    sh("expCreate -f 'sleep 0.01'")
    sh("setProbe 'libc:clock_nanosleep:entry { @[0] = count() }'")
    sh("setBreak libc:exit")
    sh("expGo")
    assert counts(sh) == {0: 1} and hook_states(sh)[0]["mechanism"] == JUMPS


def hook_every_function(sh, *files):
    """Hooks each entry, and returns how many functions have jumps."""
    places = ", ".join(f"{name}:*:entry" for name in files)
    sh(f"setProbe max_cost=100 '{places} {{ @[probefunc] = count() }}'")
    return sum(row["places"] for row in hook_states(sh) if row["mechanism"] == JUMPS)


@pytest.mark.once
@pytest.mark.release
def test_every_function_of_redis(sh, serve, host):
    pid = serve(host, "redis-server", "--port", 8080, "--save", "", port=8080)
    load = "redis-benchmark -p 8080 -q -n 5000 -t incr,lpush,zadd,hset,lrange_100"
    sh(f"expCreate -v running -h host1 -p {pid} io")
    assert hook_every_function(sh, "redis*", "libjemalloc*") > 2000
    host.run(load)
    assert host.run("redis-cli -p 8080 get counter:__rand_int__") == "5000\n"
    assert counts(sh)["incrCommand"] == 5000
    sh("expDetach")
    host.run(load)
    assert host.run("redis-cli -p 8080 get counter:__rand_int__") == "10000\n"


@pytest.mark.once
def test_every_function_of_xz_and_libc(sh, started, host, folder):
    words = [hashlib.md5(bytes([i])).hexdigest() for i in range(256)]
    text = " ".join(random.Random(1).choices(words, k=100000))
    started.append(xz := Lines(host.command("sh", "-c", f"exec xz -T2 -1 >{folder}/packed")))
    (pid,) = until(lambda: host.pids("xz"))
    sh(f"expCreate -v running -h host1 -p {pid}")
    assert hook_every_function(sh, "liblzma*", "libc") > 1000
    xz.process.communicate(text.encode())
    assert xz.process.returncode == 0 and host.run(f"xz -d <{folder}/packed") == text
    assert counts(sh)["lzma_code"] > 10


@pytest.mark.once
def test_every_function_of_cpp(sh, start, host):
    program = start(host, "leaves")
    sh(f"expCreate -v running {program.target}")
    assert hook_every_function(sh, "leaves", "libstdc++*", "libgcc_s*") > 3000
    for order in ["throw", "jump", "recurse", "switch", "return"] * 20:
        calls = program.order(order)[0]
    assert counts(sh)["visit"] == calls and counts(sh)["__cxa_throw"] == 20
    program.finish()


def test_the_runtime_uses_no_vector_register_or_string_instruction():
    """The entry code saves neither those registers nor the direction flag. Two functions in
    assembly read them, or put back what they use."""
    image = Path(EXPSH).parent / "hostd/runtime/unit.o"
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", image], text=True)
    assert "<runtime_enter>" in listing
    listing, exempt = re.subn(r"<runtime_(vector|real)[.\w]*>:\n(.+\n)+", "", listing)
    assert exempt == 2
    assert not re.findall(r"%[xyz]?mm\d|%st|\b(?:rep|movs|stos|lods|scas|cmps)[bwlq]?\s", listing)


def test_threads_stacks_fill_all_addresses_below_libc(sh, start, host):
    program = start(host, "tricky")
    program.order("stacks")
    sh(f"expCreate -v running {program.target} io")
    assert hook_states(sh)[0]["mechanism"] == JUMPS
    program.finish()
