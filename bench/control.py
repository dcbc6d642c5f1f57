"""Pauses and breakpoints, beside gdb."""

import statistics
import subprocess
import time
from contextlib import closing
from typing import Iterator

from common import Figure, longest_gap, medians, running, shell, step_time
from harness import Cluster, Program, Shell, until


def gdb(pid: int, *commands: str) -> "subprocess.Popen[bytes]":
    words = [word for command in commands for word in ("-ex", command)]
    return subprocess.Popen(
        [
            "gdb",
            "-nx",
            "-q",
            "-batch",
            "-iex",
            "set debuginfod enabled off",
            "-p",
            str(pid),
            *words,
        ],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def stall() -> Iterator[Figure]:
    """The longest gap that a running thread sees between two looks at the clock."""
    with running("stall", 700) as program, shell(f"expCreate -v running {program.target}") as sh:
        ours, theirs = medians(
            9,
            lambda: longest_gap(program, lambda: (sh("expPause"), sh("expGo &"))),
            lambda: longest_gap(program, lambda: gdb(program.pid).wait()),
        )
    yield Figure(
        "The stall from pausing and resuming 700 threads",
        "ms",
        ours,
        "gdb's attach and detach",
        theirs,
        goal=0.25,
    )


def values() -> Iterator[Figure]:
    """The longest gap that a running thread sees between two looks at the clock, while a local
    variable is printed in all threads that have it. Both tools attach first."""

    def with_expsh() -> None:
        with shell(f"expCreate -v running {program.target}") as sh:
            assert sum(row["count"] for row in sh("expPrint naps")) > 690

    def with_gdb() -> None:
        gdb(program.pid, "tfaas print naps").wait()

    with running("stall", 700) as program:
        ours, theirs = medians(
            7, lambda: longest_gap(program, with_expsh), lambda: longest_gap(program, with_gdb)
        )
    yield Figure(
        "The stall from printing a local in 700 threads", "ms", ours, "gdb tfaas", theirs, goal=0.05
    )


def false_condition() -> Iterator[Figure]:
    """The time for a call of a function whose breakpoint has a condition that never holds."""

    def with_expsh(function: str, hooks: str) -> float:
        with running("hammer", 1) as program:
            with shell(
                f"expCreate -v running {program.target} hooks={hooks}",
                f"setBreak {function} if arg0 < 0",
            ):
                return step_time(program) * 1e6

    def with_gdb() -> float:
        with running("hammer", 1) as program, gdb(
            program.pid, "break *target if (long)$rdi < 0", "continue"
        ) as debugger:
            until(lambda: all(tracer for _, tracer in program.threads().values()))
            time.sleep(1)
            cost = step_time(program) * 1e6
            debugger.kill()
            return cost

    jump, hardware, emulated, stepped, theirs = medians(
        3,
        lambda: with_expsh("target", "auto"),
        lambda: with_expsh("target", "kernel"),
        lambda: with_expsh("target", "software"),
        lambda: with_expsh("awkward", "software"),
        with_gdb,
    )
    yield Figure("A false condition: jump", "µs", jump, "gdb", theirs, goal=0.001)
    yield Figure("A false condition: hardware breakpoint", "µs", hardware, "gdb", theirs, goal=0.5)
    yield Figure(
        "A false condition: software, instruction emulated", "µs", emulated, "gdb", theirs, goal=0.5
    )
    yield Figure(
        "A false condition: software, instruction stepped", "µs", stepped, "gdb", theirs, goal=0.5
    )


def bystanders() -> Iterator[Figure]:
    """One thread calls a function in a loop, while another has a breakpoint on it."""
    with running("hammer", 1) as program:

        def beside_a_breakpoint() -> float:
            with shell(f"expCreate -v running {program.target}", "setBreak -t 0 target"):
                return step_time(program, 0.5) * 1e9

        ours, theirs = medians(9, beside_a_breakpoint, lambda: step_time(program, 0.5) * 1e9)
    yield Figure(
        "A call by a thread outside a hardware breakpoint's set",
        "ns",
        ours,
        "no breakpoint",
        theirs,
    )


def spread() -> Iterator[Figure]:
    """Over SSH, until the shell has heard that all have stopped, which is a little after they
    have."""
    cluster = Cluster("cluster", 2)
    try:
        with closing(Program(["/srv/bin/crowd", 300], cluster.host(1))) as first:
            with closing(Program(["/srv/bin/crowd", 400], cluster.host(2))) as second:
                sh = Shell("--ssh-config", cluster.config)
                sh(f"expCreate {first.target} {second.target}")
                sh("setBreak -h host1 -t 1 chore if hits % 2 == 0")
                for _ in range(15):
                    sh("expGo")
                events = sh("list -v events")
                sh.end()
    finally:
        cluster.stop()
    delays = [
        after["time"] - hit["time"]
        for hit, after in zip(events, events[1:])
        if hit["kind"] == "breakpoint"
    ]
    yield Figure(
        "From a hit until 700 threads on two hosts have stopped",
        "ms",
        statistics.median(delays) * 1000,
    )


BENCHMARKS = [stall, values, false_condition, bystanders, spread]
