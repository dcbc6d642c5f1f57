"""A process of another architecture is refused by name, however it comes, and is left unharmed."""

import pytest
from harness import Program, until

NAME = "32-bit x86"


def assert_unharmed(program):
    program.send("echo")
    assert program.line() == "echo"
    program.process.stdin.close()
    assert program.process.wait() == 0


def test_attaching_is_refused(sh, started, any_host):
    program = Program(["/srv/bin/narrow"], any_host, greets=False)
    started.append(program)
    assert program.line() == "narrow"
    (program.pid,) = any_host.pids("narrow")
    for target in (f"-p {program.pid}", "-n narrow"):
        for collector in ("", "pcsamp", "usertime", "wallclock", "io"):
            assert NAME in sh.fails(f"expCreate -h {any_host.login} {target} {collector}")
    assert_unharmed(program)


def test_launching_is_refused(sh, host):
    assert NAME in sh.fails(f"expCreate -h {host.login} -f /srv/bin/narrow pcsamp")
    until(lambda: not host.pids("narrow"))


@pytest.mark.parametrize("command", ["expAttach pcsamp", "expAttach io", "setBreak target if 0"])
def test_an_exec_lets_the_process_go(sh, start, either_host, command):
    program = start(either_host, "execs", 0, "/srv/bin/narrow")
    sh(f"expCreate -v running {program.target} usertime")
    sh(command)
    program.send("exec")
    assert program.line() == "narrow"
    assert sh("wait")[0]["reason"] == "lost"
    assert NAME in sh.seen("warning")[-1]["message"]
    until(program.is_free)
    sh("expView usertime")
    assert NAME in sh.warnings
    assert_unharmed(program)


def test_a_launched_programs_child_is_left_out(sh, host):
    sh(f"expCreate -h {host.login} -f \"sh -c '/srv/bin/narrow && exit 7'\" pcsamp")
    assert sh("expGo")[0]["status"] == 7
    assert any(NAME in warning["message"] for warning in sh.seen("warning"))
