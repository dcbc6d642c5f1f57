"""pcsamp, beside perf."""

import os
import signal
import subprocess
import time
from typing import Iterator

from common import (
    WITHOUT_PERF,
    Figure,
    agent_memory,
    duration,
    medians,
    quietly,
    running,
    shell,
    step_time,
)
from harness import EXPSH, until


def perf_record(pid: int, rate: int) -> list[str]:
    return f"perf record -q -e cpu-clock:u -F {rate} -o perf.data -p {pid}".split()


def slowdown() -> Iterator[Figure]:
    """pcsamp on a program that keeps every core busy, so the tool's own CPU time counts too."""
    with running("split", os.cpu_count()) as program:

        def relative(sampled: float) -> float:
            return 100 * sampled / step_time(program)

        def with_expsh(rate: int, perf: bool) -> float:
            with shell(
                f"expCreate -v running {program.target} pcsamp sampling_rate={rate}",
                "wait 500ms",
                prefix=[] if perf else WITHOUT_PERF,
            ):
                sampled = step_time(program)
            return relative(sampled)

        def with_perf() -> float:
            with subprocess.Popen(perf_record(program.pid, 1000)) as perf:
                time.sleep(0.7)
                sampled = step_time(program)
                perf.send_signal(signal.SIGINT)
            return relative(sampled)

        ours, theirs, fallback = medians(
            11, lambda: with_expsh(1000, True), with_perf, lambda: with_expsh(100, False)
        )
    yield Figure("Run time at 1 kHz, against undisturbed", "%", ours, "perf record", theirs, goal=1)
    yield Figure("The same without perf events, at 100 Hz", "%", fallback)


def first_answer() -> Iterator[Figure]:
    """From the start of the tool to its exit, at 100 Hz. perf spends about a second on BPF
    events unless it is told not to."""
    with running("crowd", 700) as program:

        def with_expsh() -> None:
            quietly(
                EXPSH,
                "-e",
                f"expCreate -v running {program.target} pcsamp",
                "-e",
                "wait 1s",
                "-e",
                "expView pcsamp10",
            )

        def with_perf(*options: str) -> None:
            quietly(*perf_record(program.pid, 100), *options, "--", "sleep", "1")
            quietly("perf", "report", "-i", "perf.data", "--stdio", "--sort", "sym")

        ours, theirs, tuned = medians(
            7,
            lambda: duration(with_expsh),
            lambda: duration(with_perf),
            lambda: duration(lambda: with_perf("--no-bpf-event")),
        )
    what = "Attach to 700 threads, sample 1 s, print the top ten; less that second"
    yield Figure(what, "s", ours - 1, "perf record, perf report", theirs - 1, goal=0.25)
    yield Figure("The same", "s", ours - 1, "with --no-bpf-event", tuned - 1)


def perf_bytes_a_sample(pid: int, rate: int) -> float:
    subprocess.run([*perf_record(pid, rate), "--no-bpf-event", "--", "sleep", "5"], check=True)
    samples = subprocess.check_output("perf script -i perf.data -F tid".split()).count(b"\n")
    return os.path.getsize("perf.data") / samples


def size() -> Iterator[Figure]:
    """Each tool's file, divided by its samples. Memory is the sum of the peaks of the agent's
    three processes."""
    with running("crowd", 700, 50) as program:
        with shell(f"expCreate -v running {program.target} pcsamp sampling_rate=10000") as sh:
            until(lambda: sh("wait 1s") and sh.total() >= 1000000, patience=600)
            sh("expSave -v force -f size.expdb")
            ours, memory = os.path.getsize("size.expdb") / sh.total(), agent_memory(sh)
        theirs = perf_bytes_a_sample(program.pid, 10000)
    yield Figure(
        "A sample on disk: a million, from 700 threads at 10 kHz", "B", ours, "perf.data", theirs
    )
    yield Figure("The agent's memory meanwhile", "MB", memory, goal=30)


def growth() -> Iterator[Figure]:
    """Over 20 s. At lower rates fewer samples share a row, and threads' unsampled time weighs
    more."""
    for what, command, rate in [
        ("700 threads at 1 kHz", "crowd 700 50", 1000),
        ("700 threads at 100 Hz", "crowd 700 50", 100),
        ("2 threads at 100 Hz", "split 2", 100),
    ]:
        with running(*command.split()) as program:
            create = f"expCreate -v running {program.target} pcsamp sampling_rate={rate}"
            with shell(create, "expSave -v force -f size.expdb", "wait 2s") as sh:
                samples, bytes_ = sh.total(), os.path.getsize("size.expdb")
                sh("wait 20s")
                samples = sh.total() - samples
                yield Figure(
                    f"The file's growth for a sample: {what}",
                    "B",
                    (os.path.getsize("size.expdb") - bytes_) / samples,
                )


BENCHMARKS = [slowdown, first_answer, size, growth]
