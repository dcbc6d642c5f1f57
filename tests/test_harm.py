"""The application is never harmed. Every program here checks its own results."""

import signal
import subprocess
import time

import pytest
from harness import PATIENCE, Lines, until


def cycle(sh, rounds):
    """Runs to the next hit, again and again."""
    for _ in range(rounds):
        assert sh("expGo")[0]["reason"] == "breakpoint"


def leave(sh, program):
    sh("expDetach")
    assert program.is_free()
    program.assert_runs()
    program.finish()


@pytest.mark.parametrize(
    "victim", ["shell", "expsh-hostd", "expsh-tracer", "everything", "sshd", "link"]
)
def test_death_while_paused_at_a_breakpoint(open_shell, start, any_host, victim):
    program = start(any_host, "hammer", 4, 1000, 1)
    sh = open_shell("--heartbeat", "2s" if victim == "link" else "20s")
    sh(f"expCreate {program.target} pcsamp")
    sh("setBreak target")
    cycle(sh, 2)
    assert program.states() == {"t"}
    try:
        if victim == "shell":
            sh.process.send_signal(signal.SIGKILL)
        elif victim == "link":
            any_host.cut()
        else:
            any_host.kill(
                *(
                    any_host.ours()
                    if victim == "everything"
                    else any_host.sessions()
                    if victim == "sshd"
                    else any_host.pids(victim)
                ),
                check=False,
            )
        until(program.is_free, "the program to be let go")
        if victim != "shell":
            assert sh.event("host_lost")["host"] == any_host.login
    finally:
        any_host.mend()
    program.assert_runs(20)
    program.finish()


@pytest.mark.parametrize("victim", ["shell", "expsh-hostd"])
def test_death_while_threads_hammer_a_breakpoint(sh, start, any_host, hooks, victim):
    program = start(any_host, "hammer", 8)
    sh(f"expCreate -v running {program.target}")
    sh("setBreak target if arg0 < 0")
    sh("setBreak awkward if arg0 < 0")
    program.assert_runs(20)
    if victim == "shell":
        sh.process.send_signal(signal.SIGKILL)
    else:
        any_host.kill(*any_host.pids(victim))
    until(program.is_free)
    program.assert_runs(1000)
    program.finish()


@pytest.mark.parametrize("blocks_signals", [0, 1])
@pytest.mark.hooks("kernel")
def test_hardware_breakpoints_survive_the_death_of_all(sh, start, host, blocks_signals):
    program = start(host, "hammer", 8, 0, blocks_signals)
    sh(f"expCreate -v running {program.target}")
    assert sh("setBreak target if arg0 < 0")[0]["kind"] == "hardware"
    program.assert_runs(100)
    host.kill(*host.ours(), check=False)
    until(lambda: not host.ours())
    program.assert_runs(1000)
    assert program.is_free()
    program.finish()


@pytest.mark.hooks("kernel")
def test_guardian_lifts_software_breakpoints(cluster, sh, start):
    host = cluster.host(1, "noperf")
    program = start(host, "counted", 2, 100)
    sh(f"expCreate -v running {program.target}")
    assert sh("setBreak target")[0]["kind"] == "software"
    assert "SIGTRAP" in sh.warnings
    host.kill(*host.pids("expsh-tracer", "expsh-hostd"))
    until(lambda: not host.ours())
    program.order("go")
    program.finish()


@pytest.mark.parametrize("agent_is_held_up", [False, True])
def test_a_silent_shell_loses_its_hold(open_shell, start, host, agent_is_held_up):
    program = start(host, "hammer", 2, 1000)
    sh = open_shell("--heartbeat", "2s")
    sh(f"expCreate {program.target}")
    (agent,) = host.pids("expsh-hostd")
    sh.process.send_signal(signal.SIGSTOP)
    if agent_is_held_up:
        host.kill(agent, signal="STOP")
    until(program.is_free)
    if agent_is_held_up:
        until(lambda: not host.pids("expsh-tracer"))
        host.kill(agent, signal="CONT")
    sh.process.send_signal(signal.SIGCONT)
    assert "heartbeat" in sh.event("host_lost")["message"]
    program.finish()


def test_an_agent_that_writes_to_a_gone_tracer_still_hears_why_it_went(open_shell, start, host):
    program = start(host, "hammer", 2, 1000)
    sh = open_shell("--heartbeat", "2s")
    sh(f"expCreate {program.target}")
    (agent,) = host.pids("expsh-hostd")
    # The agent's next write answers the shell's heartbeat. The one after it goes to the tracer.
    hold_up = ["strace", "-p", agent, "-e", "trace=write", "-e", "inject=write:signal=STOP:when=1"]
    command = host.command(*hold_up, as_root=True)
    strace = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    assert any("stopped by SIGSTOP" in line for line in strace.stderr)
    sh.process.send_signal(signal.SIGSTOP)
    # strace leaves now, as the sanitizer cannot look for leaks in an agent that is traced.
    host.kill(*host.pids("strace"), signal="TERM")
    strace.communicate(timeout=PATIENCE)
    until(lambda: not host.pids("expsh-tracer"))
    host.kill(agent, signal="CONT")
    sh.process.send_signal(signal.SIGCONT)
    assert "heartbeat" in sh.event("host_lost")["message"]
    program.finish()


@pytest.mark.matrix
def test_detach_while_64_threads_hammer(sh, start, any_host, hooks):
    program = start(any_host, "hammer", 64, 50)
    for function, condition in [
        ("target", ""),
        ("target", "if arg0 < 0"),
        ("awkward", "if arg0 < 0"),
    ]:
        sh(f"expCreate -v running {program.target}")
        sh(f"setBreak {function} {condition}")
        sh("expGo &")
        sh("wait 100ms")
        sh("expDetach")
        assert program.is_free()
    program.assert_runs(1000)
    program.finish()


def test_every_signal_arrives_once(sh, start, any_host, hooks):
    program = start(any_host, "signals")
    for _ in range(10):
        sh(f"expCreate {program.target} pcsamp sampling_rate=1000")
        sh("expGo &")
        sh("expPause")
        sh("setBreak target")
        sh("setBreak awkward if hits % 5 == 0")
        cycle(sh, 10)
        sh("expClose")
    program.assert_runs()
    program.finish()


def test_waits_see_no_eintr_and_still_time_out(sh, start, any_host):
    program = start(any_host, "waits")
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")

    def interrupt_and_count():
        sh("expPause")
        sh("expGo &")
        return program.order()[0]

    goal = interrupt_and_count() + 2
    until(lambda: interrupt_and_count() >= goal, "timeouts between pauses")
    sh("setBreak target if arg0 < 0")
    program.assert_runs(2)
    leave(sh, program)


def test_the_owners_stop_is_respected(sh, start, any_host):
    program = start(any_host, "hammer", 3, 1000)
    any_host.kill(program.pid, signal="STOP")
    until(lambda: program.states() == {"T"})
    sh(f"expCreate {program.target} pcsamp")
    sh("setBreak target if arg0 < 0")
    sh("expGo &")
    sh("expPause")
    sh("expDetach")
    until(lambda: program.states() == {"T"}, "it to be as its owner left it")

    sh(f"expCreate {program.target}")
    any_host.kill(program.pid, signal="CONT")
    assert program.states() == {"t"}
    sh("setBreak target if arg0 < 0")
    sh("expGo &")
    program.assert_runs()
    any_host.kill(program.pid, signal="STOP")
    until(lambda: program.states() == {"t"})
    sh("expPause")
    sh("expGo &")
    any_host.kill(program.pid, signal="CONT")
    program.assert_runs()
    sh("expPause")
    any_host.kill(program.pid, signal="STOP")
    sh("expDetach")
    until(lambda: program.states() == {"T"})
    any_host.kill(program.pid, signal="CONT")
    program.assert_runs()
    program.finish()


def test_no_short_lived_thread_is_missed(sh, start, any_host):
    program = start(any_host, "churn")
    for _ in range(15):
        sh(f"expCreate {program.target} pcsamp")
        assert program.states() == {"t"}
        sh("expClose")
    sh(f"expCreate {program.target}")
    # Each thread calls target once, so one that slipped through would leave a gap.
    sh("setBreak target")
    cycle(sh, 100)
    numbers = [event["thread"] for event in sh.seen("breakpoint")]
    assert numbers == list(range(numbers[0], numbers[0] + 100))
    leave(sh, program)


def test_main_thread_has_exited(sh, start, any_host):
    program = start(any_host, "headless")
    sh(f"expCreate -v running -h {any_host.login} -n headless pcsamp sampling_rate=500")
    assert sh.collect(50)[0]["function"] == "survive"
    sh("setBreak target")
    cycle(sh, 3)
    assert program.states() == {"t"}
    leave(sh, program)


def test_children_are_unharmed(sh, start, any_host, hooks):
    program = start(any_host, "forks")
    sh(f"expCreate -v running {program.target} pcsamp")
    sh("setBreak target if arg0 < 0")
    sh("setBreak awkward if hits % 3 == 0")
    for _ in range(25):
        cycle(sh, 1)
        sh("expGo &")
        sh("expPause")
        assert not sh.warnings
    assert {event["pid"] for event in sh.seen("breakpoint")} == {program.pid}
    leave(sh, program)


@pytest.mark.parametrize("born", ["unseen", "seen and let go"])
@pytest.mark.hooks("kernel")
def test_no_patch_reaches_a_vfork_child_that_is_not_traced(cluster, sh, start, born):
    host = cluster.host(1, "noperf")
    program = start(host, "lingers")
    sh(f"expCreate -v running {program.target}")
    if born != "unseen":
        sh("setBreak awkward")
    program.order("vfork")
    child = until(lambda: program.order()[0])
    if born != "unseen":
        sh("clearBreak all")
    assert "a child that shares its memory" in sh.fails("setBreak target")
    host.kill(child, signal="USR1")
    until(lambda: child not in host.pids("lingers"))
    assert sh("setBreak awkward")[0]["kind"] == "software"
    program.finish()


@pytest.mark.parametrize("thread", [0, 1])
def test_exec(sh, start, any_host, thread):
    program = start(any_host, "execs", thread, "/srv/bin/split-nopie")
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=500")
    sh("setBreak before_exec if hits < 0")
    sh("setBreak light if hits == 1000")
    sh.collect(20)
    program.send("exec")
    assert sh("wait")[0]["function"] == "light"
    objects = {row["function"]: row["object"] for row in sh("expView")}
    assert (objects["before_exec"], objects["heavy"]) == ("execs", "split-nopie")
    sh("expGo &")  # the hit may have come before the greeting
    program.greet()
    leave(sh, program)


def test_execs_while_threads_are_being_seized(sh, start, user_host):
    program = start(user_host, "reborn")
    sh(f"expCreate -v running {program.target} wallclock sampling_rate=1000")
    for _ in range(40):
        sh("expPause")
        assert "R" not in program.states()
        sh("expGo &")
        program.assert_runs()
    leave(sh, program)


@pytest.mark.release
def test_a_tracer_that_hangs_is_ended(open_shell, start, started, host):
    program = start(host, "hammer", 2, 1000)
    sh = open_shell("--heartbeat", "2s")
    sh(f"expCreate {program.target}")
    # A tracer that a signal has stopped is continued, so it takes a debugger to make it hang.
    (tracer,) = host.pids("expsh-tracer")
    started.append(Lines(host.command("gdb", "-q", "-p", tracer, as_root=True)))
    sh.event("host_lost")
    until(program.is_free)
    program.finish()


def test_a_stuck_thread_is_named(sh, start, host):
    program = start(host, "stuck")
    sh(f"expCreate -v running {program.target}")
    sh("expPause")
    assert "(stuck) has not stopped: it is in uninterruptible sleep" in sh.warnings
    assert program.states() == {"t", "D"}
    sh("expGo &")
    program.assert_runs()
    sh("expDetach")
    program.finish()


def test_a_reused_pid_is_another_process(sh, start, host):
    first = start(host, "split")
    sh(f"expCreate -v running {first.target} pcsamp")
    sh("expDetach")
    first.finish()
    time.sleep(0.02)  # start times count in hundredths
    host.run(
        f"echo {first.pid - 1} >/proc/sys/kernel/ns_last_pid; "
        "setpriv --reuid 4242 --regid 4242 --clear-groups sleep 600 >/dev/null &"
    )
    assert (first.proc / "stat").exists()
    assert "still runs" in sh.fails("expEnable")
    host.kill(first.pid)


def test_we_leave_ourselves_out(cluster, sh, start):
    root = cluster.host(1, "root")
    program = start(root, "split")
    names = {row["name"] for row in sh("list -v pids -h root@host1 -n '*'")}
    assert "split" in names and not any(name.startswith(("expsh", "sshd")) for name in names)
    for pid in root.ours() + root.sessions():
        assert "part of expsh" in sh.fails(f"expCreate -h root@host1 -p {pid}")
    assert "part of expsh" in sh.fails(f"expCreate -p {sh.process.pid}")
    program.finish()


def test_nostop_and_nopatch(cluster, sh, start, host):
    program = start(host, "hammer", 1, 1000)
    sh(f"expCreate -v nostop {program.target} pcsamp")
    for command in (
        "expPause",
        "setBreak target",
        f"expCreate {program.target}",
        "expAttach -f true",
    ):
        assert "nostop" in sh.fails(command)
    assert program.is_free()
    sh("expClose")
    without_perf = f"-h noperf@host1 -p {program.pid}"
    assert "nostop" in sh.fails(f"expCreate -v nostop {without_perf} pcsamp")
    sh(f"expCreate -v nopatch,running {without_perf}")
    assert "nopatch" in sh.fails("setBreak target")
    assert "nopatch" in sh.fails("setBreak -t 99 target")
    assert sh("list -v breaks") == [] and program.is_free()
    program.finish()


def test_max_pause(sh, start, host):
    program = start(host, "hammer", 1, 1000)
    sh(f"expCreate {program.target} max_pause=300ms")
    assert sh.event("resumed")["reason"] == "max_pause"
    program.assert_runs()
    sh("expSetParam max_pause=2s")
    sh("expPause")
    sh.process.send_signal(signal.SIGSTOP)
    until(program.is_free, "the host to end the pause by itself", patience=15)
    sh.process.send_signal(signal.SIGCONT)
    until(lambda: sh("expStatus")[0]["state"] == "running")
    assert not sh.seen("host_lost")


@pytest.mark.hooks("ptrace")
def test_an_exit_that_waits_for_the_agent_goes_on_when_that_dies(sh, start, host):
    program = start(host, "sorts")
    sh(f"expCreate -v running {program.target} io")
    (agent,) = host.pids("expsh-hostd")
    host.kill(agent, signal="STOP")
    program.process.stdin.close()
    assert program.line() == "ok"
    until(lambda: program.states() == {"t"})
    host.kill(agent)
    assert program.process.wait(PATIENCE) == 0
