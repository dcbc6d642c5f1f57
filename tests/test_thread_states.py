"""The scheduler's state in `list -v threads`."""

from harness import until


def states(sh, targets=""):
    return [(row["state"], row["scheduler"]) for row in sh(f"list -v threads {targets}")]


def test_sleeping_threads_are_told_from_running_ones(cluster, sh, start, user_host):
    busy, blocked = start(user_host, "split"), start(cluster.host(2), "deadlock")
    until(lambda: busy.states() == {"R", "S"} and blocked.states() == {"S"})
    sh(f"expCreate -v nostop {busy.target} {blocked.target}")
    assert states(sh) == [("running", "sleeping"), ("running", "running")] + 700 * [
        ("running", "sleeping")
    ]
    assert states(sh, f"{busy.target} -t 1") == [("running", "running")]
    assert busy.is_free()


def test_stopped_and_detached_threads(sh, start, host):
    program = start(host, "split")
    sh(f"expCreate {program.target}")
    assert states(sh) == 2 * [("paused", "stopped")]
    sh("expGo &")
    host.kill(program.pid, signal="STOP")
    until(lambda: program.states() == {"T"})
    assert states(sh) == 2 * [("running", "stopped")]
    sh("expDetach")
    assert states(sh) == 2 * [("detached", None)]
