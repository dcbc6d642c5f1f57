"""Busy hosts keep to a budget of rows a second: they sum over longer times, and lose nothing."""

import re
import time

import pytest
from harness import by, until
from simulated_hosts import SimulatedHosts

LAG = r"this lacks up to the last \d+s of (\d+) busy hosts?"
GRAIN = r"summed their data over up to \d+s at a time"


def cpu_time(program):
    return (
        sum(int(path.read_text().split()[0]) for path in program.proc.glob("task/*/schedstat"))
        / 1e9
    )


def await_lag(sh):
    """Gives the number of hosts that a view says are behind."""

    def find_warning():
        sh("wait 100ms")
        sh("expView pcsamp")
        return re.search(LAG, sh.warnings)

    return int(until(find_warning, "a view that lags")[1])


def select(sh, query):
    return sh(f'sql "{query}"')[0]


@pytest.fixture
def holding(monkeypatch, open_shell, start, host):
    """A shell whose one host has held rows for a second, its program, and that program's CPU time
    at the attach."""
    monkeypatch.setenv("EXPSH_ROW_BUDGET", "1")
    program = start(host, "split", 4)
    sh = open_shell()
    sh(f"expCreate {program.target} pcsamp sampling_rate=1000")
    before = cpu_time(program)
    sh("expGo &")
    assert await_lag(sh) == 1
    return sh, program, before


def test_a_busy_host_sums_coarsely_and_its_total_is_whole(holding):
    sh, program, before = holding
    sh("expPause")
    assert sh.total(column="seconds") == pytest.approx(cpu_time(program) - before, rel=0.02)
    assert not sh.warnings
    sh("expView pcsamp -I 0s:1h")
    assert re.search(GRAIN, sh.warnings)
    assert re.search(GRAIN, str(sh("expStatus")))
    assert select(sh, "SELECT count(DISTINCT slice) AS n FROM records_1")["n"] < 10


def test_held_rows_come_when_the_program_ends(holding):
    sh, program, before = holding
    sh("expSave -f ended.expdb")
    await_lag(sh)
    used = cpu_time(program) - before
    program.finish()
    sh.event("exited")
    program.host.kill(*program.host.pids("expsh-hostd"))
    sh.event("host_lost")
    assert sh.total(column="seconds") > 0.98 * used
    assert not sh.warnings


def test_the_gap_of_a_lost_host_begins_with_its_held_rows(holding):
    sh, program, _ = holding
    sh("expPause")
    program.host.kill(*program.host.pids("expsh-hostd"))
    sh.event("host_lost")
    sh("expView pcsamp")
    assert "the connection was lost" in sh.warnings
    assert not re.search(LAG, sh.warnings)
    covered = select(sh, "SELECT max(ended) / 1e9 AS time FROM coverage")["time"]
    times = by(sh("list -v events"), "kind", "time")
    assert max(times["lost"], covered) < times["pause"] - 0.9  # it had held rows for a second


@pytest.mark.once
def test_many_busy_hosts_share_the_budget(monkeypatch):
    budget, hosts, threads, lines = 20000, 200, 16, 10
    monkeypatch.setenv("EXPSH_ROW_BUDGET", str(budget))
    began = time.monotonic()
    with SimulatedHosts(hosts, threads, lines) as simulated:
        sh = simulated.sh
        assert await_lag(sh) > hosts / 2
        until(lambda: sh("wait 100ms") and re.search(LAG, str(sh("expStatus"))))
        until(lambda: sh("wait 100ms") and simulated.samples() > 300 * hosts * threads)
        sh("expPause")
        assert sh.total() == simulated.samples()
        assert not sh.warnings and not sh.seen("warning")
        # A host may also spend two seconds' savings, and the last view has fetched what it held.
        allowed = budget * (time.monotonic() - began + 2) + hosts * threads * lines
        assert select(sh, "SELECT count(*) AS n FROM records_1")["n"] < allowed
        assert sum(row["count"] for row in sh("expStack")) == hosts * threads


@pytest.mark.release
def test_quiet_hosts_leave_their_share_to_a_busy_one():
    """An equal share would have it hold each set of rows for six seconds."""
    with SimulatedHosts(100, threads=64, lines=100, collector="") as simulated:
        sh = simulated.sh
        sh("expAttach -h n1 pcsamp")
        latest = "SELECT count(DISTINCT slice) AS n FROM records_1 WHERE slice + 10 > (SELECT max(slice) FROM records_1)"
        until(lambda: sh("wait 200ms") and select(sh, latest)["n"] == 10, "slices of 100 ms")


def test_a_budget_that_is_no_number(expsh, monkeypatch):
    monkeypatch.setenv("EXPSH_ROW_BUDGET", "lots")
    assert "$EXPSH_ROW_BUDGET: 'lots' is not a number" in expsh("-e", "echo", status=2).stderr
