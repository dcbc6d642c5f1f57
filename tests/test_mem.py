"""mem: allocations, and what is still live."""

import re
import subprocess

import pytest
from harness import ROOT, by, until

# The size of each function's blocks. It makes 1,000 and keeps 100.
SIZES = {
    "by_malloc": 100,
    "by_nothing": 0,
    "by_calloc": 210,
    "by_aligned_alloc": 320,
    "by_memalign": 40,
    "by_posix_memalign": 500,
    "by_strdup": 16,
    "by_new": 8,
    "by_new_array": 600,
    "by_new_aligned": 256,
}
BUILDS = ["heap", "heap-static", "heap-jemalloc", "heap-tcmalloc"]
BUILDS += ["heap-jemalloc-static", "heap-tcmalloc-static"]


def figures(sh, options=""):
    columns = "calls", "allocated_bytes", "live_blocks", "live_bytes"
    return {
        row["function"]: tuple(row[column] for column in columns)
        for row in sh(f"expView mem {options}")
    }


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.matrix
def test_exact_figures_for_each_allocator(sh, start, host, build):
    program = start(host, build)
    sh(f"expCreate -v running {program.target} mem sample_bytes=1")
    program.order("all")
    found = figures(sh)
    assert "older than the attach" in sh.warnings and "are not seen" not in sh.warnings
    for function, size in SIZES.items():
        assert found[function] == (1000, 1000 * size, 100, 100 * size), function
    assert found["by_realloc"] == (2, 5010, 1, 5000)
    assert found.get("by_failing", (0,) * 4)[3] == 0
    sh("expDetach")
    assert program.is_free()
    program.finish()


def test_blocks_that_pass_between_threads(sh, start, either_host):
    program = start(either_host, "heap")
    sh(f"expCreate -v running {program.target} mem sample_bytes=1")
    program.order("hand over")
    assert figures(sh)["hand_over"] == (20000, 20000 * 48, 16, 16 * 48)


def test_a_thread_that_is_not_chosen_still_frees(sh, start, host):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} -t 0 mem sample_bytes=1")
    program.order("free elsewhere")
    assert figures(sh)["for_other_thread"] == (100, 6400, 10, 640)
    assert {row["thread"] for row in sh("expView mem -v threads")} == {0}


@pytest.mark.once
def test_more_live_blocks_than_the_tables_first_tier_holds(sh, start, host):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem sample_bytes=1")
    program.order("hoard")
    assert figures(sh)["hoard"] == (300000, 2400000, 300000, 2400000)


def test_sampling_has_no_bias(sh, start, host):
    """The small blocks get about 2,900 samples, so 10% is over five standard errors."""
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem sample_bytes=16384")
    program.order("cycle")
    found = figures(sh)
    assert "estimated from a sample in each 16384 bytes" in sh.warnings
    for function, size in ("small_ones", 24), ("large_ones", 1000):
        assert found[function] == pytest.approx((2e6, 2e6 * size, 0, 0), rel=0.1)


def test_a_leak_in_a_program_that_was_running_before(sh, start, host):
    program = start(host, "heap")
    program.order("leak")
    program.assert_runs(1000)
    sh(f"expCreate -v running {program.target} mem interval=100ms")
    until(lambda: sh.total("mem", "live_bytes") > 6e6 and sh("expView")[0]["percent"] > 80)
    sh("expDetach")
    leak, churn = sh("expView")[0], sh("expView -m allocated_bytes")[0]
    assert (leak["function"], churn["function"]) == ("leak", "churn")
    assert leak["live_bytes"] == leak["allocated_bytes"]
    assert sh("expView mem -v fullstack")[0]["stack"][-1] == "leak"
    place = sh("expView mem -v statements")[0]
    assert "malloc(1000)" in open(place["file"]).readlines()[place["line"] - 1]

    charts = {row["metric"]: row for row in sh("expView mem -v timeline")}
    assert charts["heap.live"]["min"] < 1e6 and charts["heap.live"]["max"] > 5e6
    assert charts["heap.resident"]["last"] > charts["heap.resident"]["min"] + 4e6
    halves = [figures(sh, f"-I %{half}")["leak"][3] for half in ("0:50", "50:100")]
    assert all(0 < half < leak["live_bytes"] for half in halves)
    assert "leak" in by(sh("expCompare mem -I %0:50,%50:100"), "function", "function")
    (summed,) = sh("sql \"SELECT sum(live_bytes) AS live FROM mem WHERE function = 'leak'\"")
    assert summed["live"] == leak["live_bytes"]

    sh("expExport mem -F pprof -o heap.pb.gz")
    for flag, row, column in ("-inuse_space", leak, "live_bytes"), (
        "-alloc_objects",
        churn,
        "calls",
    ):
        pprof = ["/usr/lib/go/bin/go", "tool", "pprof", "-top", "-unit=B", flag, "heap.pb.gz"]
        top = subprocess.run(pprof, capture_output=True, text=True, check=True).stdout
        assert re.search(rf"^ *{row[column]}B? .* {row['function']}$", top, re.MULTILINE), top


def test_growth_that_no_block_explains(sh, start, host):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem")
    program.order("map")
    unexplained = by(sh("expView mem -v timeline"), "metric", "last")["heap.unexplained"]
    assert unexplained == pytest.approx(64 << 20, rel=0.05)
    sh("expView")
    assert "grown by far more than its live blocks" in sh.warnings


def test_the_timeline_goes_on_while_nothing_is_allocated(sh, start, host):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem interval=100ms")
    stored = "sql \"SELECT value FROM all_readings WHERE metric = 'heap.unexplained'\""
    until(lambda: len(sh(stored)) >= 6)
    program.order("map")
    until(lambda: sum(row["value"] > 60 << 20 for row in sh(stored)) >= 6)
    sh("expDetach mem")
    values = [row["value"] for row in sh(stored)]
    (row,) = [row for row in sh("expView mem -v timeline") if row["metric"] == "heap.unexplained"]
    assert (row["min"], row["max"]) == (min(values), max(values))
    assert row["value"] == pytest.approx(sum(values) / len(values))


def test_pythons_pools_are_named(sh, start, host):
    script = "import os; print('ready', os.getpid(), flush=True); input()"
    sh(f"expCreate -v running {start(host, '/usr/bin/python3', '-c', script).target} mem")
    sh("expView")
    assert "Python has pools of its own" in sh.warnings


def test_an_exec_frees_everything(sh, start, host):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem sample_bytes=1")
    program.order("all")
    program.send("exec")
    program.greet()
    program.order("all")
    assert figures(sh)["by_malloc"] == (2000, 200000, 100, 10000)


@pytest.mark.once
def test_a_real_program_agrees_with_heaptrack(sh, host, cluster):
    """heaptrack also counts the pool that the C++ library makes as heaptrack itself is loaded."""
    query = (
        "CREATE TABLE t AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 9000)"
        " SELECT i, hex(i * i) AS text FROM n; CREATE INDEX i ON t(text)"
    )
    command = ["sqlite3", "-init", "/dev/null", ":memory:", query]
    subprocess.run(["heaptrack", "-o", "track", *command], check=True, capture_output=True)
    subprocess.run("heaptrack_print -H sizes track.*", shell=True, check=True, capture_output=True)
    sizes = [tuple(map(int, line.split())) for line in open("sizes")]
    sizes.remove((72704, 1))

    sh(f'expCreate -h host1 -f "{" ".join(command[:-1])} \'{query}\'" mem sample_bytes=1')
    assert sh("expGo")[0]["status"] == 0
    assert sh.total("mem", "calls") == pytest.approx(sum(n for _, n in sizes), rel=0.005)
    expected = sum(size * n for size, n in sizes)
    assert sh.total("mem", "allocated_bytes") == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("collector", ["mem", "locks", "mpit"])
@pytest.mark.parametrize("mode", ["nostop", "nopatch"])
def test_collectors_with_hooks_are_refused_by_name(sh, start, host, collector, mode):
    program = start(host, "heap")
    error = sh.fails(f"expCreate -v {mode} {program.target} {collector}")
    assert f"{collector}: it needs jumps" in error and f"-v {mode}" in error
    program.finish()


@pytest.mark.parametrize("name", ["mem", "pthreads"])
def test_a_plugin_with_a_new_collectors_name_wins(
    open_shell, plugin, start, host, monkeypatch, name
):
    flags = ["-DBUILTIN=collector_pcsamp", f'-DCOPY_NAME="{name}"', ROOT / "collectors/cpu.c"]
    monkeypatch.setenv(
        "EXPSH_PLUGIN_PATH", str(plugin("renamed", *flags, file="own/old.so").parent)
    )
    sh = open_shell()
    sh(f"expCreate -v running {start(host, 'split').target} {name}")
    assert f"has the name of the built-in collector {name}" in sh.warnings
    assert sh.collect(20, name)[0]["function"] in ("heavy", "light")


def test_a_comparison_of_hosts_names_each_once_in_its_warnings(sh, start, cluster):
    programs = [start(cluster.host(number), "heap") for number in (1, 2)]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target} mem sample_bytes=1")
    for program in programs:
        program.order("all")
    sh("expCompare mem -h host1,host2")
    assert "host2: blocks older" in sh.warnings and "host2: host2" not in sh.warnings
