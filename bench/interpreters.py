"""usertime on Python, beside py-spy."""

import signal
import subprocess
import time
from contextlib import closing
from typing import Iterator

from common import PROGRAMS, Figure, medians, shell
from harness import ROOT, Program, conda_folder

WORKLOADS = ROOT / "tests/programs/scripts/workloads.py"


def python() -> Iterator[Figure]:
    """Debian's Python, whose calls lead through a C library and back, is sampled with native frames
    at 100 Hz. The slowdown is the wall time in which the program does not run, beyond that without
    any tool. That leaves out the effects of cold caches, which are less than the machine's noise.
    """
    spy = [conda_folder("py-spy") / "bin/py-spy", "record", "--native", "-r", "100", "-o", "spied"]
    wholes = []
    with closing(
        Program(["/usr/bin/python3", WORKLOADS, "split", PROGRAMS / "bounce.so"])
    ) as program:

        def slowdown() -> float:
            began, before = time.monotonic(), program.order()[1]
            time.sleep(2)
            used = program.order()[1] - before
            return float(100 * ((time.monotonic() - began) / used - 1))

        def with_expsh() -> float:
            with shell(f"expCreate -v running {program.target} usertime sampling_rate=100") as sh:
                figure = slowdown()
                rows = sh("expView -v fullstack")
            whole = [
                row for row in rows if row["stack"][0] == "clone3" and "repeat" in row["stack"]
            ]
            wholes.append(
                sum(row["samples"] for row in whole) / sum(row["samples"] for row in rows)
            )
            return figure

        def with_py_spy() -> float:
            with subprocess.Popen(
                [*spy, "-p", str(program.pid)], stdout=subprocess.DEVNULL
            ) as peer:
                time.sleep(1)
                figure = slowdown()
                peer.send_signal(signal.SIGINT)
            return figure

        ours, theirs, alone = medians(7, with_expsh, with_py_spy, slowdown)
    ours, theirs = ours - alone, theirs - alone
    yield Figure("The slowdown of Python", "%", ours, "py-spy record --native", theirs, goal=0.25)
    yield Figure(
        "Its stacks that are not whole", "%", 100 - 100 * sum(wholes) / len(wholes), goal=1
    )


BENCHMARKS = [python]
