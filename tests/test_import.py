"""expImport, on files as programs and people write them."""

import calendar
import os
import subprocess
import time

import pytest
from harness import by, until

NOON = calendar.timegm((2026, 3, 14, 12, 0, 0))
CLEAN = [(0, "load", 1.5), (0, "bytes", 1234567), (10, "load", 2.25), (10, "bytes", 2000)]


@pytest.fixture(autouse=True)
def zone(surroundings, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")


def load(sh, text, more=""):
    with open("data", "w", newline="") as file:
        file.write(text)
    os.utime("data", (NOON + 100, NOON + 100))
    sh.send(f"expImport -f data {more}")
    return sh.reply()


def rows_of(sh, view="metrics"):
    reply = sh.ask(f"expView {view} -v trace")
    return [
        {**r, "time": round(r["time"] + reply["about"]["epoch"] - NOON, 3)} for r in reply["rows"]
    ]


def table(times, first="1.5,1234567", second="2.25,2000", header="time,load,bytes"):
    mark = header[-6]
    return f"{header}\n{times[0]}{mark}{first}\n{times[1]}{mark}{second}\n"


def both(pattern):
    return [pattern.replace("SS", seconds) for seconds in ("00", "10")]


def test_one_table_in_many_forms(sh):
    iso = both("2026-03-14T12:00:SSZ")
    forms = [
        table(both(pattern))
        for pattern in (
            "2026-03-14 13:00:SS",
            "2026-03-14T14:00:SS.000+02:00",
            "2026/03/14 12:00:SS UTC",
            "14.03.2026 13:00:SS",
            "14/03/2026 13:00:SS",
            "3/14/26 1:00:SS PM",
            '"March 14, 2026 at 1:00:SS pm"',
            "14-Mar-2026 13:00:SS",
            "Sat Mar 14 07:00:SS EST 2026",
            "20260314T120000Z".replace("00Z", "SSZ"),
        )
    ] + [
        table([NOON, NOON + 10]),
        table([NOON * 1000, NOON * 1000 + 10000]),
        "\ufeff" + table(iso).replace("\n", "\r\n"),
        "Load report\n,,\n\n" + table(iso).replace("\n", "\n\n") + ",,\n",
        table(iso, "1,5;1.234.567", "2,25;2 000", "Zeit;load;bytes"),
        table(iso, '1.5,"1,234,567"', ' 2.25 ,"2,000"'),
        table(iso).replace(",", "\t"),
        table(iso[::-1], "2.25,2000", "1.5,1234567"),
        table(both("2026-03-14,13:00:SS"), header="Date,Time,load,bytes"),
        "time,metric,value\n" + "".join(f"{NOON + t},{n},{v}\n" for t, n, v in CLEAN),
        f'{{"ts": {NOON}.0, "load": 1.5, "bytes": 1234567}}\n\n'
        f'{{"ts": {{"$date": "{iso[1]}"}}, "bytes": 2000, "load": 2.25, "note": "x"}}\n',
    ]
    for text in forms:
        reply = load(sh, text)
        assert reply["ok"], (text, reply)
        assert sorted((r["time"], r["metric"], r["value"]) for r in rows_of(sh)) == sorted(
            CLEAN
        ), text
        sh("expClose")


def test_doubts_and_faults_are_named(sh):
    iso = both("2026-03-14T12:00:SSZ")
    for text, words, remedy in [
        (table(both("03/04/2026 13:00:SS")), "dates=dmy or dates=mdy", "dates=dmy"),
        (table(iso, "1.500;7", "2.250;8", "time;load;bytes"), "line 2: '1.500'", "decimal=point"),
        (table(iso, '"1,500",7', "2,8"), "line 2: '1,500' could be", "decimal=comma"),
        (table(both("2026-10-25 02:30:SS")), "occurs twice", "zone=CEST"),
        (table([46095.5, 46095.6]), "spreadsheet's date", "start=2026-03-14"),
        (table([1, 2], header="step,load,bytes"), "time=NAME", "time=step"),
        (table(iso, "1.5"), "line 2: it has 2 cells", None),
        (table(iso) + f"{iso[1]},many,3\n", "line 4: 'many', under load", None),
        (table(iso, "#DIV/0!,", "2,3") + f"{iso[1]},2,3\n", "line 2: '#DIV/0!'", None),
        (table(iso) + "Total,3,4\n", "line 4: 'Total' is no date", None),
        (table(iso) + '"open,3,4\n', "line 4: a quote", None),
        (table(both("2026-02-30 12:00:SS")), "is no time", None),
        ('{"time": 1773489600, "a": 1}\n{"time": \n', "line 2: its JSON", None),
        (table(iso).encode("utf-16").decode("latin-1"), "UTF-8", None),
        ("", "neither times nor stacks", None),
    ]:
        assert words in load(sh, text).get("error", ""), text
        assert sh("list -v exp") == []
        if remedy:
            assert load(sh, text, remedy)["ok"]
            sh("expClose")


def test_hosts_instances_and_counters(sh):
    lines = [
        f"{NOON + 2 * t},{host},{disk},{start + 100 * t}\n"
        for t in range(3)
        for host, disk, start in (("a", "sda", 0), ("a", "sdb", 2**32 - 150), ("b", "sda", 7))
    ]
    text = "time,host,disk,n\n" + "".join(lines).replace(str(2**32 + 50), "50")
    assert load(sh, text, "counters=n --name disks")["rows"][0]["collector"] == "metrics@disks"
    assert {
        (r["host"], r["instance"], r["min"], r["max"], r["unit"]) for r in sh("expView metrics")
    } == {
        ("a", "sda", 50, 50, "/s"),
        ("a", "sdb", 50, 50, "/s"),
        ("b", "sda", 50, 50, "/s"),
    }
    assert [row["time"] for row in sh("expView metrics -v time -h b")] == [0, 2]


def test_what_is_older_joins_a_live_experiment(sh, expsh, host, folder):
    then = int(time.time()) - 600
    sh("expCreate -h host1 metrics")
    host.run(f'echo "time,old\n{then},1" > {folder}/a.csv')
    assert sh(f"expImport -h host1 -f {folder}/a.csv")[0]["collector"] == "metrics@a"
    sh("expSave -f all.expdb")
    rows = sh("expView metrics -v trace -m old,mem.physmem")
    assert rows[0]["time"] <= 0.1 and rows[0]["host"] == "host1"
    assert 599 < rows[1]["time"] - rows[0]["time"] < time.time() - then
    assert (
        "old"
        in expsh("-e", "expView metrics -I 0:1s", "-e", "expView -v timeline", "all.expdb").stdout
    )


def test_logs(sh):
    for stamp in (
        "Mar 14 13:00:SS db1 app[7]:",
        "7:M 14 Mar 2026 13:00:SS.000 *",
        '10.0.0.1 - - [14/Mar/2026:12:00:SS +0000] "GET /"',
        "2026-03-14 13:00:SS,000 INFO",
        "2026-03-14 13:00:SS.000 CET [99] LOG:",
    ):
        first, second = both(stamp)
        text = f"title\n{first} took 5ms\n{first} took 6ms\n{second} failed\n  and took 7ms\n"
        reply = load(sh, text, "match='took (\\d+)ms'")
        assert "1 line before the first time" in reply["warnings"][0]
        assert [(r["time"], r["value"]) for r in rows_of(sh, "log")] == [(0, 5), (0, 6), (10, 7)]
        sh("expClose")
        assert load(sh, text)["rows"][0]["count"] == 4
        sh("expClose")


def test_iostat(sh):
    text = subprocess.check_output(["iostat", "-t", "-x", "1", "2"], text=True, env={"LC_ALL": "C"})
    assert load(sh, text, "dates=mdy")["rows"][0]["format"] == "iostat"
    report = text.split("avg-cpu")[2].splitlines()
    idle = float(report[1].split()[-1]) / 100 * os.cpu_count()
    assert sh("expView metrics -m kernel.all.cpu.idle")[0]["value"] == pytest.approx(idle)
    headings, *disks = (line.split() for line in report[3:] if line)
    assert by(sh("expView metrics -m disk.dev.write_bytes"), "instance", "value") == pytest.approx(
        {disk[0]: float(disk[headings.index("wkB/s")]) * 1024 for disk in disks}
    )


def test_folded_stacks_come_back_as_they_were(sh):
    text = "main;f<a, b>(int);g 3\nmain;h 12\n"
    assert load(sh, text)["rows"][0]["count"] == 15
    assert by(sh("expView"), "function", "inclusive_samples")["main"] == 15
    sh("expExport -F folded -o out")
    assert sorted(open("out")) == sorted(text.splitlines(True))


@pytest.mark.once
@pytest.mark.parametrize("tool", ["gdb -batch -ex 'thread apply all bt' -p", "eu-stack -p"])
def test_a_loop_of_backtraces(sh, start, tool):
    program = start(None, "nest", "dozing")
    until(lambda: len(program.threads()) == 2)
    loop = f"for t in 0 5; do date -d @$(({NOON} + t)); {tool} {program.pid}; done"
    assert load(sh, subprocess.check_output(loop, shell=True, text=True))["rows"][0]["count"] == 4
    assert by(sh("expView -v threads"), "tid", "samples") == dict.fromkeys(program.threads(), 2)
    assert by(sh("expView -v time"), "time", "samples") == {0: 2, 5: 2}
    samples = by(sh("expView"), "function", "inclusive_samples")
    assert samples["main"] == samples["dozing"] == 2
