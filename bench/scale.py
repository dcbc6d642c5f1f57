"""Many hosts: connecting beside pdsh, and how the shell's costs grow."""

import itertools
import os
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

from common import Figure, duration, medians, quietly, shell
from harness import EXPSH, Cluster, Program, Shell
from simulated_hosts import SimulatedHosts

HOSTS = 200
BUDGET = 100000  # the default of $EXPSH_ROW_BUDGET
GRAIN = "SELECT max(CAST(detail AS INTEGER)) AS seconds FROM events WHERE kind = 'grain'"


def connect() -> Iterator[Figure]:
    """All sshds and expsh share this machine's cores. The first time, the agent is copied too."""
    cluster = Cluster(Path("cluster").resolve(), HOSTS)
    programs = [Program(["/srv/bin/points"], cluster.host(n + 1)) for n in range(HOSTS)]
    os.environ["PDSH_SSH_ARGS"] = f"-F {cluster.config} %h"

    def ours() -> float:
        sh = Shell("--ssh-config", cluster.config)
        took = duration(lambda: sh(f"expCreate -v running -h host[1-{HOSTS}] -n points pcsamp"))
        assert len(sh("list -v pids")) == HOSTS
        sh.end()
        return took

    def theirs() -> float:
        return duration(lambda: quietly("pdsh", "-SR", "ssh", "-w", f"host[1-{HOSTS}]", "true"))

    try:
        first = ours()
        later, pdsh = medians(3, ours, theirs)
    finally:
        cluster.stop()
        del programs
    yield Figure(
        f"Connecting and attaching on {HOSTS} hosts", "s", later, "pdsh true", pdsh, goal=0.25
    )
    yield Figure("and the first time", "s", first, "pdsh true", pdsh, goal=0.6)
    size = (Path(EXPSH).parent / "hostd/payload").stat().st_size
    yield Figure("The agent's file", "MB", size / 1e6)


def memory(sh: Any, kind: str = "VmRSS") -> float:
    """In MB. VmHWM is the peak."""
    status = Path(f"/proc/{sh.process.pid}/status").read_text()
    return int(status.split(f"{kind}:")[1].split()[0]) / 1000


class ControlCosts(NamedTuple):
    waiting: float  # the elapsed time of a pause; the other times are CPU time
    pause: float
    round: float  # a pause, a stack and a go
    memory: float


def control_costs(hosts: int, threads: int) -> ControlCosts:
    def cpu_time(commands: list[str], times: int) -> float:
        before = shell_time(sh)
        for command in commands * times:
            sh(command)
        return (shell_time(sh) - before) / times

    def time_a_pause() -> float:
        took = duration(lambda: sh("expPause"))
        sh("expGo &")
        return took

    with SimulatedHosts(hosts, threads, collector="") as simulated:
        sh = simulated.sh
        at_rest = memory(sh)
        assert sum(row["count"] for row in sh("expStack")) == hosts * threads
        return ControlCosts(
            medians(21, time_a_pause)[0],
            cpu_time(["expPause", "expGo &"], 50),
            cpu_time(["expPause", "expStack", "expGo &"], 5 if threads > 1 else 30),
            at_rest,
        )


def median_costs(turns: Sequence[ControlCosts]) -> ControlCosts:
    return ControlCosts._make(statistics.median(column) for column in zip(*turns))


def fan_out() -> Iterator[Figure]:
    """The load generator simulates the hosts, and no collector runs. Times are the shell's CPU
    time, except in the first row. Each is the median of five turns. Linear growth is a ratio of
    10."""

    def compare(threads: int) -> list[ControlCosts]:
        turns = [[control_costs(hosts, threads) for hosts in (100, 1000)] for _ in range(5)]
        return [median_costs(costs) for costs in zip(*turns)]

    def figure(what: str, few: float, many: float) -> Figure:
        return Figure(what, "ms", many * 1000, "100 hosts", few * 1000, goal=12)

    few, many = compare(threads=1)
    yield figure("The wait for a pause, on 1,000 hosts", few.waiting, many.waiting)
    yield figure("A pause and a go", few.pause, many.pause)
    yield figure("A pause, a stack and a go, with 1 thread a host", few.round, many.round)
    few, many = compare(threads=64)
    yield figure("and with 64 threads a host", few.round, many.round)
    yield Figure("The shell's memory", "MB", many.memory, "100 hosts", few.memory, goal=10)


def count_rows(file: str) -> int:
    """Not through the shell, which would first fetch the rows that hosts hold."""
    with closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT count(*) FROM records_1").fetchone()[0]


def busy_hosts() -> Iterator[Figure]:
    """The load generator simulates 1,000 hosts with 64 threads each. Every thread is sampled at
    100 Hz, at 100 lines of code. `pcsamp20` is viewed every five seconds, in turn by function,
    statement, host and thread, over the middle half of the run, and as a timeline. The run lasts
    ten minutes, or `$EXPSH_BENCH_SECONDS`."""
    seconds = float(os.environ.get("EXPSH_BENCH_SECONDS", 600))
    whole_times: list[float] = []
    span_times: list[float] = []
    views = itertools.cycle(
        [(f"-v {by}", whole_times) for by in ("functions", "statements", "hosts", "threads")]
        + [("-I % 25:75", span_times), ("-v timeline", span_times)]
    )
    sizes = []
    with SimulatedHosts(1000, threads=64, lines=100) as simulated:
        sh = simulated.sh
        sh("expSave -f busy.expdb")
        began, cpu_before = time.monotonic(), shell_time(sh)
        while time.monotonic() < began + seconds:
            sh("wait 5s")
            arguments, times = next(views)
            times.append(duration(lambda: sh(f"expView pcsamp20 {arguments}")))
            sizes.append(memory(sh))
        sh("expPause")
        elapsed = time.monotonic() - began
        cpu_used = shell_time(sh) - cpu_before
        rows = count_rows("busy.expdb")
        fetching = duration(lambda: sh("expView pcsamp"))
        missing = abs(simulated.samples() - sh.total())
        grain = sh(f'sql "{GRAIN}"')[0]["seconds"]
        peak = memory(sh, "VmHWM")
        overloads = len(sh.seen("warning"))
    file_size = Path("busy.expdb").stat().st_size
    Path("busy.expdb").unlink()

    fifth = max(len(sizes) // 5, 1)
    early, late = statistics.mean(sizes[fifth : 2 * fifth]), statistics.mean(sizes[-fifth:])
    yield Figure("Length of the run", "s", elapsed)
    yield Figure("Samples missing from the total", "", missing, goal=0)
    yield Figure("Warnings that the writer is behind", "", overloads, goal=0)
    yield Figure("Rows written each second", "", rows / elapsed, "the budget", BUDGET, goal=1.1)
    yield Figure("The shell's memory in the last fifth", "MB", late, "the second", early, goal=1.1)
    for what, times in ("view of the whole run", whole_times), ("span or timeline", span_times):
        yield Figure(f"The median {what}", "s", statistics.median(times), goal=1)
        yield Figure("The slowest", "s", max(times), goal=1)
    yield Figure("The shell's CPU time, of one core", "%", 100 * cpu_used / elapsed)
    yield Figure("The grain that views report", "s", grain)
    yield Figure("The first view after `expPause`, which fetches all held rows", "s", fetching)
    yield Figure("The shell's peak memory, during that fetch", "MB", peak)
    yield Figure("The file", "MB", file_size / 1e6)


def shell_time(sh: Any) -> float:
    tasks = Path(f"/proc/{sh.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def intake() -> Iterator[Figure]:
    """At 10 Hz, each sample of 700 threads is a row of its own, which is the dearest case."""
    program = Program([Path(__file__).resolve().parent.parent / "build/programs/deadlock"])
    names = [f"wallclock@{i}" for i in range(4)]
    with shell(f"expCreate -v running {program.target} {' '.join(names)}", "wait 2s") as sh:

        def rate() -> float:
            def rows() -> int:
                return sum(
                    sh(f"sql 'SELECT count(*) AS n FROM records_{i + 1}'")[0]["n"] for i in range(4)
                )

            before, began = rows(), shell_time(sh)
            sh("wait 5s")
            used = shell_time(sh) - began
            return (rows() - before) / used

        yield Figure(
            "Samples that the shell takes in, for each second of its CPU",
            "",
            statistics.median(rate() for _ in range(3)),
        )
    program.close()


BENCHMARKS = [connect, fan_out, busy_hosts, intake]
