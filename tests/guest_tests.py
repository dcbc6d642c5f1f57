"""What works under which of the kernel's settings: the table in docs/hosts.md. These tests need
the real settings, so they run only in the guests of scripts/test-kernels."""

import os
from pathlib import Path

import pytest
from guest import CAN_REFUSE_PERF, HAS_BPF_IO
from harness import by, until
from test_other_launchers import write_stand_in

UNSAMPLED = "[kernel or unsampled]"
YAMA = "kernel.yama.ptrace_scope is"


def mechanisms(sh):
    return by(sh("sql 'SELECT * FROM all_coverage'"), "collector", "mechanism")


def has_perf(paranoid, account="user"):
    return account == "root" or paranoid <= 2 or not CAN_REFUSE_PERF


def assert_samples(sh, perf):
    sh("expAttach pcsamp")
    assert next(row for row in sh.collect(30) if row["samples"])["function"] in ("heavy", "light")
    assert mechanisms(sh)["pcsamp"].startswith("perf events" if perf else "ptrace interrupts")


def assert_counts_io(sh, program):
    sh("expAttach -t 0 io")
    for _ in range(3):
        program.order()

    def writes():
        return by(sh("expView io -v calls"), "call", "calls").get("write", 0)

    until(lambda: writes() >= 3, "the last write to return")
    assert writes() == 3


def assert_stops(sh, program, perf):
    assert sh("setBreak light")[0]["kind"] == ("hardware" if perf else "jump")
    assert sh("wait")[0]["function"] == "light"
    assert program.states() == {"t"}


def leave(sh, program):
    sh("expDetach")
    assert program.is_free()
    program.finish()


@pytest.mark.parametrize("account", ["user", "root"])
@pytest.mark.parametrize("paranoid", [2, 3, 4])
@pytest.mark.parametrize("scope", [0, 1, 2, 3])
def test_what_works_on_a_running_program(cluster, sh, start, scope, paranoid, account):
    host = cluster.host(1, account)
    perf = has_perf(paranoid, account)
    ptrace = scope == 0 or (account == "root" and scope < 3)
    bpf = account == "root" and HAS_BPF_IO
    program = start(host, "split")
    doctor = by(sh(f"doctor -h {host.login}"), "check", "state")
    said = [doctor[check] == "ok" for check in ("sampling", "pauses", "io")]
    assert said == [perf, ptrace, bpf or ptrace]

    sh(f"expCreate -v running {program.target}")
    if perf or ptrace:
        assert_samples(sh, perf)
    else:
        error = sh.fails("expAttach pcsamp")
        assert f"{YAMA} {scope}" in error and f"perf_event_paranoid is {paranoid}" in error
        assert ("PR_SET_PTRACER" in error) == ("expCreate -f" in error) == (scope == 1)
    if bpf or ptrace:
        assert_counts_io(sh, program)
    else:
        assert f"{YAMA} {scope}" in sh.fails("expAttach io")
    if ptrace:
        assert_stops(sh, program, perf)
    else:
        for command in ("expPause", "setBreak light", "expAttach wallclock"):
            assert f"{YAMA} {scope}" in sh.fails(command)
    leave(sh, program)

    launch = f"expCreate -h {host.login} -f /bin/true"
    if ptrace or scope == 1:
        sh(launch)
        assert sh("expGo")[0]["status"] == 0
    else:
        assert f"{YAMA} {scope}" in sh.fails(launch)


@pytest.mark.parametrize("scope, paranoid", [(1, 2), (1, 3)])
def test_pr_set_ptracer_is_a_remedy(sh, start, host, scope, paranoid):
    program = start(host, "consents", "/srv/bin/split")
    sh(f"expCreate -v running {program.target} wallclock")
    assert_samples(sh, has_perf(paranoid))
    until(lambda: "main" in by(sh("expView wallclock"), "function"), "the stack of a wait")
    assert_counts_io(sh, program)
    assert_stops(sh, program, has_perf(paranoid))
    leave(sh, program)


@pytest.mark.parametrize("scope, paranoid", [(1, 2), (1, 3)])
def test_a_launched_programs_orphans_work_in_full(sh, host, scope, paranoid):
    """Yama goes by descent, which a process loses when its parent ends."""
    of_the_host = host.pids("sleep")
    script = "(sleep 600 | /srv/bin/split &); exec sleep 600"
    sh(f"""expCreate -h host1 -f "sh -c '{script}'" """)
    sh("expGo &")
    (orphan,) = until(lambda: host.pids("split"))
    until(lambda: sh("wait 100ms") and sh.seen("exited"), "the orphan's parent to end")
    sh("expAttach usertime wallclock io")
    sh("setProbe 'heavy:entry { @ = count() }'")
    sh.collect(30, f"usertime -p {orphan}")
    assert "work" in by(sh(f"expView usertime -p {orphan}"), "function")
    until(lambda: "main" in by(sh(f"expView wallclock -p {orphan}"), "function"))
    assert sh("expView probe")[0]["value"] > 0
    assert "serve" in str(sh(f"expStack -p {orphan}"))
    sh(f"setBreak -p {orphan} light")
    assert sh("wait")[0]["pid"] == orphan
    # An emulated agent takes seconds to read symbols, and its rings may overflow meanwhile.
    assert [gap for gap in sh("expStatus")[0]["gaps"] if "full buffer" not in gap] == []
    assert sh.end() == 0
    until(lambda: host.pids("split", "sleep") == of_the_host, "the launched programs to be ended")


@pytest.mark.parametrize("scope, paranoid, account", [(0, 2, "user"), (0, 3, "noperf")])
def test_cpu_time_on_a_tickless_cpu(cluster, sh, start, scope, paranoid, account):
    """The program runs alone on CPU 1, whose tick is then stopped."""
    assert Path("/sys/devices/system/cpu/nohz_full").read_text() == "1\n"
    program = start(cluster.host(1, account), "split")
    (worker,) = set(os.listdir(program.proc / "task")) - {str(program.pid)}
    program.host.run(f"taskset -p 2 {worker}")
    first = program.order()[1]
    until(lambda: program.order()[1] > first + 2)
    sh(f"expCreate -v running {program.target} pcsamp")
    began = sh.total(column="seconds")
    for _ in range(12):
        sh("wait 300ms")
        seconds = by(sh("expView"), "function", "seconds")
        total = sum(seconds.values())
        assert total > began + 0.2, "the total has stood still"
        began = total
    assert abs(seconds.get(UNSAMPLED, 0)) < 0.25 * total
    sh("expDetach")
    times = by(sh("list -v events"), "kind", "time")
    assert sh.total(column="seconds") == pytest.approx(times["detach"] - times["attach"], rel=0.15)
    program.finish()


@pytest.mark.parametrize("scope, paranoid", [(1, 3)])
def test_a_launched_job_works_on_other_hosts(sh, cluster, scope, paranoid):
    """The ranks are no descendants of their hosts' agents."""
    write_stand_in(cluster, "aprun", "ALPS_APP_PE=$rank")
    sh("expCreate -f './aprun -n 3 sleep 600' wallclock")
    assert by(sh("list -v ranks"), "rank", "host") == {0: "host1", 1: "host2", 2: "host1"}
    sh("setBreak clock_nanosleep")
    assert sh("expGo")[0]["function"] == "clock_nanosleep"
    sh("clearBreak 1")
    sh("expGo &")
    until(lambda: len(sh("expView wallclock -v ranks")) == 3, "samples of every rank")
    sh("expClose -v kill")
