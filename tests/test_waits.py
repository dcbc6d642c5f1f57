"""A thread that waits in a system call notices nothing of expsh. The programs check that."""

import pytest
from harness import until


def pause_until_progress(sh, program, steps):
    """Pauses far more often than the program's waits time out."""

    def pause_and_count():
        sh("expPause")
        sh("expGo &")
        return program.order()[0]

    goal = pause_and_count() + steps
    until(lambda: pause_and_count() >= goal, "timeouts between pauses")


def test_a_filter_that_forbids_restart_syscall_is_not_tripped(sh, start, user_host):
    program = start(user_host, "sleepers", 300, 1)
    program.assert_runs()
    sh(f"expCreate -v running {program.target} wallclock")
    pause_until_progress(sh, program, 2)
    assert sh("expStack")
    sh("setBreak target")
    user_host.kill(program.pid, signal="WINCH")
    program.assert_runs()
    (warning,) = [each for each in sh.seen("warning") if "seccomp" in each["message"]]
    assert "end late" in warning["message"]
    sh("expDetach")
    assert program.is_free()
    program.finish()


def test_a_resumed_wait_keeps_its_name(sh, start, host):
    program = start(host, "sleepers", 600_000)
    until(lambda: program.states() == {"S"} and len(program.threads()) == 6)
    calls = ["read", "poll", "nanosleep", "clock_nanosleep", "futex", "clock_nanosleep"]

    def calls_by_thread():
        members = [member for row in sh("expStack") for member in row["members"]]
        return [member["call"] for member in sorted(members, key=lambda each: each["thread"])]

    sh(f"expCreate {program.target}")
    sh("expGo &")
    until(lambda: program.states() == {"S"})
    assert calls_by_thread() == calls
    sh("expPause")
    assert calls_by_thread() == calls
    sh("expGo &")
    until(lambda: program.states() == {"S"})
    sh("expAttach wallclock")
    assert {row["call"] for row in sh.collect(12, "vWaits")} == set(calls)


def test_a_socket_times_out_without_pidfd_getfd(cluster, open_shell, start):
    program = start(None, "waits", 0)
    sh = open_shell(prefix=[cluster.shared / "bin/refuse", "getfd"])
    sh(f"expCreate -v running {program.target} wallclock")
    pause_until_progress(sh, program, 2)
    sh("expDetach")
    assert program.is_free()
    program.finish()


@pytest.mark.parametrize(
    "commands",
    [
        ["setBreak awkward if arg0 < 0"],
        ["setBreak target", "expGo", "expGo", "expGo"],
        ["expPause", "expGo &"] * 5,
        ["expAttach -t reap io"],
        ["expAttach wallclock sampling_rate=1000"],
    ],
    ids=["condition", "hits", "pauses", "io", "samples"],
)
@pytest.mark.matrix
def test_an_ignored_sigchld_ends_no_wait(sh, start, user_host, commands):
    program = start(user_host, "reaper")
    for _ in range(10):
        sh(f"expCreate -v running {program.target}")
        for command in commands:
            sh(command)
        sh("expGo &")
        if "expGo" not in commands:
            program.assert_runs(20)
        sh("expClose")
        assert program.is_free()
    program.finish()
