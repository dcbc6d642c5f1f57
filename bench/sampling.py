"""pcsamp, beside perf."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from typing import Any, Iterator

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


def samples_and_bytes(path: str) -> tuple[int, int]:
    """Of a live file. A view would make the agent settle every thread's time first."""
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return db.execute(
            "SELECT (SELECT total(v0) FROM by_thread_1), page_count * page_size "
            "FROM pragma_page_count, pragma_page_size"
        ).fetchone()


def wait_for_samples(sh: Any, path: str, count: int) -> tuple[int, int]:
    until(lambda: sh("wait 1s") and samples_and_bytes(path)[0] >= count, patience=900)
    return samples_and_bytes(path)


def growth() -> Iterator[Figure]:
    """From the 2,000th sample on, when threads that are mostly asleep have all begun to yield
    some, and over 20 s and at least 5,000 samples. No view is asked for meanwhile. At lower rates
    fewer samples share a row."""
    for what, command, rate, goal in [
        ("700 threads at 1 kHz", "crowd 700 50", 1000, None),
        ("700 threads at 100 Hz", "crowd 700 50", 100, 20),
        ("2 threads at 100 Hz", "split 2", 100, None),
    ]:
        with running(*command.split()) as program:
            create = f"expCreate -v running {program.target} pcsamp sampling_rate={rate}"
            with shell(create, "expSave -v force -f size.expdb") as sh:
                samples_before, bytes_before = wait_for_samples(sh, "size.expdb", 2000)
                sh("wait 20s")
                samples, bytes_ = wait_for_samples(sh, "size.expdb", samples_before + 5000)
        each = (bytes_ - bytes_before) / (samples - samples_before)
        yield Figure(f"The file's growth for a sample: {what}", "B", each, goal=goal)


BENCHMARKS = [slowdown, first_answer, size, growth]
