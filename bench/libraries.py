"""The collectors that hook libraries: mem beside heaptrack, locks and mpit."""

import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Iterator

from common import PROGRAMS, WITHOUT_ROOT, Figure, medians, shell, step_time
from harness import Program

OPEN_MPI_AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


def under_collector(program: Any, collector: str) -> Callable[[], float]:
    def measure() -> float:
        create = f"expCreate -v running {program.target} {collector}"
        with shell(create, "wait 300ms", prefix=WITHOUT_ROOT):
            return step_time(program)

    return measure


def added_nanoseconds(name: str, order: str, collector: str) -> float:
    program = Program([*WITHOUT_ROOT, PROGRAMS / name])
    program.order(order)
    bare, hooked = medians(5, lambda: step_time(program), under_collector(program, collector))
    program.finish()
    return (hooked - bare) * 1e9


def under_heaptrack() -> float:
    program = Program(["heaptrack", "-o", "track", PROGRAMS / "heap"], greets=False)
    while not program.line().startswith("ready"):
        pass
    program.order("spin")
    taken = step_time(program)
    program.process.communicate()
    return taken


def mem() -> Iterator[Figure]:
    """What a malloc and a free of 16 to 256 bytes take beyond their own time. heaptrack starts the
    program, and records every call. mem attaches without root."""
    program = Program([*WITHOUT_ROOT, PROGRAMS / "heap"])
    program.order("spin")
    bare, *costs = medians(
        3,
        lambda: step_time(program),
        under_collector(program, "mem"),
        under_collector(program, "mem sample_bytes=1"),
    )
    program.finish()
    costs += medians(3, under_heaptrack)
    sampled, exact, theirs = ((cost - bare) * 1e9 for cost in costs)
    yield Figure("Sampled, as by default", "ns", sampled, "heaptrack", theirs, goal=0.1)
    yield Figure("Exact", "ns", exact, "heaptrack", theirs)


def locks() -> Iterator[Figure]:
    """What locking and unlocking a mutex that nobody else wants take beyond their own time."""
    yield Figure(
        "A free mutex", "ns", max(added_nanoseconds("contends", "free", "locks"), 0), goal=5
    )


def hpcc(collector: str) -> float:
    """The ranks wait at a pipe, so that attaching to them is not timed."""
    os.mkfifo("hpccinf.txt")
    launch = ["mpirun.openmpi", "--mca", "btl", "self,vader", "-np", "2", "hpcc"]
    with subprocess.Popen(launch, env={**os.environ, **OPEN_MPI_AS_ROOT}) as job:
        time.sleep(2)
        ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        with shell(*([f"expCreate -v running -p {','.join(ranks)} {collector}"] * bool(collector))):
            example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
            settings = re.sub(r"(?m)^2( +Ps)", r"1\1", example.replace("1000 ", "2000 "))
            with open("hpccinf.txt", "w") as pipe:
                Path("settings").write_text(settings)
                os.rename("settings", "hpccinf.txt")
                pipe.write(settings)
            began = time.monotonic()
            job.wait()
            taken = time.monotonic() - began
    os.unlink("hpccinf.txt")
    return taken


def mpit() -> Iterator[Figure]:
    """What Open MPI's `MPI_Send` to `MPI_PROC_NULL` takes beyond its own time. And how much longer
    Debian's `hpcc` runs, on 2 ranks with a matrix of 2,000 rows; on two cores, the agent and the shell
    take their time from the ranks."""
    os.environ.update(OPEN_MPI_AS_ROOT)
    yield Figure("A call", "ns", added_nanoseconds("chatter.openmpi", "", "mpit"), goal=100)
    bare, traced, without_polls = medians(
        5, lambda: hpcc(""), lambda: hpcc("mpit"), lambda: hpcc("mpit polls=0")
    )
    yield Figure("hpcc", "s", traced, "alone", bare, goal=1.02)
    yield Figure("hpcc, with `polls=0`", "s", without_polls, "alone", bare)


BENCHMARKS = [mem, locks, mpit]
