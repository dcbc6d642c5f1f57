"""Probes beside bpftrace and ltrace, and trace points beside LTTng-UST."""

import os
import subprocess
import time
from contextlib import suppress
from typing import Any, Callable, Iterator

from calls import BPFTRACE, under
from common import PROGRAMS, WITHOUT_ROOT, Figure, medians, quietly, running, shell, step_time
from harness import ROOT, Program

HISTOGRAM = "step:entry /arg0 > 5/ { @ = quantize(arg0) }"
TIMING = "step:entry { self->t = timestamp } step:return { @ = quantize(timestamp - self->t) }"
THEIR_HISTOGRAM = "uprobe:PATH:step /arg0 > 5/ { @ = hist(arg0) }"
THEIR_TIMING = (
    "uprobe:PATH:step { @t[tid] = nsecs } uretprobe:PATH:step { @ = hist(nsecs - @t[tid]) }"
)


def under_probe(program: Any, text: str, hooks: str, prefix: list[Any]) -> Callable[[], float]:
    def measure() -> float:
        create = f"expCreate -v running {program.target} hooks={hooks}"
        with shell(create, f"setProbe max_cost=100 '{text}'", "wait 300ms", prefix=prefix):
            return step_time(program)

    return measure


def under_bpftrace(program: Any, text: str) -> Callable[[], float]:
    script = text.replace("PATH", str(PROGRAMS / "steady"))
    return lambda: under(program, *BPFTRACE, script, "-p", str(program.pid))


def under_ltrace() -> float:
    """On a program of its own, which ltrace sometimes kills."""
    for _ in range(10):
        with suppress(BrokenPipeError, AssertionError), running("steady") as program:
            return under(program, "ltrace", "-cfL", "-x", "step", "-p", str(program.pid))
    raise RuntimeError("ltrace failed ten times in a row")


def probe() -> Iterator[Figure]:
    """What a call takes beyond its own time. Root without capabilities stands for a user.
    bpftrace has root."""
    program = Program([*WITHOUT_ROOT, PROGRAMS / "steady"])
    bare, *costs = medians(
        3,
        lambda: step_time(program),
        under_probe(program, HISTOGRAM, "auto", WITHOUT_ROOT),
        under_bpftrace(program, THEIR_HISTOGRAM),
        under_probe(program, TIMING, "auto", WITHOUT_ROOT),
        under_bpftrace(program, THEIR_TIMING),
    )
    program.close()
    histogram, theirs, timing, their_timing = ((cost - bare) * 1e9 for cost in costs)
    what = "A probe with a predicate and a histogram"
    yield Figure(what, "ns", histogram, "bpftrace", theirs, goal=0.05)
    yield Figure("Entry and return, timed", "ns", timing, "bpftrace", their_timing, goal=0.05)


def probe_without_jumps() -> Iterator[Figure]:
    """As `probe`, where jumps cannot be used."""
    program = Program([*WITHOUT_ROOT, PROGRAMS / "steady"])
    bare, *costs = medians(
        3,
        lambda: step_time(program),
        under_probe(program, HISTOGRAM, "kernel", []),
        under_bpftrace(program, THEIR_HISTOGRAM),
        under_probe(program, HISTOGRAM, "kernel", WITHOUT_ROOT),
        under_probe(program, TIMING, "kernel", WITHOUT_ROOT),
        under_probe(program, HISTOGRAM, "software", WITHOUT_ROOT),
        under_ltrace,
    )
    program.close()
    root, bpftrace, user, returns, patched, ltrace = ((cost - bare) * 1e6 for cost in costs)
    yield Figure("A probe adds to a call, with root", "µs", root, "bpftrace", bpftrace)
    yield Figure("without root", "µs", user, "ltrace -c", ltrace, goal=0.2)
    yield Figure("without root, with its return", "µs", returns, "ltrace -c", ltrace)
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


BENCHMARKS = [probe, probe_without_jumps, trace_point]
