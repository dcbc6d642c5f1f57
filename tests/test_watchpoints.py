"""setBreak -v write."""

from harness import until


def change(sh):
    assert sh("wait")[0]["reason"] == "breakpoint"
    hit = sh.seen("breakpoint")[-1]
    return hit["thread"], hit["old"], hit["new"]


def resume(sh, program):
    sh("expGo &")
    assert program.line()[0].isdigit()


def test_a_change_stops_everything_and_shows_both_values(cluster, sh, start, any_host):
    program, other = start(any_host, "inside"), start(cluster.host(2), "inside")
    sh(f"expCreate -v running {program.target} {other.target}")
    assert sh("setBreak -v write watched")[0]["kind"] == "hardware"
    assert ("dies of SIGTRAP" in sh.warnings) != any_host.has_hardware_breakpoints
    program.send("w 7")
    assert change(sh) == (0, 0, 7)
    assert program.states() == other.states() == {"t"}
    assert sh.seen("breakpoint")[0]["function"].startswith("set_watched")
    resume(sh, program)
    program.order("w 7")  # which changes nothing
    program.order("s")
    program.send("t 5 150")
    assert change(sh) == (5, 7, 150)
    resume(sh, program)
    sh("clearBreak 1")
    program.order("w 1")
    assert program.is_free()
    program.finish()


def test_chosen_threads_conditions_bit_fields_and_reals(sh, start, user_host):
    program = start(user_host, "inside")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -t 2 -v write watched if watched > 200")
    sh("setBreak -v write bits.high")
    sh("setBreak -v write pair[1]")
    for order in ("w 300", "t 1 301", "t 2 102", "b 5 0", "p 0 9"):
        program.order(order)
    until(lambda: sh("expPrint watched")[0]["value"] == 102)
    assert not sh.seen("breakpoint")
    for order, expected in {
        "t 2 202": (2, 102, 202),
        "b 5 17": (0, 0, 17),
        "p 1 6": (0, 0, 1.5),
    }.items():
        program.send(order)
        assert change(sh) == expected
        resume(sh, program)
    program.finish()


def test_a_watched_local_ends_with_its_frame(sh, start, user_host):
    program = start(user_host, "inside")
    sh(f"expCreate -v running {program.target}")
    program.order("t 1 3")
    until(lambda: (sh.send("expPrint mine"), sh.reply())[1]["ok"], "the function to be entered")
    sh("expPause")
    sh("setBreak -t 1 -v write mine")
    sh("expGo &")
    program.send("t 1 1")
    assert change(sh) == (1, 10, 11)
    resume(sh, program)
    program.order("t 1 2")  # the thread returns, and another frame writes to that place
    assert sh.event("watchpoint_ended")["id"] == 1
    program.order("t 1 3")
    program.order("t 1 1")
    assert (sh("list -v breaks")[0]["kind"], len(sh.seen("breakpoint"))) == ("ended", 1)
    program.order("t 1 2")
    program.finish()


def test_what_cannot_be_watched_is_refused(sh, start, user_host):
    program = start(user_host, "inside")
    sh(f"expCreate {program.target}")
    for expression, error in {
        "the_grid": "bytes",
        "watched + 1": "without an address",
        "wached": "did you mean 'watched'",
        "dangling->n": "unreadable",
    }.items():
        assert error in sh.fails(f"setBreak -v write {expression}")
    for name in ("watched", "untouched", "hash", "pair[0]"):
        sh(f"setBreak -v write {name}")
    assert "hardware breakpoints" in sh.fails("setBreak -v write pair[1]")
    assert len(sh("list -v breaks")) == 4
    sh("expClose")
    program.order("w 3")
    program.finish()


def test_nopatch_refuses_the_risk_of_ptrace(cluster, sh, start):
    program = start(cluster.host(1, "noperf"), "inside")
    sh(f"expCreate -v nopatch {program.target}")
    assert "nopatch" in sh.fails("setBreak -v write watched")


def test_a_killed_tracer_leaves_no_watchpoint(sh, start, user_host):
    program = start(user_host, "inside")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v write watched")
    user_host.kill(*user_host.pids("expsh-tracer"))
    until(lambda: not user_host.pids("expsh-tracer", "expsh-guardian"), "the guardian's work")
    program.order("w 3")
    program.order("t 2 104")
    assert program.is_free()
    program.finish()
