"""expStack."""

import re
import time

import pytest
from harness import until


def threads_in(rows, function):
    return sorted(
        (each["host"], each["thread"])
        for row in rows
        if function in row["stack"]
        for each in row["members"]
    )


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.matrix
def test_a_deadlock_among_700_threads(sh, start, any_host, paused, tmp_path):
    program = start(any_host, "deadlock")
    until(lambda: program.states() == {"S"}, "every thread to be blocked")
    sh(f"expCreate {'' if paused else '-v running'} {program.target}")
    rows = sh("expStack > tree")
    assert [row["count"] for row in rows] == [697, 1, 1, 1]
    assert threads_in(rows, "withdraw") == [(any_host.login, 456)]
    assert rows[0]["members"][0]["call"] == "pause"
    tree = (tmp_path / "tree").read_text()
    assert len(tree.splitlines()) < 45
    assert re.search(r"697 +│ ├ await_work .*: 1:122,124:455,457:699\n", tree)
    assert re.search(r" 1 +│ ├ deposit .*: 123\n", tree) and "in futex]" in tree
    assert program.states() == {"t"} if paused else program.is_free()
    sh("expDetach")
    program.finish()


def test_hosts_are_merged_and_targets_choose(cluster, sh, start):
    for number in (1, 2):
        start(cluster.host(number), "deadlock")
    sh("expCreate -v running -h host1,host2 -n deadlock")
    assert sh("expStack")[0]["who"] == "host1,host2: 1:122,124:455,457:699"
    rows = sh("expStack -h host1 -t 123, -h host2 -t 120:124")
    assert threads_in(rows, "deposit") == [("host1", 123), ("host2", 123)]
    assert sum(row["count"] for row in rows) == 6
    assert "no thread matches" in sh.fails("expStack -t 900")
    sh("expDetach")
    assert "no process attached" in sh.fails("expStack")


@pytest.mark.parametrize(
    "command", ["nest", "nest signalled", "nest-static deep 30", "shapes", "relax"]
)
@pytest.mark.once
@pytest.mark.matrix
def test_it_agrees_with_eu_stack(sh, start, user_host, command):
    program = start(user_host, *command.split())

    def stop_where_it_can_unwind():
        """eu-stack fails in a static program's vdso."""
        user_host.kill(program.pid, signal="CONT")
        user_host.kill(program.pid, signal="STOP")
        until(lambda: program.states() == {"T"})
        return user_host.run(f'all=$(eu-stack -i -s -p {program.pid}) && echo "$all"', check=False)

    theirs = {}
    for line in until(stop_where_it_can_unwind).splitlines():
        if line.startswith("TID"):
            frames = theirs[int(line[4:-1])] = []
        elif line.startswith("#"):
            frames.insert(0, 0)
        elif place := re.match(r" +.*?:(\d+)(:\d+)?$", line):
            frames[0] = int(place[1])
    sh(f"expCreate {program.target}")
    tids = {row["thread"]: row["tid"] for row in sh("list -v threads")}
    ours = {
        tids[each["thread"]]: [frame["line"] for frame in row["frames"]]
        for row in sh("expStack -v statements")
        for each in row["members"]
    }
    assert ours == theirs


def test_running_threads_run_on(sh, start, any_host):
    program = start(any_host, "nest")
    sh(f"expCreate -v running {program.target}")
    for _ in range(20):
        assert threads_in(sh("expStack"), "work") == [(any_host.login, 1)]
    until(program.is_free)
    program.finish()


@pytest.mark.matrix
def test_threads_that_end_meanwhile_are_not_waited_for(sh, start, user_host):
    """A thread that had no answer from the tracer cost the agent's whole timeout of 3 s."""
    program = start(user_host, "churn")
    sh(f"expCreate -v running {program.target} pcsamp usertime")
    for _ in range(200):
        began = time.monotonic()
        assert threads_in(sh("expStack"), "main") == [(user_host.login, 0)]
        assert time.monotonic() - began < 3
    program.finish()


def test_nostop_interrupts_nobody(sh, start, host):
    sh(f"expCreate -v nostop {start(host, 'nest').target}")
    rows = sh("expStack")
    assert threads_in(rows, "main") == [("host1", 0)]
    assert threads_in(rows, "[truncated]") == [("host1", 1)]


def test_kernel_frames(sh, start, either_host):
    sh(f"expCreate -v running {start(either_host, 'deadlock').target}")
    stack = sh("expStack -t 123 -v kernel")[0]["stack"]
    assert ("do_syscall_64" in stack) == (either_host.account == "root")
    assert ("only root" in sh.warnings) == (either_host.account != "root")
