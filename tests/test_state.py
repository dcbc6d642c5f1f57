"""What expsh says of its state is so: a command that fails changes nothing, or says what."""

import os
import re
import select
import signal
import time
from pathlib import Path

import pytest
from harness import PATIENCE, Lines, Program, by, until


@pytest.fixture
def trace(started):
    """Has strace hold a process, until the returned child is closed."""

    def trace(host, pid):
        script = f"echo $$; exec strace -o /dev/null -p {pid}"
        started.append(Lines(host.command("sh", "-c", script, as_root=True)))
        tracer = int(started[-1].line())
        status = host.root / f"proc/{pid}/status"
        until(lambda: f"TracerPid:\t{tracer}\n" in status.read_text())
        return tracer

    return trace


def samples_after_more_work(sh, program):
    before = program.order()[1]
    until(lambda: program.order()[1] > before + 0.3, "the program to use CPU time")
    return sh.total()


def test_an_enable_that_fails_halfway_leaves_nothing_collecting(sh, start, host, trace):
    program = start(host, "split")
    sh(f"expCreate -v running {program.target} pcsamp io")
    sh.collect(5)
    sh("expDisable")
    until(program.is_free)
    tracer = trace(host, program.pid)
    before = sh.total()
    assert "already traced" in sh.fails("expEnable")
    assert "undone" not in sh.warnings
    failed_at = sh.total()
    assert samples_after_more_work(sh, program) == failed_at >= before
    host.kill(tracer, signal="TERM")
    until(program.is_free)
    sh("expEnable")
    sh.collect(failed_at + 5)


def test_a_failed_attach_leaves_no_collector_or_parameter(sh, start, host, trace):
    program = start(host, "split")
    sh(f"expCreate -v running {program.target}")
    tracer = trace(host, program.pid)
    assert "already traced" in sh.fails("expAttach pcsamp io sampling_rate=900 max_pause=1s")
    failed_at = sh.total()
    assert samples_after_more_work(sh, program) == failed_at
    sh("expAttach pcsamp")
    values = by(sh("list -v params"), "name", "value")
    assert (values["sampling_rate"], values["max_pause"]) == (100, 0)
    host.kill(tracer, signal="TERM")


def test_a_failed_set_param_keeps_nothing(sh, start, host):
    program = start(host, "split")
    sh(f"expCreate {program.target} pcsamp")
    before = sh("list -v params")
    assert "sampling_rate" in sh.fails(
        "expSetParam max_pause=1ms source_path=/a debug_path=/b sampling_rate=-1"
    )
    assert sh("list -v params") == before
    assert program.states() == {"t"} and not sh.seen("resumed")


def test_a_command_for_all_says_where_it_took_effect(sh, start, host):
    program = start(host, "split")
    sh(f"expCreate -v running {program.target} pcsamp")
    sh(f"expCreate -v running {program.target}")
    assert "unknown parameter" in sh.fails("expSetParam all sampling_rate=50")
    assert "taken effect in experiment 1" in sh.warnings


def test_enable_after_detach_collects_again(sh, start, host):
    program = start(host, "split")
    sh(f"expCreate -v running {program.target} pcsamp usertime metrics")
    sh("expDetach")
    sh("expDetach usertime")
    sh("expDetach")
    before, stacks = sh.total(), sh.total("usertime")
    sh("expEnable")
    assert not sh.warnings
    sh.collect(before + 20)
    assert sh.total("usertime") == stacks

    sh("expDetach pcsamp metrics")
    sh("expDetach")
    sh("expEnable")
    assert "no collector" in sh.warnings


def test_go_resumes_although_the_tracer_was_stopped(sh, start, host):
    program = start(host, "hammer", 2, 1000)
    sh(f"expCreate {program.target}")
    host.kill(*host.pids("expsh-tracer"), signal="STOP")
    sh("expGo &")
    assert program.is_free() and not sh.seen("host_lost")
    program.finish()


def test_go_fails_if_no_host_confirms_it(open_shell, start, host):
    program = start(host, "hammer", 2, 1000)
    sh = open_shell("--heartbeat", "2s")
    sh(f"expCreate {program.target}")
    (agent,) = host.pids("expsh-hostd")
    host.kill(agent, signal="STOP")
    assert "before it confirmed" in sh.fails("expGo &")
    host.kill(agent, signal="CONT")
    program.finish()


def test_ctrl_c_does_not_wait_for_a_stopped_agent(open_shell, start, host):
    program = start(host, "split")
    sh = open_shell("--heartbeat", "10m")
    sh(f"expCreate -v running {program.target}")
    (agent,) = host.pids("expsh-hostd")
    host.kill(agent, signal="STOP")
    requests = os.open(host.root / f"proc/{agent}/fd/0", os.O_RDONLY | os.O_NONBLOCK)
    sh.send("expAttach io")
    assert select.select([requests], [], [], PATIENCE)[0], "the request did not arrive"
    os.close(requests)
    sh.process.send_signal(signal.SIGINT)
    assert "interrupted" in sh.reply()["error"]
    assert "undoes it when it gets there" in sh.warnings
    host.kill(agent, signal="CONT")
    assert not any(row["collectors"] for row in sh("list -v threads"))
    until(program.is_free)


def test_a_gap_counts_from_when_the_host_fell_silent(open_shell, start, host):
    program = start(host, "split")
    sh = open_shell("--heartbeat", "3s")
    sh(f"expCreate -v running {program.target} pcsamp")
    sh.collect(5)
    (agent,) = host.pids("expsh-hostd")
    before_stop = time.monotonic()
    host.kill(agent, signal="STOP")
    after_stop = time.monotonic()
    sh.event("host_lost")
    host.kill(agent, signal="CONT")
    before_enable = time.monotonic()
    sh("expEnable")
    longest = time.monotonic() - before_stop
    sh("expView")
    seconds = int(re.search(r"of about (\d+) s", sh.warnings)[1])
    assert round(before_enable - after_stop) <= seconds <= longest + 1.5


@pytest.mark.parametrize("place", ["remote", "local"])
def test_a_lost_host_names_the_signal(sh, start, host, place):
    program = start(host if place == "remote" else None, "split")
    sh(f"expCreate -v running {program.target}")
    if place == "remote":
        host.kill(*host.pids("expsh-hostd"))
    else:
        tasks = f"/proc/{sh.process.pid}/task"
        for path in Path(tasks).glob("*/children"):
            for child in path.read_text().split():
                os.kill(int(child), signal.SIGKILL)
    assert re.search("killed by (SIGKILL|signal 9)", sh.event("host_lost")["message"])


def test_a_breakpoint_is_defined_before_it_is_encountered(expsh, start, host):
    program = start(host, "hammer", 2)
    rounds = "setBreak target\nwait\nclearBreak *\nexpGo &\n" * 10
    output = expsh(input=f"expCreate -v running {program.target}\n{rounds}").stdout
    for number in range(1, 11):
        assert output.index(f"#{number} defined") < output.index(f"#{number} encountered")


def test_messages_name_the_rank_and_do_not_repeat(expsh, started, cluster):
    host = cluster.host(1, "noperf")
    program = Program(["env", "PMI_RANK=5", "/srv/bin/hammer", 1, 1000], host)
    started.append(program)
    result = expsh(input=f"expCreate {program.target}\nsetBreak target\nexpGo\n")
    assert f"rank 5, pid {program.pid} thread" in result.stdout

    script = "sh -c 'for n in 1 2 3; do /srv/bin/narrow; done'"
    errors = expsh("-h", host.login, "io", "--", "sh", "-c", script).stderr
    warnings = [line for line in errors.splitlines() if line.startswith("warning")]
    assert len(warnings) == len(set(warnings)) > 0
