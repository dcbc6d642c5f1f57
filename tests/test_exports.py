"""SQL, and exports as their real consumers read them."""

import csv
import json
import re
import signal
import subprocess
from collections import Counter

import pytest
from harness import ROOT, by, until

PART = "-h host2 -I 100:600"


@pytest.fixture
def stacks(cluster, sh, start):
    programs = [start(cluster.host(number), "nest") for number in (1, 2)]
    sh("expCreate -v running -h host1,host2 -n nest usertime sampling_rate=1000")
    until(lambda: sh("wait 100ms") and sh.total("-h host2") > 700)
    sh("expDetach")
    for program in programs:
        program.finish()
    rows = sh(f"expView {PART}")
    assert 0 < sh.total(PART) < sh.total("-h host2")
    return rows


def output(*command):
    return subprocess.check_output(command, text=True)


def test_profiles(sh, stacks):
    samples = sum(row["samples"] for row in stacks)
    seconds = sum(row["seconds"] for row in stacks)
    inclusive = by(stacks, "function", "inclusive_samples")

    sh(f"expExport -F pprof -o cpu.pb.gz {PART} -v threads")
    pprof = ["/usr/lib/go/bin/go", "tool", "pprof"]
    top = output(*pprof, "-top", "-sample_index=samples", "cpu.pb.gz")
    assert f" of {samples} total" in top
    assert re.search(rf" {inclusive['folded_in']} +[\d.]+%  folded_in \(inline\)", top)
    total = re.search(r"of ([\d.]+)ms total", output(*pprof, "-top", "-unit=ms", "cpu.pb.gz"))[1]
    assert float(total) == pytest.approx(1000 * seconds, abs=0.02)
    assert "host2" in output(*pprof, "-tags", "cpu.pb.gz")

    sh(f"expExport -F callgrind -o callgrind.out {PART}")
    report = output(
        "callgrind_annotate",
        "--inclusive=yes",
        "--threshold=100",
        "--show=samples",
        "--sort=samples",
        "callgrind.out",
        ROOT / "tests/programs/nest.c",
    ).replace(",", "")
    assert re.search(rf"^ *{samples} .*PROGRAM TOTALS", report, re.M)
    assert re.search(rf"^ *{inclusive['wide']} .*nest.c:wide ", report, re.M)
    hot = by(sh(f"expView {PART} -v source -f leaf"), "text", "samples")
    text = max(hot, key=hot.get)
    assert re.search(rf"^ *{hot[text]} \(.*\) +{re.escape(text.replace(',', ''))}$", report, re.M)

    sh(f"expExport -o stacks.folded {PART}")
    folded = dict(line.rsplit(" ", 1) for line in open("stacks.folded"))
    assert sum(map(int, folded.values())) == samples
    assert (
        sum(int(count) for stack, count in folded.items() if ";plain;wide" in stack)
        == inclusive["wide"]
    )

    sh(f"expExport -F perfetto -o trace.json {PART}")
    events = json.load(open("trace.json"))["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert sum(event["args"]["samples"] for event in slices) == samples
    assert any("host2: nest" in event["args"]["name"] for event in events if event["ph"] == "M")
    for tid in {event["tid"] for event in slices}:
        ends = []
        for event in (each for each in slices if each["tid"] == tid):
            ends = [end for end in ends if end > event["ts"]]
            assert not ends or event["ts"] + event["dur"] <= ends[-1], "slices must nest"
            ends.append(event["ts"] + event["dur"])

    sh(f"expExport -F json -o rows.json {PART}")
    assert json.load(open("rows.json"))["rows"] == stacks
    sh(f"expExport -F CSV -o rows.csv {PART}")
    assert {
        row["function"]: int(row["inclusive_samples"]) for row in csv.DictReader(open("rows.csv"))
    } == inclusive

    sh("expSave copy -f saved.expdb")
    assert "is a database" in sh.fails("expExport -F csv -o saved.expdb")
    assert "is a database" in sh.fails("expView > saved.expdb")
    assert "did you mean 'pprof'" in sh.fails("expExport -F prof -o x")
    assert "cannot write" in sh.fails("expExport -F csv -o nowhere/x")


def test_single_calls_become_slices(sh, host):
    sh('expCreate -h host1 -f "dd if=/dev/zero of=/dev/null bs=1234 count=50 status=none" io')
    sh("expGo")
    sh("expExport -F perfetto -o trace.json")
    events = [event for event in json.load(open("trace.json"))["traceEvents"] if event["ph"] == "X"]
    assert Counter(event["name"] for event in events) == by(sh("expView"), "call", "calls")
    assert sh(
        "sql \"SELECT sum(bytes) AS n FROM io_trace WHERE call = 'write' AND file = '/dev/null'\""
    ) == [{"n": 61700}]


@pytest.mark.once
def test_sql(sh, stacks):
    query = "SELECT function, sum(samples) AS samples FROM usertime WHERE host = 'host2' GROUP BY 1 HAVING sum(samples) ORDER BY 1"
    rows = sh(f'sql "{query}"')
    assert by(rows, "function", "samples") == {
        row["function"]: row["samples"] for row in sh("expView -h host2") if row["samples"]
    }
    sh("expSave -f saved.expdb")
    assert json.loads(output("sqlite3", "-json", "saved.expdb", query)) == rows
    for example in re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.S):
        assert json.loads(output("sqlite3", "-json", "saved.expdb", example)) and sh(
            f'sql "{" ".join(example.split())}"'
        )
    assert sh("sql \"SELECT 1 AS a, x'00ff' AS a, NULL AS b, 1e999 AS c\"") == [
        {"a": 1, "a:2": "00ff", "b": None, "c": None}
    ]

    # Before 3.27, SQLite has no VACUUM INTO.
    (version,) = sh("sql 'SELECT sqlite_version()'")[0].values()
    for statement in [
        "DELETE FROM texts",
        "ATTACH 'other.db' AS other",
        "VACUUM" if version.startswith("3.26.") else "VACUUM INTO 'other.db'",
        "PRAGMA user_version = 9",
        "CREATE TEMP TABLE t(a)",
        "BEGIN",
    ]:
        assert "can only read" in sh.fails(f'sql "{statement}"')
    assert "one statement" in sh.fails('sql "SELECT 1; DELETE FROM texts"')
    assert "no such table" in sh.fails('sql "SELECT * FROM absent"')
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT"
    assert "limit of" in sh.fails(f'sql "{endless} hex(zeroblob(1000000)) FROM n"')
    sh.send(f'sql "{endless} max(i) FROM n"')
    until(lambda: sh.process.send_signal(signal.SIGINT) or sh.has_spoken())
    assert "interrupted" in sh.reply()["error"]
    assert sh(f'sql "{query}"') == rows
