"""The unsampled time of a crowd of quiet threads takes few rows, and stays true."""

import re
import sqlite3
from contextlib import closing

import pytest
from harness import until


THREADS = 300
PERIOD = 0.01


def runtimes(host, program):
    """Each thread's seconds of CPU time, by its tid."""
    text = host.run(f"cd /proc/{program.pid}/task && grep . */schedstat")
    return {int(tid): int(ns) / 1e9 for tid, ns in re.findall(r"(\d+)/schedstat:(\d+)", text)}


def await_slices(sh, count):
    """Reads the file directly, as a view would make the agent settle the pool."""

    def has_enough():
        sh("wait 100ms")
        with closing(sqlite3.connect("file:live.expdb?mode=ro", uri=True)) as db:
            query = "SELECT max(slice) - min(slice) >= ? FROM records_1"
            return db.execute(query, [count]).fetchone()[0]

    until(has_enough, f"the records of {count} slices")


@pytest.mark.once
def test_a_crowd_takes_few_rows_and_its_sums_stay_exact(sh, start, host):
    program = start(host, "crowd", THREADS, 50)
    sh(f"expCreate {program.target} pcsamp")
    sh("expSave -f live.expdb")
    before = runtimes(host, program)
    sh("expGo &")
    await_slices(sh, 35)
    sh("expPause")
    used = {tid: seconds - before[tid] for tid, seconds in runtimes(host, program).items()}

    threads = sh("expView pcsamp0 -v threads")
    assert len(threads) >= THREADS - 1 and not sh.warnings
    for row in threads:
        assert row["seconds"] == pytest.approx(used[row["tid"]], abs=0.0005)

    # The pause settled every thread. The rows from before it must already have most of the time.
    early = sh("sql \"SELECT max(time) - 0.3 AS t FROM all_events WHERE kind = 'pause'\"")[0]["t"]
    (sums,) = sh(
        f"sql 'SELECT sum(seconds) AS seconds, sum(samples = 0) AS count FROM pcsamp WHERE time < {early}'"
    )
    assert sums["seconds"] > 0.6 * sum(used.values())
    # Unpooled, each thread would have a row every half second.
    assert sums["count"] < THREADS + sums["seconds"] / PERIOD

    sh("expView -v threads -I 1s:2s")
    assert "their unsampled time was pooled" in sh.warnings


@pytest.mark.release
def test_a_few_quiet_threads_are_not_pooled(sh, start, host):
    sh(f"expCreate -v running {start(host, 'crowd', 20, 50).target} pcsamp")
    sh("expSave -f live.expdb")
    await_slices(sh, 16)
    assert len(sh("expView pcsamp0 -v threads -I 200:1500")) >= 19
    assert not sh.warnings
