"""Opening a saved experiment and printing its top functions, beside perf report."""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from typing import Iterator

from common import Figure, duration, medians, quietly, running, shell
from harness import EXPSH, until
from sampling import perf_record


def record_a_million() -> None:
    with running("crowd", 700, 50) as program:
        with subprocess.Popen([*perf_record(program.pid, 10000), "--no-bpf-event"]) as perf:
            with shell(f"expCreate -v running {program.target} pcsamp sampling_rate=10000") as sh:
                until(lambda: sh("wait 1s") and sh.total() >= 1000000, patience=600)
                perf.send_signal(signal.SIGINT)
                sh("expSave -v force -f one.expdb")


def repeat_tenfold() -> None:
    """The same run ten times over, which would take a quarter of an hour to record. Saving a
    copy builds its roll-ups."""
    shutil.copy("one.expdb", "repeated.expdb")
    with sqlite3.connect("repeated.expdb") as db:
        db.execute("DROP TABLE rollups_1")
        length = db.execute("SELECT max(slice) + 1 FROM records_1").fetchone()[0]
        for turn in range(1, 10):
            db.execute(
                "INSERT INTO records_1 SELECT slice + ?, thread, frame, v0, v1 FROM records_1 WHERE slice < ?",
                (turn * length, length),
            )
        for table in ("by_frame_1", "by_thread_1"):
            db.execute(f"UPDATE {table} SET v0 = v0 * 10, v1 = v1 * 10")
    db.close()
    quietly(EXPSH, "-e", "expSave copy -f ten.expdb", "repeated.expdb")
    os.remove("repeated.expdb")


def peak_memory(*command: str) -> float:
    report = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], check=True, capture_output=True
    )
    return int(report.stderr.split()[-1]) / 1000


def time_to_interrupt() -> float:
    with shell("expRestore ten.expdb") as sh:
        sh.send("expView -v threads,functions,time where time >= 0")
        time.sleep(0.3)
        sh.process.send_signal(signal.SIGINT)
        return duration(sh.reply)


def make_experiments() -> None:
    if not os.path.exists("ten.expdb"):
        record_a_million()
        repeat_tenfold()


def opening() -> Iterator[Figure]:
    """From the start of the tool to its exit. Both recorded the same 700 threads; the ten
    million are that run ten times over."""
    make_experiments()
    top, half = (EXPSH, "-e", "expView pcsamp10"), (EXPSH, "-e", "expView pcsamp10 -I % 23:73")
    heat_map = (EXPSH, "-e", "expView -v threads,timeline --steps 300")
    one, ten, span, by_thread, theirs = medians(
        5,
        lambda: duration(lambda: quietly(*top, "one.expdb")),
        lambda: duration(lambda: quietly(*top, "ten.expdb")),
        lambda: duration(lambda: quietly(*half, "ten.expdb")),
        lambda: duration(lambda: quietly(*heat_map, "ten.expdb")),
        lambda: duration(lambda: quietly(*"perf report -i perf.data --stdio --sort sym".split())),
    )
    yield Figure(
        "Open a million samples and print the top ten", "s", one, "perf report", theirs, goal=0.1
    )
    yield Figure("The same with ten million", "s", ten, "one million", one, goal=2)
    yield Figure("Its memory", "MB", peak_memory(*top, "ten.expdb"), goal=200)
    yield Figure("The top ten in half of that time, with -I", "s", span, "all of it", ten, 3)
    yield Figure("Each of the 700 threads in 300 steps of time", "s", by_thread)
    yield Figure(
        "From Ctrl-C to the end of a long query", "ms", 1000 * medians(5, time_to_interrupt)[0]
    )


BENCHMARKS = [opening]
