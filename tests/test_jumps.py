"""Hooks inside the process: what they count, and when they are used."""

import pytest
from harness import by, until

JUMPS = "jumps in the process"


def hook_states(sh, collector=-1):
    return sh("expStatus")[0]["collectors"][collector]["hooks"]


def counts(sh, view="probe"):
    return {row["key"][0]: row["value"] for row in sh(f"expView {view}")}


def test_counts_on_64_threads(sh, start, user_host):
    program = start(user_host, "counted", 64, 20000)
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe max_cost=100 'target:entry /arg0 % 2/ { @odd = count(); @sum = sum(arg0) } "
        "step?:entry { @steps = count() } step?:return { @back = count() }'"
    )
    assert {row["mechanism"] for row in hook_states(sh)} == {JUMPS} and not sh.warnings
    assert program.is_free()
    program.order("go")
    until(lambda: len(program.threads()) == 1)
    assert by(sh("expView probe"), "aggregation", "value") == {
        "@odd": 64 * 10000,
        "@sum": 64 * 10000**2,
        "@steps": 64 * 5,
        "@back": 64 * 5,
    }
    assert not sh.warnings
    (target,) = [row for row in hook_states(sh) if row["hook"] == "target"]
    assert target["measured"] and 0 < target["cost"] and target["reason"] == ""
    program.finish()


def test_a_call_counts_once_though_a_loop_begins_it(sh, start, any_host):
    program = start(any_host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'tricky_loop:entry { @[arg0] = count() }'")
    program.order("30")
    assert counts(sh) == {5: 30} and not sh.warnings
    sh("expSetParam hooks=kernel")
    assert "each turn counts as a call" in sh.warnings


@pytest.mark.parametrize(
    "setting, account, mechanism, kind",
    [
        ("auto", "user", JUMPS, "jump"),
        ("kernel", "root", "uprobes", "hardware"),
        ("hardware", "root", "hardware breakpoint events", "hardware"),
        ("ptrace", "user", "breakpoint stops", "hardware"),
        ("software", "user", "breakpoint stops", "software"),
    ],
)
def test_the_parameter_forces_each_mechanism(cluster, sh, start, setting, account, mechanism, kind):
    program = start(cluster.host(1, account), "tricky")
    sh(f"expCreate -v running {program.target} hooks={setting}")
    sh("setProbe 'tricky_several:entry { @[arg0 > 3] = count() }'")
    program.order("10")
    assert counts(sh) == {0: 3, 1: 7}
    (hook,) = hook_states(sh)
    assert hook["mechanism"] == mechanism and ("hooks" in hook["reason"]) == (setting != "auto")
    assert sh("setBreak tricky_table if arg0 == -1")[0]["kind"] == kind
    sh("expClone")
    assert by(sh("list -v params -x 2"), "name", "value")["hooks"] == setting
    assert "auto, jump, kernel" in sh.fails("expSetParam hooks=magic")
    program.finish()


@pytest.mark.parametrize("modifier", ["nopatch", "nostop"])
def test_nopatch_and_nostop_refuse_jumps(sh, start, host, modifier):
    program = start(host, "tricky")
    maps = (program.proc / "maps").read_text()
    sh(f"expCreate -v running -v {modifier} {program.target}")
    sh("setProbe 'tricky_several:entry { @[0] = count() }'")
    program.order("10")
    assert counts(sh) == {0: 10} and f"-v {modifier}" in hook_states(sh)[0]["reason"]
    assert (program.proc / "maps").read_text() == maps


def test_conditions_are_tested_in_the_process(sh, start, user_host):
    program = start(user_host, "counted", 2, 3_000_000)
    sh(f"expCreate -v running {program.target}")
    assert sh("setBreak target if arg0 == 2999999 && thread == 2")[0]["kind"] == "jump"
    assert not sh.warnings
    program.order("go")
    (hit,) = sh("wait")
    assert (hit["function"], hit["thread"]) == ("target", 2) and program.states() == {"t"}
    sh("clearBreak 1")
    plain = sh("setBreak step3")[0]["kind"]
    assert (
        plain == ("hardware" if user_host.has_hardware_breakpoints else "jump") and not sh.warnings
    )
    assert sh("expGo")[0]["function"] == "step3"
    sh("expDetach")
    program.finish()


def test_the_stack_of_a_thread_that_waits_at_a_jump(sh, start, host):
    program = start(host, "callers")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak note if hits == 2")
    program.send("go")
    sh("wait")
    (row,) = sh("expStack")
    names = row["stack"]
    assert names[0] == "_start" and names[-3:] == ["obey", "visit", "note"]
    assert not row["members"][0]["call"]


# An interrupt can take longer to arrive than a thread that does nothing but system calls stays in
# user mode. On such a machine it hardly ever finds that thread in a hook.
@pytest.mark.parametrize(
    "account, name, function",
    [("user", "reader", "libc:read"), ("user", "steady", "step"), ("noperf", "steady", "step")],
)
def test_samples_in_hooks_have_whole_stacks(cluster, sh, start, account, name, function):
    program = start(cluster.host(1, account), name)
    sh(f"expCreate -v running {program.target} usertime sampling_rate=1000")
    points = f"{function}:entry, {function}:return"
    sh(f"setProbe max_cost=100 '{points} {{ @[tid] = quantize(timestamp) }}'")
    rows = by(sh.collect(500, "usertime"), "function", "inclusive_samples")
    assert "[truncated]" not in rows
    assert rows["work"] == rows["start_thread"] >= 500


def test_the_stub_that_maps_the_hooks_gets_no_samples(cluster, sh, start):
    """The stub lies at the end of the program's code, and must not pass for a function of its own."""
    programs = [start(cluster.host(1, "root"), "counted") for _ in range(8)]
    for program in programs:
        program.await_sleep()
    targets = " ".join(program.target for program in programs)
    sh(f"expCreate -v running {targets} usertime sampling_rate=10000")
    sh("setProbe 'target:entry, libc:malloc:entry { @ = count() }'")
    assert {row["mechanism"] for row in hook_states(sh)} == {JUMPS}
    sh("expDetach")
    functions = by(sh("expView usertime"), "function")
    assert [name for name in functions if name.startswith(("counted+", "[expsh"))] == []


def test_a_call_under_a_jump_keeps_its_return_address(sh, start, host):
    program = start(host, "tricky")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'tricky_calls:entry { @[probefunc] = count() }'")
    assert hook_states(sh)[0]["mechanism"] == JUMPS
    program.order("100")
    assert counts(sh) == {"tricky_calls": 100}
    sh("expDetach")
    program.finish()


@pytest.mark.parametrize("setting", ["auto", "ptrace"])
def test_a_plugins_declared_program(sh, start, host, plugin, setting):
    program = start(host, "blocks")
    sh(f"loadCollector {plugin('declared')}")
    sh(f"expCreate -v running {program.target} declared hooks={setting}")
    assert (hook_states(sh)[0]["mechanism"] == JUMPS) == (setting == "auto")
    program.order("400")
    sizes = [(i, 995 + i % 100) for i in range(400) if i % 100 >= 5]
    rows = sh("expView declared -v what")
    assert {row["what"]: (row["calls"], row["bytes"]) for row in rows} == {
        "taken": (380, sum(size for _, size in sizes)),
        "given": (188, sum(size for i, size in sizes if i % 2 == 0)),
        "reported": (4, 4 * 1007),
    }
    program.finish()


@pytest.mark.once
def test_remembered_addresses_spoil_no_sums_without_jumps(sh, start, host, plugin):
    """So many addresses reach all parts of their table."""
    program = start(host, "blocks")
    sh(f"loadCollector {plugin('declared')}")
    sh(f"expCreate -v running {program.target} declared hooks=ptrace")
    program.order("20000")
    sizes = [(i, 995 + i % 100) for i in range(20000) if i % 100 >= 5]
    rows = sh("expView declared -v what")
    assert {row["what"]: (row["calls"], row["bytes"]) for row in rows} == {
        "taken": (19000, sum(size for _, size in sizes)),
        "given": (9400, sum(size for i, size in sizes if i % 2 == 0)),
        "reported": (200, 200 * 1007),
    }
    program.finish()


def test_sampling_by_weight_has_no_bias(sh, start, host, plugin):
    program = start(host, "blocks")
    sh(f"loadCollector {plugin('declared')}")
    sh(f"expCreate -v running {program.target} declared interval=10000")
    program.order("100000")
    taken = sum(995 + i % 100 for i in range(100000) if i % 100 >= 5)
    rows = sh("expView declared -v what")
    assert by(rows, "what", "bytes")["taken"] == pytest.approx(taken, rel=0.05)
    assert by(rows, "what", "calls")["taken"] == pytest.approx(taken / 10000, rel=0.05)


def io_rows(sh, keys):
    rows = sh(
        f"sql 'SELECT {keys}, sum(calls), sum(bytes) FROM io WHERE thread = 1 GROUP BY {keys}'"
    )
    return [tuple(row.values()) for row in rows]


def test_every_mechanism_gives_the_same_io_rows(cluster, sh, start, folder):
    host, found = cluster.host(1, "root"), {}
    for setting in ("auto", "jump", "ptrace"):
        program = start(host, "files", folder)
        sh(f"expCreate -v running {program.target} io hooks={setting}")
        for order in ("descriptors", "families", "1000"):
            program.order(order)
        found[hook_states(sh)[0]["mechanism"]] = io_rows(sh, "call, file, error, size")
        program.finish()
    assert list(found) == ["BPF", JUMPS, "ptrace stops at system calls"]
    assert found["BPF"] == found[JUMPS] == found["ptrace stops at system calls"] != []


@pytest.mark.parametrize("setting", ["auto", "ptrace"])
def test_metadata_and_offsets(sh, start, host, folder, setting):
    program = start(host, "files", folder)
    sh(f"expCreate -v running {program.target} io metadata=1 hooks={setting}")
    program.order("metadata")
    path = f"{folder}/scattered"
    assert io_rows(sh, "call, file, error, access") == [
        ("close", path, "", "", 1, 0),
        ("mkdir", "below", "", "", 1, 0),
        ("newfstatat", path, "", "", 1, 0),
        ("newfstatat", "absent", "ENOENT", "", 1, 0),
        ("openat", path, "", "", 1, 0),
        ("pread64", path, "", "random", 3, 30),
        ("rename", "scattered", "", "", 1, 0),
        ("rmdir", "below", "", "", 1, 0),
        ("unlink", "gathered", "", "", 1, 0),
        ("write", path, "", "sequential", 4, 4000),
    ]
    assert by(sh("expView io -v access -t 1"), "access", "bytes")["random"] == 30
    reads = [row for row in sh("expView io -v trace -t 1") if row["call"] == "pread64"]
    assert [row["offset"] for row in reads] == [3000, 100, 2000]
    sh("expSetParam metadata=0")
    program.order("metadata")
    assert by(sh("expView io -t 1 -v call"), "call", "calls")["unlink"] == 1


def test_raw_calls_are_counted_or_named(sh, start, host, folder):
    program = start(host, "files", folder)
    sh(f"expCreate -v running {program.target} io")
    program.order("raw")
    assert io_rows(sh, "call, file") == [("write", f"{folder}/early", 1, 21)]
    sh("expView io")
    assert not sh.warnings
    other = start(host, "inlined")
    sh(f"expCreate -v running {other.target} io")
    sh("expView io")
    assert "calls that inlined makes without libc's wrappers may be missing" in sh.warnings
