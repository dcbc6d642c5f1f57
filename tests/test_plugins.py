"""Users' collectors: finding them, what they can act on, and what they cannot break."""

import pytest

from harness import by, until


def test_they_are_found_listed_and_explained(open_shell, plugin, tmp_path, monkeypatch):
    plugin("sensors", file="path/any name.so")
    plugin("witness", file=".local/lib/expsh/plugins/witness.so")
    (tmp_path / "path/junk.so").write_text("junk")
    monkeypatch.setenv("EXPSH_PLUGIN_PATH", f"/absent::{tmp_path}/path")
    sh = open_shell()
    names = {row["name"] for row in sh("list -v exptypes")}
    assert names >= {"pcsamp", "io", "sensors", "witness", "user1", "user2"}
    assert "junk.so: localhost: it cannot be loaded" in sh.warnings
    assert "cannot be loaded" in sh.fails("expCreate junk")
    assert "did you mean 'sensors'" in sh.fails("expCreate senors")
    assert by(sh("list -v params user2"), "name", "value") == {"function": "newAlgorithm"}
    sh.send("help sensors")
    assert "  view bySensor: each sensor" in sh.reply()["messages"]


def test_counters_gauges_and_instances_outlive_the_plugin(sh, expsh, plugin, start, host):
    path = plugin("sensors")
    assert sh(f"loadCollector {path}") == [{"name": "sensors"}]
    sh(f"expCreate -v running {start(host, 'crowd').target} {start(host, 'crowd').target} sensors")
    until(lambda: sh.total("sensors", "readings") >= 20)
    sh("expDisable")
    b, a = rows = sh("expView bySensor")
    assert (a["sensor"], a["level"], b["level"]) == ("a'; --\033", 7, 14)
    assert b["pulses"] == 2 * a["pulses"] and a["readings"] - 2 <= a["pulses"] / 10 < a["readings"]
    assert sh("expView sensors -v threads")[0]["name"] == "[host]"
    assert sh.total("sensors -v time", "pulses") == a["pulses"] + b["pulses"]
    sh("expSave -f s.expdb")
    path.unlink()
    assert "a'; --\\x1b" in expsh("-e", "expView bySensor", "s.expdb").stdout
    sh("expRestore s.expdb")
    assert sh("expView bySensor") == rows
    sh.end()
    assert "sensors is not collecting" in expsh("-e", "expEnable", "s.expdb").stderr


def test_user1_agrees_with_the_kernel(sh, start, host):
    program = start(host, "crowd", 3)
    program.order("busy")
    sh(f"expCreate {program.target} -t 0,3 user1")

    def on_cpu():
        tid = sh("list -v threads")[3]["tid"]
        return int((program.proc / f"task/{tid}/schedstat").read_text().split()[0]) / 1e9

    before = on_cpu()
    sh("expGo &")
    until(lambda: sh.total("user1", "running") > 0.3)
    sh("expPause")
    sh("expDetach user1")
    running = by(sh("expView user1View"), "thread", "running")
    assert set(running) == {0, 3} and running[3] == pytest.approx(on_cpu() - before, abs=1e-6)
    assert len(sh("expView user1Time")) > 1


@pytest.mark.matrix
def test_user2_times_calls(sh, start, any_host, hooks):
    program = start(any_host, "leaves")
    sh(f"expCreate -v running {program.target} user2 function=visit")
    assert ("SIGTRAP" in sh.warnings) == (any_host.account.endswith("noperf") and hooks != "auto")
    for _ in range(3):
        program.order("sleep")
    (row,) = sh("expView user2View")
    assert row["calls"] == 3 and 0.02 <= row["longest"] < row["seconds"]
    assert [row["argument"] for row in sh("expView user2 -v trace")] == [5, 5, 5]
    assert by(sh("expView user2 -v functions"), "function", "calls") == {"visit": 3}
    sh("expDetach user2")
    until(program.is_free)
    program.finish()


def test_functions_that_throw_jump_recurse_and_switch_stacks(sh, start, any_host, hooks):
    program = start(any_host, "leaves")
    sh(f"expCreate -v running {program.target} user2 function=visit")
    for order in ["throw", "jump", "recurse", "switch", "return"] * 3:
        calls = program.order(order)[0]
    sh("expDetach user2")
    assert sh.total("user2", "calls") == calls - 6 == 24
    assert "6 entries had no return" in sh.warnings
    program.finish()


def test_entries_take_the_cheapest_mechanism(sh, plugin, start, any_host, hooks):
    program = start(any_host, "counted", 2, 2000)
    sh(f"loadCollector {plugin('witness')}")
    sh(f"expCreate -v running {program.target} witness function=target")
    program.order("go")
    until(lambda: program.order()[0] > 4000 and sh.total("witness", "events") >= 4000)
    assert sh.total("witness", "events") == 4000 and not sh.warnings
    assert sh.total("witness", "arguments") == 2 * sum(range(2000))
    used = {use["mechanism"] for use in sh("expStatus")[0]["collectors"][0]["mechanisms"]}
    expected = {"root": "uprobes", "user": "hardware breakpoint events"}
    without_jumps = expected.get(any_host.account, "breakpoint stops")
    assert used == {"jumps in the process" if hooks == "auto" else without_jumps}
    program.finish()


@pytest.mark.parametrize(
    "on, expected", [("argument", {"return": 1}), ("result", {"visit": 1, "eturn": 1})]
)
def test_memory_is_copied_at_the_hit(sh, plugin, start, host, hooks, on, expected):
    program = start(host, "leaves")
    sh(f"loadCollector {plugin('witness')}")
    sh(f"expCreate -v running {program.target} witness on={on}")
    program.order("return")
    assert by(sh("expView witness -v what"), "what", "events") == expected


def test_system_calls_and_samples(sh, plugin, start, host):
    sh(f"loadCollector {plugin('witness')}")
    sh(f"expCreate -v running {start(host, 'crowd', 2, 5).target} witness on=syscalls")
    until(lambda: "clock_nanosleep" in by(sh("expView witness -v what"), "what"))
    sh(f"expCreate -v running {start(host, 'split').target} witness on=samples")
    until(lambda: {"heavy", "light"} <= set(by(sh("expView witness"), "function")))


def test_a_hook_waits_for_its_library(sh, start, host, hooks):
    program = start(host, "loader")
    sh(f"expCreate -v running {program.target} user2 function=library_work")
    assert "if a library brings it" in sh.warnings
    program.order("/srv/bin/library.so")
    until(lambda: sh.total("user2", "calls"))
    program.finish()


FAULTS = {
    "crash": "it crashed: Segmentation fault",
    "exit": "it exited, with status 3",
    "hang": "it hangs",
    "flood": "it floods",
    "leak": "it leaks",
    "scribble": "wrote to its line",
    "print": "prints, and its output is thrown away",
}


@pytest.fixture
def misbehave(host):
    yield lambda: host.run("touch /tmp/misbehave")
    host.run("rm -f /tmp/misbehave")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.matrix
def test_a_faulty_plugin_ends_only_itself(sh, plugin, start, cluster, misbehave, fault):
    programs = [start(cluster.host(number), "split", 1) for number in (1, 2)]
    sh(f"loadCollector {plugin('faulty')}")
    sh(
        f"expCreate -v running {programs[0].target} {programs[1].target} pcsamp faulty fault={fault}"
    )
    before = until(lambda: sh.total("faulty -h host1", "ticks"))
    misbehave()
    message = sh.event("warning")["message"]
    assert message.startswith("host1: ") and "faulty" in message and FAULTS[fault] in message
    assert sh.total("faulty -h host1 -v hosts", "ticks") >= before
    assert fault == "print" or FAULTS[fault] in sh.warnings
    for view, column in ("pcsamp -h host1", "samples"), ("faulty -h host2", "ticks"):
        so_far = sh.total(view, column)
        until(lambda: sh.total(view, column) > so_far)
    for program in programs:
        program.finish()


@pytest.mark.release
def test_one_plugins_flood_stops_no_other(sh, plugin, start, host, misbehave):
    program = start(host, "crowd", 1)
    sh(f"loadCollector {plugin('faulty')}")
    sh(f"loadCollector {plugin('sensors')}")
    sh(f"expCreate -v running {program.target} faulty fault=burst")
    sh("expAttach sensors")
    misbehave()
    assert "faulty has stopped collecting: it floods: too many" in sh.event("warning")["message"]
    so_far = sh.total("sensors", "readings")
    until(lambda: sh.total("sensors", "readings") > so_far + 10 or "stopped" in sh.warnings)
    assert "sensors has stopped" not in sh.warnings + str(sh.events)
    program.finish()


def test_a_plugin_that_cannot_start_changes_nothing(sh, plugin, start, host, misbehave):
    sh(f"loadCollector {plugin('faulty')}")
    sh(f"expCreate -v running {start(host, 'split').target} pcsamp")
    misbehave()
    assert sh.fails("expAttach faulty fault=start") == "host1: faulty: its start function failed"
    assert sh("list -v threads")[0]["collectors"] == ["pcsamp"]


@pytest.mark.parametrize(
    "flag, cause",
    [
        ("-DNEWER", "newer interface (99)"),
        ("-DUNRESOLVED", "undefined symbol: nowhere"),
        ("-DEXPSH_COLLECTOR_SYMBOL=other", "lacks the symbol expsh_collector"),
    ],
)
def test_a_plugin_that_cannot_be_loaded(sh, plugin, flag, cause):
    error = sh.fails(f"loadCollector {plugin('faulty', flag)}")
    assert "faulty.so: localhost: " in error and cause in error


def test_one_whose_fields_have_changed_needs_another_name(sh, plugin, start, host):
    sh(f"loadCollector {plugin('sensors')}")
    sh(f"expCreate -v running {start(host, 'crowd').target} sensors")
    sh(f"loadCollector {plugin('sensors', '-DLEVEL=EXPSH_MAX')}")
    assert "other fields" in sh.fails("expAttach sensors")
    sh("expAttach sensors@2")
    until(lambda: sh.total("sensors@2", "pulses"))


def test_the_one_shot_form(expsh, start):
    program = start(None, "split")
    assert "user1:" in expsh("user1", "-p", program.pid, "--for", "300ms").stdout
    assert "unknown collector" in expsh("user9", "-p", program.pid, status=2).stderr


@pytest.mark.parametrize("ending", ["view", "expDisable", "expDetach", "expDetach {}", "exit"])
@pytest.mark.parametrize("collector", ["io", "user2"])
@pytest.mark.hooks("ptrace")
@pytest.mark.matrix
def test_events_on_their_way_from_the_tracer_are_not_lost(
    open_shell, start, host, collector, ending
):
    """The agent is held up until more has piled up than it reads at once."""
    sh = open_shell("--heartbeat", "10m")  # a view does not wait for a host that is silent
    program = start(host, "sorts")
    extra = "function=target" if collector == "user2" else ""
    sh(f"expCreate -v running {program.target} {collector} {extra}")
    (agent,) = host.pids("expsh-hostd")
    host.kill(agent, signal="STOP")
    for order in ["values"] * 50 if collector == "user2" else [""] * 2000:
        program.order(order)
    view = f"expView {collector}"
    if ending == "exit":
        program.process.stdin.close()
        assert program.line() == "ok"
    else:
        sh.send(view if ending == "view" else ending.format(collector))
    host.kill(agent, signal="CONT")
    reply = sh.event("exited") if ending == "exit" else sh.reply()
    rows = reply["rows"] if ending == "view" else sh(view)
    calls = sum(row["calls"] for row in rows if row.get("call", "write") == "write")
    farewells = 1 if (collector, ending) == ("io", "exit") else 0
    assert calls == 2000 + farewells
