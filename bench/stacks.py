"""expStack beside gdb and eu-stack, and usertime beside perf's DWARF mode."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack
from typing import Any, Iterator

from common import (
    Figure,
    agent_memory,
    duration,
    longest_gap,
    medians,
    quietly,
    running,
    shell,
    started,
    step_time,
)
from harness import EXPSH, ROOT, until


def perf_dwarf(pid: int) -> list[str]:
    return f"perf record -q --no-bpf-event -e cpu-clock -F 1000 --call-graph dwarf -o perf.data -p {pid}".split()


def snapshot() -> Iterator[Figure]:
    """The stall is the longest gap that a running thread sees between two looks at the clock."""
    with running("stall", 700) as program:
        pid = str(program.pid)

        def with_expsh() -> None:
            quietly(EXPSH, "-e", f"expCreate -v running {program.target}", "-e", "expStack")

        def with_gdb() -> None:
            quietly("gdb", "-nx", "-batch", "-p", pid, "-ex", "thread apply all bt")

        ours, theirs = medians(
            5, lambda: longest_gap(program, with_expsh), lambda: longest_gap(program, with_gdb)
        )
        yield Figure(
            "expStack on 700 threads: longest stall",
            "ms",
            ours,
            "gdb thread apply all bt",
            theirs,
            goal=0.1,
        )
        with shell(f"expCreate -v running {program.target}") as sh:
            again, whole, plain, inlined = medians(
                7,
                lambda: duration(lambda: sh("expStack")),
                lambda: duration(with_expsh),
                lambda: duration(lambda: quietly("eu-stack", "-p", pid)),
                lambda: duration(lambda: quietly("eu-stack", "-i", "-p", pid)),
            )
    yield Figure("expStack on 700 threads, at the prompt", "s", again, "eu-stack", plain, goal=0.25)
    yield Figure(
        "The same from expsh's start to its exit", "s", whole, "eu-stack", plain, goal=0.25
    )
    yield Figure("The same", "s", whole, "eu-stack -i, with inlined frames too", inlined)


def usertime() -> Iterator[Figure]:
    """Every core is busy, so the tool's own CPU time counts too. perf only copies stacks, and
    unwinds them later."""
    sizes = {}
    with running("blend", 0, os.cpu_count()) as program:

        def with_expsh() -> float:
            with shell(
                f"expCreate -v running {program.target} usertime sampling_rate=1000", "wait 1s"
            ) as sh:
                sampled = step_time(program, 4)
                sh("expSave -v force -f size.expdb")
                sizes["ours"] = os.path.getsize("size.expdb") / sh.total("usertime")
            return 100 * sampled / step_time(program)

        def with_perf() -> float:
            with subprocess.Popen(perf_dwarf(program.pid)) as perf:
                time.sleep(1)
                sampled = step_time(program, 4)
                perf.send_signal(signal.SIGINT)
            samples = subprocess.check_output(
                "perf script -G -F tid".split(), stdin=subprocess.DEVNULL
            ).count(b"\n")
            sizes["theirs"] = os.path.getsize("perf.data") / samples
            return 100 * sampled / step_time(program)

        ours, theirs = medians(5, with_expsh, with_perf)
    peer = "perf record --call-graph dwarf"
    yield Figure("Run time under usertime at 1 kHz", "%", ours, peer, theirs, goal=1)
    yield Figure(
        "Its file after five seconds, for a sample",
        "B",
        sizes["ours"],
        peer,
        sizes["theirs"],
        goal=0.01,
    )


def level_memory() -> Iterator[Figure]:
    """usertime at 10 kHz; the sum of the peaks of the agent's three processes."""
    with running("blend", 0, os.cpu_count()) as program:
        with shell(f"expCreate -v running {program.target} usertime sampling_rate=10000") as sh:
            for samples in (100000, 1000000):
                until(lambda: sh("wait 1s") and sh.total("usertime") >= samples, patience=600)
                yield Figure(f"The agent's memory after {samples:,} stacks", "MB", agent_memory(sh))


def perf_whole_share(pid: int) -> float:
    quietly(*perf_dwarf(pid), "--", "sleep", "3")
    text = subprocess.check_output(
        "perf script -i perf.data --no-inline --max-stack 1024 -F ip,sym".split(), text=True
    )
    # A stripped program's _start has no name, so the frames just within it count too.
    stacks = [stack for stack in text.split("\n\n") if stack.strip()]
    entries = (" _start", "clone3", "__libc_start_main", "start_thread")
    return 100 * sum(any(name in stack for name in entries) for stack in stacks) / len(stacks)


def whole_stacks() -> Iterator[Figure]:
    """Debian's own builds, without frame pointers, for three seconds at 1 kHz. Here more is
    better."""
    python = "import json\nwhile 1: json.loads(json.dumps([{'a': 1}] * 999))"
    loads: dict[str, list[list[Any]]] = {
        "redis-server": [
            ["redis-server", "--save", "", "--port", 0, "--unixsocket", "redis.sock"],
            "redis-benchmark -s redis.sock -l -P 64 -t set,lrange_100".split(),
        ],
        "python3": [["/usr/bin/python3", "-c", python]],
        "LAMMPS": [["lmp", "-in", ROOT / "tests/programs/melt.lammps", "-log", "none"]],
    }
    for name, commands in loads.items():
        with ExitStack() as stack:
            pid = [stack.enter_context(started(command)) for command in commands][0]
            with shell(
                f"expCreate -v running -p {pid} usertime sampling_rate=1000", "wait 3s"
            ) as sh:
                rows = sh("expView -v fullstack")
            whole = sum(row["samples"] for row in rows if row["stack"][0] != "[truncated]")
            share = 100 * whole / sum(row["samples"] for row in rows)
            yield Figure(
                f"Stacks that reach their entry: {name}",
                "%",
                share,
                "perf, DWARF mode",
                perf_whole_share(pid),
            )


BENCHMARKS = [snapshot, usertime, level_memory, whole_stacks]
