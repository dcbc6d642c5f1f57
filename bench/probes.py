"""Probes beside bpftrace and ltrace, and trace points beside LTTng-UST."""

import os
import subprocess
import time
from contextlib import suppress
from typing import Any, Callable, Iterator

from calls import BPFTRACE, under
from common import PROGRAMS, WITHOUT_PERF, Figure, medians, quietly, running, shell, step_time
from harness import ROOT, Program

WITHOUT_ROOT = ["setpriv", "--bounding-set", "-all", "--inh-caps", "-all"]


def under_probe(program: Any, text: str, prefix: list[Any]) -> Callable[[], float]:
    def measure() -> float:
        commands = f"expCreate -v running {program.target}", f"setProbe max_cost=100 '{text}'"
        with shell(*commands, "wait 300ms", prefix=prefix):
            return step_time(program)

    return measure


def under_ltrace() -> float:
    """On a program of its own, which ltrace sometimes kills."""
    for _ in range(10):
        with suppress(BrokenPipeError, AssertionError), running("hammer", 1) as program:
            return under(program, "ltrace", "-cfL", "-x", "target", "-p", str(program.pid))
    raise RuntimeError("ltrace failed ten times in a row")


def probe() -> Iterator[Figure]:
    """What a call takes beyond its own time. Root without capabilities stands for a user."""
    path = PROGRAMS / "hammer"
    ours = "target:entry { @ = quantize(arg0) }"
    timing = "target:return { @ = quantize(retval) }"
    program = Program([*WITHOUT_ROOT, path, 1])
    pid = str(program.pid)
    theirs = [*BPFTRACE, f"uprobe:{path}:target {{ @ = hist(arg0) }}", "-p", pid]
    bare, *costs = medians(
        5,
        lambda: step_time(program),
        under_probe(program, ours, []),
        lambda: under(program, *theirs),
        under_probe(program, ours, WITHOUT_ROOT),
        under_probe(program, timing, WITHOUT_ROOT),
        under_probe(program, ours, [*WITHOUT_ROOT, *WITHOUT_PERF]),
        under_ltrace,
    )
    program.close()
    root, bpftrace, user, returns, patched, ltrace = ((cost - bare) * 1e6 for cost in costs)
    yield Figure("A probe adds to a call, with root", "µs", root, "bpftrace", bpftrace, goal=1)
    yield Figure("without root", "µs", user, "ltrace -c", ltrace, goal=0.2)
    yield Figure("without root, at its return", "µs", returns, "ltrace -c", ltrace)
    yield Figure("without perf events", "µs", patched, "ltrace -c", ltrace)


def point_time(program: Any) -> float:
    """In bursts, between which either tracer can empty its buffer."""
    times = []
    for _ in range(10):
        program.send("")
        times.append(float(program.line()))
        time.sleep(0.2)
    return sum(times) / len(times)


def trace_point() -> Iterator[Figure]:
    """Bursts of 20,000 points, between which either tracer can empty its buffer."""
    source = ["cc", "-O2", f"-I{ROOT}/include", f"-I{ROOT}/bench", f"{ROOT}/bench/points.c"]
    quietly(*source, "-o", "ours")
    quietly(*source, "-o", "theirs", "-DLTTNG", "-llttng-ust", "-ldl")
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        time.sleep(1)
        with running(os.path.abspath("ours")) as ours, running(os.path.abspath("theirs")) as theirs:

            def traced() -> float:
                with shell(f"expCreate -v running {ours.target} trace") as sh:
                    cost = point_time(ours)
                    assert sh.total("trace", "events") == 200_000
                    return cost

            def under_lttng() -> float:
                for command in ("create -o lttng", "enable-event -u bench:*", "start"):
                    quietly("lttng", *command.split())
                cost = point_time(theirs)
                quietly("lttng", "destroy")
                return cost

            on, their_on, off, their_off = medians(
                5, traced, under_lttng, lambda: point_time(ours), lambda: point_time(theirs)
            )
        daemon.terminate()
    yield Figure("A trace point that is on", "ns", on, "LTTng-UST", their_on, goal=0.5)
    yield Figure("and one that is off, with its loop", "ns", off, "LTTng-UST", their_off)


BENCHMARKS = [probe, trace_point]
