"""setBreak -v signal, and the collector crash."""

import signal

import pytest
from harness import PATIENCE, statement, until

FAULTS = statement("crashes.c", "faults")


def death_of(program):
    """Gives the signal that has ended the program, as its shell reports it."""
    return program.process.wait(PATIENCE) - 128


def test_a_signal_stops_all_hosts_before_it_is_delivered(cluster, sh, start, any_host):
    program, other = start(any_host, "crashes"), start(cluster.host(2), "crashes")
    sh(f"expCreate -v running {program.target} {other.target}")
    sh("setBreak -v signal SIGBUS,segv")
    program.send("fault")
    assert sh("wait")[0]["reason"] == "breakpoint"
    hit = sh.event("breakpoint")
    assert (hit["signal"], hit["address"], hit["thread"]) == ("SIGSEGV", "0x18", 0)
    assert hit["function"].startswith("store")
    assert program.states() == other.states() == {"t"}
    assert sh(f"expPrint -h {any_host.login} -t 0 place")[0]["value"] == "0x18"
    sh("expGo &")
    assert death_of(program) == signal.SIGSEGV
    other.finish()


def test_a_handled_signal_is_delivered_once(sh, start, host):
    program = start(host, "crashes")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v signal SIGUSR1 if hits == 2")
    for count in (1, 2):
        host.kill(program.pid, signal="USR1")
        if count == 2:
            assert sh("wait")[0]["reason"] == "breakpoint"
            assert sh("expPrint progress")[0]["value"] == 1
            sh("expGo &")
        until(lambda count=count: program.order()[0] == count)
    program.finish()


def test_fatal_passes_handled_faults_and_shows_the_first_fault(sh, start, host):
    program = start(host, "crashes")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v signal fatal")
    assert program.order("harmless")[0] == 1000
    host.kill(program.pid, signal="WINCH")
    program.send("raise again")
    assert sh("wait")[0]["reason"] == "breakpoint"
    [hit] = sh.seen("breakpoint")
    assert (hit["signal"], hit["address"]) == ("SIGSEGV", "0x18")
    assert hit["function"].startswith("store") and program.line() == "handled"
    sh("expGo &")
    assert death_of(program) == signal.SIGSEGV


@pytest.mark.parametrize("victim", ["expsh-tracer", "expsh-hostd"])
def test_a_held_signal_is_not_lost_with_the_agent(sh, start, host, victim):
    program = start(host, "crashes")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v signal SIGUSR1")
    host.kill(program.pid, signal="USR1")
    assert sh("wait")[0]["reason"] == "breakpoint"
    host.kill(*host.pids(victim))
    until(lambda: program.order()[0] == 1, "the signal")
    until(program.is_free)
    program.finish()


def test_mistakes_about_signals(sh, start, host):
    sh(f"expCreate {start(host, 'crashes').target}")
    assert "no signal 'SIGFOO'" in sh.fails("setBreak -v signal SIGFOO")
    assert "SIGKILL" in sh.fails("setBreak -v signal KILL")
    assert "-v signal SIGSEGV" in sh.fails("setBreak SIGSEGV")
    assert "names" in sh.fails("setBreak -v signal SEGV if place == 0")


@pytest.mark.parametrize(
    "order, name, death, function, address",
    [
        ("fault", "SIGSEGV", signal.SIGSEGV, "store", "0x18"),
        ("raise again", "SIGSEGV", signal.SIGSEGV, "store", "0x18"),
        ("give up", "SIGSEGV", signal.SIGABRT, "store", "0x18"),
        ("abort", "SIGABRT", signal.SIGABRT, "obey", None),
        ("overflow", "SIGSEGV", signal.SIGSEGV, "overflow", ...),
        ("wild call", "SIGSEGV", signal.SIGSEGV, ..., "0x0"),
    ],
)
def test_a_crash_is_saved_once_and_goes_its_way(
    sh, start, host, order, name, death, function, address
):
    program = start(host, "crashes")
    sh(f"expCreate -v running {program.target} crash")
    assert program.order("harmless")[0] == 1000
    assert sh("expView crash") == []
    program.send(order)
    assert death_of(program) == death
    assert sh("wait")[0]["reason"] == "exited"
    [row] = sh("expView crash")
    assert (row["signal"], row["thread"]) == (name, 0)
    assert address in (..., row["address"])
    assert function in (..., row["function"].split(".")[0])
    assert "obey" in " ".join(row["stack"]) or order == "overflow"
    if function == "store":
        assert row["statement"] == FAULTS
        assert row["frames"][-1]["arguments"]["place"] == "0x18"
    assert sum(each["count"] for each in sh("expView crash -v arguments")) == 2


def test_the_core_file_is_written_and_the_crash_is_kept(sh, open_shell, start, any_host, folder):
    pattern = any_host.run("cat /proc/sys/kernel/core_pattern").strip()
    if pattern[0] in "|/":
        pytest.skip("this machine sends core files elsewhere")
    program = start(any_host, "crashes", folder)
    sh(f"expCreate -v running {program.target} crash pcsamp")
    program.order("core")
    program.send("fault")
    assert death_of(program) == signal.SIGSEGV
    assert any_host.run(f"ls {folder}").startswith(pattern.split("%")[0])
    sh("wait")
    rows = sh("expView crash")
    sh("expSave crashed.expdb")
    sh("expClose")

    other = open_shell()
    other("expRestore crashed.expdb")
    assert other("expView crash") == rows and rows[0]["statement"] == FAULTS
    other("expExport -o page.html")
    other("expExport -o crash.csv crash")


@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
@pytest.mark.matrix
def test_the_odd_rank_and_the_crashed_rank_of_a_job(sh, job, mpi):
    ranks = job(mpi, 4, f"/srv/bin/hangs.{mpi}", "crash")
    sh(f"expCreate -v running {ranks.target} crash")
    until(lambda: all("usleep" in row["stack"] for row in sh("expStack -t 0")), "the ranks' wait")
    assert [(row["value"], row["who"]) for row in sh("expPrint step")] == [
        (412, "ranks 0:2"),
        (409, "rank 3"),
    ]
    sh("setBreak -v signal SIGSEGV")
    ranks.touch("crash")
    assert sh("wait")[0]["reason"] == "breakpoint"
    assert sh.event("breakpoint")["rank"] == 2
    assert sum(row["count"] for row in sh("expStack -t 0")) == 4
    sh("clearBreak 1")
    assert sh("expGo")[0]["reason"] == "exited"
    [row] = sh("expView crash")
    assert (row["rank"], row["statement"]) == (2, statement("hangs.c", "crashes"))
