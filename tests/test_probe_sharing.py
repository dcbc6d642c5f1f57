"""What probes share with each other and with other tools: semaphores and hardware breakpoints."""

import pytest
from harness import Lines, by, until

PLAIN = "setProbe 'shop:::sale { @ = count() }'"
STOPPING = "setProbe 'shop:::sale { @[ustack(1)] = count() }'"


def semaphore(program):
    return program.order("read")[0]


def hits(sh):
    return sh.total("probe", "value")


@pytest.mark.parametrize("probe", [PLAIN, STOPPING], ids=["plain", "stopping"])
def test_a_semaphore_is_shared_with_another_tool(sh, start, any_host, probe):
    program = start(any_host, "guarded")
    sh(f"expCreate -v running {program.target}")
    program.order("raise")
    sh(probe)
    assert semaphore(program) == 2
    program.order("lower")
    program.order("pass")
    assert hits(sh) == 1
    program.order("raise")
    sh("clearProbe 1")
    assert semaphore(program) == 1
    program.finish()


def test_a_semaphore_is_shared_by_two_experiments(sh, start, either_host, hooks):
    program = start(either_host, "guarded")
    for _ in range(2):
        sh(f"expCreate -v running {program.target}")
        sh(PLAIN)
    sh("clearProbe -x 1 1")
    program.order("pass")
    assert hits(sh) == 1
    sh("clearProbe 2")
    assert semaphore(program) == 0


def test_the_death_of_the_agent_takes_back_only_its_own_count(sh, start, any_host, hooks):
    program = start(any_host, "guarded")
    sh(f"expCreate -v running {program.target}")
    program.order("raise")
    for _ in range(2):
        sh(PLAIN)
    sh("clearProbe 1")
    assert semaphore(program) == 2
    any_host.kill(*any_host.pids("expsh-hostd"))
    until(lambda: not any_host.ours())
    assert semaphore(program) == 1
    program.finish()


def test_a_semaphore_is_raised_anew_after_an_exec(sh, start, host):
    program = start(host, "guarded")
    sh(f"expCreate -v running {program.target}")
    sh(STOPPING)
    program.send("exec")
    program.greet()
    assert program.order("pass")[0] == 1 and hits(sh) == 1
    sh("clearProbe 1")
    assert semaphore(program) == 0


@pytest.mark.once
def test_bpftrace_can_watch_the_same_marker(sh, start, started, hooks):
    """The kernel refuses two uprobes at one place unless both name the same semaphore."""
    program = start(None, "guarded")
    sh(f"expCreate -v running {program.target}")
    sh(PLAIN)
    path = program.proc.joinpath("exe").resolve()
    script = f"""usdt:{path}:shop:sale {{ printf("sale\\n"); exit() }}
        interval:ms:100 {{ printf("on\\n") }}"""
    mounted = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'
    bpftrace = ["bpftrace", "-q", "-B", "line", "-p", program.pid, "-e", script]
    peer = Lines(["unshare", "-m", "sh", "-c", mounted, "sh", *bpftrace])
    started.append(peer)
    assert peer.line() == "on"
    program.order("pass")
    assert "sale" in iter(peer.line, "")
    until(lambda: peer.process.poll() is not None)
    program.order("pass")
    assert hits(sh) == 2
    sh("clearProbe 1")
    assert semaphore(program) == 0


@pytest.mark.hooks("kernel")
def test_a_probe_without_a_hardware_breakpoint_says_so_at_once(sh, start, host):
    program = start(host, "keys")
    sh(f"expCreate -v running {program.target}")
    for _ in range(4):
        sh("setProbe 'target:entry { @ = count() }'")
        assert not sh.warnings
    sh("setProbe 'awkward:entry { @ = count() }'")
    assert "probe@5 will not count the calls of awkward" in sh.warnings
    assert "hardware breakpoints are all in use" in sh.warnings
    sh("clearProbe 4,5")
    sh("setProbe 'awkward:entry { @ = count() }'")
    assert not sh.warnings
    program.order("0 9")
    assert by(sh("expView probe"), "probe", "value") == {1: 9, 2: 9, 3: 9, 6: 9}


@pytest.mark.parametrize(
    "modifiers, words",
    [
        ("running", "probe@6 waits for libraries with a software breakpoint in the dynamic loader"),
        ("running,nopatch", "probe@6 cannot wait for libraries, and may miss the calls"),
    ],
    ids=["software", "refused"],
)
@pytest.mark.hooks("kernel")
def test_the_loader_without_a_hardware_breakpoint_is_reported(sh, start, host, modifiers, words):
    program = start(host, "keys")
    sh(f"expCreate -v {modifiers} {program.target}")
    sh("setProbe 'absent:entry { @ = count() }'")
    assert "hardware breakpoints are all in use" not in sh.warnings
    sh("clearProbe 1")
    for _ in range(4):
        sh("setProbe 'target:entry { @ = count() }'")
    sh("setProbe 'absent:entry { @ = count() }'")
    assert words in sh.warnings and "hardware breakpoints are all in use" in sh.warnings
    program.finish()


@pytest.mark.parametrize(
    "modifiers, words",
    [("running", "can add seconds to the start"), ("running,nostop", "will not be counted")],
)
def test_a_pending_probe_says_what_follows(sh, start, host, modifiers, words):
    program = start(host, "keys")
    sh(f"expCreate -v {modifiers} {program.target}")
    sh("setProbe 'absent:entry { @ = count() }'")
    assert words in sh.warnings
