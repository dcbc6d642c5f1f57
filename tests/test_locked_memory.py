"""A user's locked memory, which perf's rings count against, serves all processes on a host."""

from collections import Counter

import pytest
from harness import by

RANKS = 256


@pytest.fixture
def node(cluster, start):
    """256 processes with 384 threads, for a user with the usual 8 MiB of locked memory."""
    cluster.add_account("usual", 'ulimit -l 8192; exec /bin/sh "$@"')
    return start(cluster.host(1, "usual"), "node", RANKS)


def mechanisms(sh, collector):
    rows = sh(f"sql \"SELECT mechanism FROM all_coverage WHERE collector = '{collector}'\"")
    return Counter(row["mechanism"] for row in rows)


@pytest.mark.once
def test_256_ranks_get_perf_events_and_each_its_own_samples(sh, node):
    sh("expCreate -v running -h usual@host1 -n node-rank pcsamp usertime")
    sh("expSetParam pcsamp::sampling_rate=1000 usertime::sampling_rate=500")
    for collector in ("pcsamp", "usertime"):
        assert set(mechanisms(sh, collector)) == {"perf events"}
    node.order("work")
    sh("expDetach")
    threads = Counter(row["pid"] for row in sh("list -v threads"))
    assert (len(threads), threads.total()) == (RANKS, 384)
    expected = {(pid, "alone" if count == 1 else "in_company") for pid, count in threads.items()}
    for collector in ("pcsamp", "usertime"):
        rows = sh(
            f'sql "SELECT DISTINCT pid, function FROM {collector} '
            "WHERE function IN ('alone', 'in_company')\""
        )
        found = {(row["pid"], row["function"]) for row in rows}
        assert found <= expected
        # An agent that is kept from the CPU loses stacks, and must then say so.
        assert found == expected or "lost to a full buffer" in str(sh("expStatus")[0]["gaps"])
    node.finish()


@pytest.mark.once
def test_256_ranks_get_probes_without_stops(sh, node):
    sh("expCreate -v nostop -h usual@host1 -n node-rank")
    sh("setProbe 'target:entry { @calls[pid] = count() }'")
    assert "locked memory" not in sh.warnings
    node.order("work")
    assert [row["value"] for row in sh("expView probe")] == [1] * RANKS
    node.finish()


def test_experiments_that_share_rings_keep_their_samples_apart(sh, start, host):
    split, crowd = start(host, "split"), start(host, "crowd", 1)
    crowd.order("toiler")
    sh(f"expCreate -v running {split.target} pcsamp sampling_rate=500")
    sh(f"expCreate -v running {split.target} {crowd.target} pcsamp sampling_rate=500")
    sh.collect(300, "-x 1")
    assert "toil" not in by(sh("expView -x 1"), "function")
    for experiment in (1, 2):
        rows = sh(f"expView -x {experiment}")
        sampled = sum(row["samples"] for row in rows) / 500
        assert sampled == pytest.approx(sum(row["seconds"] for row in rows), rel=0.2)
    sh("expClose -x 1")
    sh.collect(sh.total("-x 2") + 100, "-x 2")
