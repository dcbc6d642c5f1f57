"""expDebug, with a real gdb at a real terminal."""

import pytest
from harness import until


def debug(screen, targets):
    screen.run(f"expDebug {targets}", "(gdb)")


def ask_gdb(screen, command, answer):
    screen.type(command, "Enter")
    until(lambda: answer in screen.screen(), f"{answer} from gdb")
    screen.sees("(gdb)")


def leave_gdb(screen, prompt):
    screen.type("detach", "Enter")
    until(lambda: "detached" in screen.screen(), "gdb to detach")
    screen.type("quit", "Enter")
    screen.sees(prompt)


def test_a_paused_process_goes_to_gdb_and_back_without_running(
    cluster, terminal, start, either_host
):
    program, other = start(either_host, "inside"), start(cluster.host(2), "inside")
    screen = terminal()
    screen.run(f"expCreate {program.target} {other.target} pcsamp", "paused]>")
    screen.run("setBreak solve", "paused]>")
    screen.run("expDebug", "paused]>")
    assert "one process" in screen.screen()

    program.send("w 7")  # which the process obeys as soon as it runs
    debug(screen, program.target)
    ask_gdb(screen, "print the_grid.n", "= 12")
    ask_gdb(screen, "set var untouched = 6", "(gdb)")
    leave_gdb(screen, "paused]>")
    assert "is back in experiment 1" in screen.screen()
    assert not program.has_spoken() and other.states() == {"t"}
    screen.run(f"expPrint {program.target} watched, untouched", "paused]>")
    assert "watched = 0" in screen.screen() and "untouched = 6" in screen.screen()

    screen.run("expGo &", "running]>")
    assert program.line()
    program.send("c 1")
    until(lambda: "Breakpoint #1 encountered" in screen.screen(), "the breakpoint to hold again")
    screen.run("expDetach", "]>")
    assert program.line()
    program.finish()


def test_a_running_process_runs_on_after_gdb(terminal, start, user_host):
    program = start(user_host, "inside")
    screen = terminal()
    screen.run(f"expCreate -v running {program.target}", "running]>")
    debug(screen, "")
    screen.type("continue", "Enter")
    program.order("w 3")
    screen.type("", "C-c")
    screen.sees("(gdb)")
    ask_gdb(screen, "print watched", "= 3")
    screen.type("quit", "Enter")
    screen.sees("(y or n)")
    screen.type("y", "Enter")
    screen.sees("running]>")
    until(program.is_free, "the process to run")
    program.finish()


@pytest.mark.parametrize("victim", ["gdb", "expsh-hostd", "sshd"])
def test_the_process_runs_on_whoever_is_killed(terminal, start, host, victim):
    program = start(host, "inside")
    screen = terminal()
    screen.run(f"expCreate -v running {program.target}", "running]>")
    debug(screen, "")
    host.kill(*(host.sessions() if victim == "sshd" else host.pids(victim)))
    until(program.is_free, "the process to run")
    until(lambda: not host.pids("gdb"), "gdb to end")
    program.order()
    program.finish()


def test_gdb_sees_the_fault_that_a_signal_breakpoint_holds(terminal, start, host):
    program = start(host, "crashes")
    screen = terminal()
    screen.run(f"expCreate -v running {program.target}", "running]>")
    screen.run("setBreak -v signal fatal", "running]>")
    program.send("fault")
    until(lambda: "SIGSEGV" in screen.screen(), "the crash")
    debug(screen, "")
    ask_gdb(screen, "thread apply all bt 1", "crashes.c")
    leave_gdb(screen, "paused]>")
    assert program.states() == {"t"}


def test_a_script_is_refused(sh, start, host):
    sh(f"expCreate {start(host, 'inside').target}")
    assert "terminal" in sh.fails("expDebug")
