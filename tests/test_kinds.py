"""Kinds of data and roles of fields: in plugins and in the file, and what compares and exports."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import EXPSH, ROOT, until

OLD = ROOT / "tests/releases/0.1.0/saved.expdb"
OLD_VIEWS = ("probe", "trace -v timeline -I 100:200", "vMetrics", "log", "bySensor -m count")


def query(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def restore_old(sh, name="old.expdb"):
    shutil.copy(OLD, name)
    sh(f"expRestore {name}")


def import_table(sh, host, *rows):
    """Each row is a second, and the values of queue and depth then."""
    lines = [f"2026-03-14T12:00:{time:02}Z,{queue},{depth}\n" for time, queue, depth in rows]
    Path("table.csv").write_text("time,queue,depth\n" + "".join(lines))
    sh(f"expImport -f table.csv host={host}")


def figures(rows, key="metric"):
    return [(row[key], row["value_1"], row["value_2"], row["change"]) for row in rows]


def exported_events(sh, view):
    sh(f"expExport -F perfetto -o out.json {view}")
    return json.loads(Path("out.json").read_text())["traceEvents"]


def test_a_plugins_fields_are_found_by_role(sh, plugin):
    sh(f"loadCollector {plugin('beats')}")
    sh("expCreate beats")
    until(lambda: sh.total("beats", "beats") >= 3)
    sh("expDisable")
    count = sh.total("beats", "beats")
    assert sh.total("beats -m count", "beats") == count
    lanes = sh("expView beats -v timeline")
    assert {(row["class"], row["id"], row["data"]) for row in lanes} == {("BEAT", 7, 42)}
    assert len(lanes) == count
    assert len(sh("expView beats -v timeline where pcpu == 3 && data == 42")) == count
    assert sh("expView beats -v timeline where pcpu == 2") == []
    assert sum(event["name"] == "BEAT" for event in exported_events(sh, "beats")) == count

    sh("expSave -f beats.expdb")
    sh("expClose")
    assert query("beats.expdb", "SELECT kind FROM collectors") == [("events",)]
    roles = [role for (role,) in query("beats.expdb", "SELECT role FROM fields ORDER BY position")]
    assert roles == ["data", "cpu", "", "weight", "id", "class"]
    sh("expRestore beats.expdb")
    assert sh("expView beats -v timeline") == lanes


def test_roles_that_do_not_fit_are_refused(sh, plugin):
    for role, words in {
        '"load",EXPSH_ROLE_NONE': "the kind events needs a field with the role data",
        '"lode",EXPSH_ROLE_DATA': "a role to a field that it does not have",
        '"load",EXPSH_ROLE_DURATION': "load has the role duration, and so must be a time",
        '"spare",EXPSH_ROLE_WEIGHT': "spare and beats both have the role weight",
        '"load",99': "a role that this expsh does not know",
    }.items():
        assert words in sh.fails(f"loadCollector {plugin('beats', f'-DLOAD={role}')}")


def test_a_file_of_version_1_is_upgraded_only_for_a_new_description(sh):
    restore_old(sh)
    before = [sh(f"expView {view}") for view in OLD_VIEWS]
    sh("expClose")
    assert Path("old.expdb").read_bytes() == OLD.read_bytes()

    sh("expRestore old.expdb")
    sh("cViewCreate pcsamp")
    sh("expClose")
    assert query("old.expdb", "PRAGMA user_version") == [(1,)]

    sh("expRestore old.expdb")
    sh("expSetParam mpi::sampling_rate=5")  # adds a collector
    sh("expClose")
    assert query("old.expdb", "PRAGMA user_version") == [(2,)]
    assert query("old.expdb", "SELECT kind FROM collectors ORDER BY id")[-1] == ("records",)
    sh("expRestore old.expdb")
    assert [sh(f"expView {view}") for view in OLD_VIEWS] == before


def test_a_file_of_version_1_opens_from_a_read_only_mount(sh):
    restore_old(sh)
    expected = [sh(f"expView {view}") for view in OLD_VIEWS]
    Path("frozen").mkdir()
    shutil.copy(OLD, "frozen")
    script = "\n".join(["expRestore frozen/saved.expdb", *(f"expView {v}" for v in OLD_VIEWS)])
    mount = 'mount --bind -o ro frozen frozen && exec "$@"'
    command = ["unshare", "-rm", "sh", "-c", mount, "sh", EXPSH, "--json", "-e", script]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    replies = [line["rows"] for line in map(json.loads, lines.splitlines()) if "ok" in line]
    assert replies[1:] == expected


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE collectors SET kind = 'poems'",
        "UPDATE collectors SET kind = 'aggregations'",
        "UPDATE fields SET role = 'class'",
    ],
)
def test_a_file_whose_roles_do_not_fit_is_refused(sh, damage):
    import_table(sh, "a", (0, 1, 1))
    sh("expSave -f damaged.expdb")
    sh("expClose")
    query("damaged.expdb", damage)
    assert "its tables do not fit together" in sh.fails("expRestore damaged.expdb")


def test_readings_are_compared_by_their_means(sh, expsh):
    import_table(sh, "a", (0, 10, 1000), (1, 20, 1000), (2, 60, 1100), (3, 60, 1100))
    import_table(sh, "b", (0, 30, 1000), (1, 40, 1000), (2, 80, 1100), (3, 100, 1100))
    halves = "expCompare metrics -I 0s:1.5s,1.5s:4s"
    rows = sh(f"{halves} -h a")
    # The change of depth is the larger one, but the smaller part of its value.
    assert figures(rows) == [("queue", 15, 60, 45), ("depth", 1000, 1100, 100)]
    assert [row["relative_change"] for row in rows] == [300, 10]
    assert figures(sh(f"{halves} -m queue -v hosts"), "host") == [
        ("a", 15, 60, 45),
        ("b", 35, 90, 55),
    ]
    assert figures(sh(f"{halves} -m queue")) == [("queue", 25, 75, 50)]
    assert figures(sh("expCompare metrics -h a,b -m queue")) == [("queue", 37.5, 62.5, 25)]
    assert figures(sh("expCompare metrics -h a,b where value < 25")) == [("queue", 15, None, None)]
    assert "b: metrics has no data" in sh.warnings

    sh("expSave -f two.expdb")
    sh("expClose")
    import_table(sh, "c", (0, 5, 1050))
    sh("expSave -f one.expdb")
    sh("expClose")
    shown = expsh("-e", "expCompare metrics -x 1,2", "two.expdb", "one.expdb").stdout
    assert ["50", "5", "-45", "-90.0%", "queue"] in [
        line.split()[:5] for line in shown.splitlines()
    ]


def test_two_collectors_metrics_of_one_name_stay_apart(sh):
    import_table(sh, "a", (0, 1, 0), (2, 2, 0))
    import_table(sh, "a", (0, 10, 0), (2, 50, 0))
    rows = sh("expCompare metrics -I 0s:1s,1s:3s -m queue")
    assert figures(rows, "collector") == [("metrics@table", 10, 50, 40), ("metrics", 1, 2, 1)]


def test_lines_are_compared_and_exported(sh):
    took = [(0, 10), (1, 30), (5, 40), (6, 50), (7, 90)]
    Path("app.log").write_text("".join(f"2026-03-14T12:00:0{t}Z took {n}ms\n" for t, n in took))
    sh(r"expImport -F log -f app.log match='took (?<latency>\d+)ms'")
    spans = "-I 0s:3s,3s:8s"
    assert figures(sh(f"expCompare log {spans}")) == [("latency", 20, 60, 40), ("lines", 2, 3, 1)]
    assert figures(sh(f"expCompare log -v metrics {spans}")) == [("latency", 20, 60, 40)]
    events = exported_events(sh, "log -I 3s:8s")
    lines = [(event["ts"], event["name"][-9:]) for event in events if event.get("s") == "p"]
    assert lines == [(5e6, "took 40ms"), (6e6, "took 50ms"), (7e6, "took 90ms")]
    assert [event["args"]["value"] for event in events if event["ph"] == "C"] == [40, 50, 90]


def test_readings_are_exported_as_counters_of_their_hosts(sh):
    import_table(sh, "a", (0, 10, 1), (2, 20, 1))
    import_table(sh, "b", (1, 30, 1))
    events = exported_events(sh, "metrics -m queue")
    hosts = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
    counters = [(hosts[e["pid"]], e["ts"], e["args"]["value"]) for e in events if e["ph"] == "C"]
    assert counters == [("a", 0, 10), ("b", 1e6, 30), ("a", 2e6, 20)]
    assert "no data" not in sh.warnings


def test_aggregations_are_compared_key_by_key(sh):
    restore_old(sh)
    expected = {}
    for side, span in enumerate(("%0:30", "%30:100")):
        for row in sh(f"expView probe -I {span}"):
            is_histogram = isinstance(row["value"], list)
            for bucket in row["value"] if is_histogram else [{"count": row["value"]}]:
                name = (row["aggregation"], str(row["key"]), bucket.get("from"))
                expected.setdefault(name, [0, 0])[side] = bucket["count"]
    rows = sh("expCompare probe -I %0:30,%30:100")
    assert {name[0] for name in expected} == {"@by", "@rounds"}
    assert expected == {
        (row["aggregation"], str(row["key"]), row.get("from")): [row["value_1"], row["value_2"]]
        for row in rows
    }
    assert all(row["change"] == row["value_2"] - row["value_1"] for row in rows)


def test_every_kind_is_compared_and_exported_or_told_why_not(sh):
    restore_old(sh)
    restore_old(sh, "copy.expdb")
    of_hosts = ("vMetrics", "status", "log")
    for view in ("usertime", "io", "bySensor", "trace", "probe", *of_hosts):
        rows = sh(f"expCompare {view} -x 1,2")
        assert rows and all(row["value_1"] == row["value_2"] is not None for row in rows)
        for name in ("pprof", "folded", "callgrind", "perfetto", "csv", "json"):
            command = f"expExport -F {name} -o out {view}"
            if view in of_hosts and name in ("pprof", "folded", "callgrind"):
                assert "they have no stacks" in sh.fails(command)
            else:
                assert sh(command)[0]["bytes"] > 0
    assert "not to a process or thread" in sh.fails("expCompare status -t 0,1")
    assert "compared by their means" in sh.fails("expCompare status -v time -x 1,2")
    assert "worked out from it" in sh.fails("expExport -F perfetto -o out -v changes -I %0:50")
