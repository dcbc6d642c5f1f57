"""expCompare of runs with different numbers of ranks, and with -m loadbalance."""

import re
import time

import pytest
from harness import by
from made_up import SLICE, MadeUp
from pytest import approx


@pytest.mark.once
@pytest.mark.release
def test_a_real_serial_part_stops_scaling(cluster, expsh, sh, monkeypatch):
    monkeypatch.setenv("UCX_TLS", "self,sm")
    walls = []
    for ranks in (1, 2, 4):
        launch = ["mpirun.mpich", "-np", ranks, cluster.shared / "bin/amdahl.mpich"]
        began = time.monotonic()
        expsh("-o", f"{ranks}.expdb", "wallclock", "mpit", "sampling_rate=200", "--", *launch)
        walls.append(time.monotonic() - began)
        sh(f"expRestore {ranks}.expdb")

    reply = sh.ask("expCompare wallclock -x 1,2,3 -m inclusive_time -f prepare,solve")
    assert "watched" not in sh.warnings
    sides = reply["about"]["sides"]
    assert [side["ranks"] for side in sides] == [1, 2, 4]
    for side, wall in zip(sides, walls):
        assert 1 + 2 / side["ranks"] <= side["elapsed"] <= wall
        assert side["speedup"] == approx(sides[0]["elapsed"] / side["elapsed"])
        assert side["efficiency"] == approx(100 * side["speedup"] / side["ranks"])
    prepare, solve = reply["rows"]
    assert (prepare["function"], prepare["stops_at"]) == ("prepare", 1)
    assert prepare["lost"] == approx(0.75, abs=0.25) and prepare["max_at_3"]["rank"] == 0
    assert solve["speedup_3"] == approx(4, rel=0.25) and solve["stops_at"] is None

    barrier = sh("expCompare mpit -x 1,2,3 -m time")[0]
    assert barrier["function"] in ("MPI_Barrier", "MPI_Init")
    compared = sh("expCompare mpitRanks -x 2,3")
    viewed = by(sh("expView mpitRanks -x 3"), "rank", "mpi_percent")
    assert len(viewed) == 4 and by(compared, "rank", "mpi_percent_2") == viewed


@pytest.fixture
def run(sh, tmp_path):
    """Opens a made-up run. Each function has its seconds on each rank."""

    def run(elapsed, host="node1", pause=None, has_ended=True, **functions):
        path = tmp_path / f"{len(list(tmp_path.glob('*.expdb'))) + 1}.expdb"
        made = MadeUp(path)
        for rank, times in enumerate(zip(*functions.values())):
            thread = made.thread(host, rank)
            made.cover("pcsamp", thread, 0, elapsed * 10)
            for function, seconds in zip(functions, times):
                values = {"samples": round(seconds * 100), "seconds": round(seconds * 1e6)}
                if seconds:
                    made.add("pcsamp", 0, thread, made.frame(function), **values)
        for kind, moment in zip(("pause", "resume"), pause or ()):
            made.query("INSERT INTO events(time, kind) VALUES(?, ?)", moment * 10 * SLICE, kind)
        made.query("UPDATE processes SET ended = ?", has_ended)
        sh(f"expRestore {made.save()}")

    return run


@pytest.fixture
def text(expsh, tmp_path):
    return lambda command: expsh("-e", command, *sorted(tmp_path.glob("*.expdb"))).stdout


def test_speedup_efficiency_and_where_each_function_stops(run, sh, text):
    run(100, solve=[80], halo=[12], setup=[8], tiny=[0.02])
    run(84, pause=(10, 40), solve=[40] * 2, halo=[6] * 2, setup=[0, 8], tiny=[0.02, 0])
    run(40, solve=[20] * 4, halo=[5] * 4, setup=[0, 0, 8, 0], tiny=[0.03] * 4, wait=[7, 7, 0, 7])
    reply = sh.ask("expCompare pcsamp -x 1,2,3")
    figures = [[side[key] for side in reply["about"]["sides"]] for key in ("elapsed", "efficiency")]
    assert figures == [[100, 54, 40], approx([100, 100 * 100 / 54 / 2, 62.5])]
    rows = {row["function"]: row for row in reply["rows"]}
    assert [(name, row["lost"], row["stops_at"]) for name, row in rows.items()] == [
        ("wait", 7, 2),
        ("setup", 6, 1),
        ("halo", 2, 2),
        ("tiny", approx(0.025), None),
        ("solve", 0, None),
    ]
    assert (rows["solve"]["speedup_3"], rows["solve"]["efficiency_3"]) == (4, 100)
    assert rows["wait"]["speedup_3"] is None
    old_columns = {"value_3": 21, "change": 21, "side": 3, "noise": False, "percent_1": 0}
    assert old_columns.items() <= rows["wait"].items()

    shown = text("expCompare pcsamp -x 1,2,3")
    assert "exp 3: 4 ranks, elapsed 40.0 s, speed-up 2.50, efficiency 62%" in shown
    assert re.search(r"1 rank +2 ranks +speed-up +4 ranks", shown)
    assert re.search(r"1 rank +setup", shown)

    # The verdict does not depend on which run is the baseline, or on the chosen ranks.
    reply = sh.ask("expCompare pcsamp -x 3,1,2")
    assert by(reply["rows"], "function", "stops_at") == by(rows.values(), "function", "stops_at")
    assert reply["about"]["sides"][1]["speedup"] == 0.4
    assert sh.ask("expCompare pcsamp -x 1,3 -r 0")["about"]["sides"][1]["ranks"] == 4


def test_a_run_that_was_not_watched_to_its_end(run, sh):
    run(10, solve=[10])
    run(10, has_ended=False, solve=[10, 10])
    sh("expCompare pcsamp -x 1,2")
    assert "exp 2: not all ranks were seen to end" in sh.warnings and "exp 1" not in sh.warnings


def test_load_balance_is_over_ranks_on_every_side(run, sh, text):
    run(10, solve=[9])
    run(10, **{"solve": [1, 0, 3], "solve.constprop.0": [4, 0, 1], "halo": [1, 2, 3]})
    rows = {row["function"]: row for row in sh("expCompare pcsamp -x 1,2 -m loadbalance")}
    solve = rows["solve"]
    assert (solve["min_2"], solve["mean_2"], solve["max_2"], solve["across_2"]) == (0, 3, 5, 3)
    assert [solve[key]["rank"] for key in ("max_at_1", "min_at_2", "max_at_2")] == [0, 1, 0]
    assert "thread" not in solve["max_at_1"] and rows["halo"]["max_at_1"] is None
    (viewed,) = sh("expView pcsamp -x 2 -m loadbalance -f halo")
    for key in ("min", "mean", "max", "min_at", "max_at"):
        assert rows["halo"][f"{key}_2"] == viewed[key]
    assert re.search(r"rank 2 .* halo", text("expCompare pcsamp -x 1,2 -m loadbalance"))

    reply = sh.ask("expCompare pcsamp -x 2 -r 0:1,2 -m loadbalance -v threads -f solve*")
    assert [side["label"] for side in reply["about"]["sides"]] == ["ranks 0:1", "rank 2"]
    assert [(row["max_1"], row["across_1"], row["max_2"]) for row in reply["rows"]] == [(5, 1, 4)]


def test_ranks_are_matched_on_whatever_host_they_ran(run, sh, text):
    run(10, host="node1", solve=[1, 2])
    run(10, host="node2", solve=[3, 5])
    for level in ("ranks", "processes", "threads"):
        reply = sh.ask(f"expCompare pcsamp -x 1,2 -v {level}")
        assert by(reply["rows"], "rank", "change") == {0: 2, 1: 3} and len(reply["rows"]) == 2
        assert "elapsed" not in reply["about"]["sides"][0]
    shown = text("expCompare pcsamp -x 1,2 -v threads")
    assert "rank" in shown and "node1" not in shown
