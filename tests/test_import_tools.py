"""expImport on what monitors, debuggers and loggers write, with their usual options."""

import json
import subprocess

import pytest
from harness import by
from test_import import NOON, load, rows_of, zone  # noqa: F401: zone is a fixture


def remarks(reply):
    assert reply["ok"], reply
    return "\n".join(reply["messages"])


def series(sh, metric):
    """Each instance's values. It closes the experiment."""
    found = {}
    for row in sh(f"expView metrics -v trace -m {metric}"):
        found.setdefault(row["instance"], []).append(row["value"])
    sh("expClose")
    return found


def stacks(sh):
    found = {">".join(r["stack"]): r["samples"] for r in sh("expView stacks -v fullstack")}
    sh("expClose")
    return found


def gpu_table(column, names, rounds=3, lag=3):
    """As nvidia-smi writes it: each GPU is asked some milliseconds after the one before."""
    return (
        f"timestamp, {column}, pstate, utilization.gpu [%], power.draw [W], fan.speed [%]\n"
        + "".join(
            f"2026/03/14 13:00:{second:02}.{100 + lag * gpu}, {name}, P{(second + gpu) % 3}, "
            f"{50 * gpu + second} %, {70 + gpu}.25 W, [N/A]\n"
            for second in range(rounds)
            for gpu, name in enumerate(names)
        )
    )


def test_each_device_has_a_series_of_its_own(sh):
    for column, names, lag in [
        ("index", ["0", "1"], 3),
        ("index", ["2", "5"], 0),
        ("uuid", ["GPU-a1", "GPU-b2"], 3),
        ("card", ["0", "1"], 3),
        ("card", ["0.0", "1.0"], 3),
        ("name", ["Tesla T4", "A100"], 3),
    ]:
        assert f"the instance: {column}\n" in remarks(load(sh, gpu_table(column, names, lag=lag)))
        assert by(sh("expView metrics -m power"), "instance", "value") == dict(
            zip(names, (70.25, 71.25))
        )
        assert series(sh, "utilization") == {names[0]: [0, 1, 2], names[1]: [50, 51, 52]}
    load(sh, gpu_table("index", "01", rounds=1))
    assert series(sh, "utilization") == {"0": [0], "1": [50]}


def test_processes_that_come_and_go(sh):
    rows = [(0, 7, 1), (0, 90, 2), (1, 7, 3), (1, 90, 4), (1, 95, 5), (2, 7, 6), (2, 95, 7)]
    load(sh, "time,PID,rss\n" + "".join(f"{NOON + t},{pid},{rss}\n" for t, pid, rss in rows))
    assert series(sh, "rss") == {"7": [1, 3, 6], "90": [2, 4], "95": [5, 7]}


@pytest.mark.once
def test_the_cpus_of_sadf(sh):
    subprocess.run("sar -o sa 1 2".split(), check=True, stdout=subprocess.DEVNULL)
    text = subprocess.check_output("sadf -d sa -- -P ALL".split(), text=True, env={"LC_ALL": "C"})
    expected = {}
    for cells in (line.split(";") for line in text.splitlines()[1:]):
        expected.setdefault(cells[3], []).append(float(cells[-1]))
    load(sh, text)
    assert series(sh, "%idle") == expected
    text = subprocess.check_output("sadf -j sa".split(), text=True)
    assert "sadf -d" in load(sh, text)["error"]


def test_numbers_that_name_nothing_stay_metrics(sh):
    for name, times, values in [
        ("index", range(6), [0, 1, 2, 3, 4, 5]),
        ("index", range(6), [41, 43, 41, 41, 44, 43]),
        ("busy", range(6), [0, 1, 0, 1, 0, 1]),
        ("pid", range(6), [7, 7, 7, 9, 9, 9]),
        ("latency", [0, 0, 1, 1, 2, 2], [5, 9, 5, 9, 5, 9]),
    ]:
        text = f"time,{name}\n" + "".join(f"{NOON + t},{v}\n" for t, v in zip(times, values))
        assert ("instance=COLUMN" in remarks(load(sh, text))) == (name == "latency")
        assert series(sh, name) == {"": values}


def test_the_instance_can_be_named(sh):
    text = gpu_table("slot", ["4", "9"])
    load(sh, text, "instance=Slot")
    assert series(sh, "utilization") == {"4": [0, 1, 2], "9": [50, 51, 52]}
    load(sh, gpu_table("index", "01"), "instance=none")
    assert series(sh, "index") == {"": [0, 1] * 3}
    assert "no column 'slit'" in load(sh, text, "instance=slit")["error"]
    assert "another use" in load(sh, text, "instance=timestamp")["error"]


def test_many_readings_of_one_time_are_all_kept(sh):
    load(sh, "time,n\n" + "".join(f"{NOON},{n}\n" for n in range(50_000)))
    assert sh("sql 'SELECT count(DISTINCT value) AS n FROM metrics'") == [{"n": 50_000}]


@pytest.mark.once
def test_iostat_as_json_and_pretty(sh):
    def iostat(*options):
        command = ["iostat", "-t", "-x", *options, "1", "2"]
        return subprocess.check_output(command, text=True, env={"S_TIME_FORMAT": "ISO"})

    def metrics(text):
        assert load(sh, text)["rows"][0]["format"] == "iostat"
        rows = sh("expView metrics")
        sh("expClose")
        return {(r["host"], r["metric"], r["instance"], r["unit"]): r["value"] for r in rows}

    text = iostat("-o", "JSON")
    found = metrics(text)
    assert metrics(f"# under load\n{text}") == found
    assert found.keys() == metrics(iostat()).keys() == metrics(iostat("--pretty")).keys()
    (host,) = json.loads(text)["sysstat"]["hosts"]
    report = host["statistics"][1]
    idle = found[host["nodename"], "kernel.all.cpu.idle", "", "seconds/s"]
    assert idle == pytest.approx(report["avg-cpu"]["idle"] / 100 * host["number-of-cpus"])
    for disk in report["disk"]:
        key = host["nodename"], "disk.dev.write_bytes", disk["disk_device"], "bytes/s"
        assert found[key] == pytest.approx(disk["wkB/s"] * 1024)
    assert "iostat's JSON is faulty" in load(sh, text[:-20])["error"]
    assert "idle is no number" in load(sh, text.replace('"idle":', '"idle": "", "x":'))["error"]
    assert "with -t" in load(sh, text.replace("timestamp", "other"))["error"]


def test_dates_as_programs_write_them(sh):
    for stamp, seconds in [
        ("2026-3-14 13:0:3", 3),
        ("2026-03-14 13:00:03:250", 3.25),
        ("\x1b[1;32m2026-03-14\u00a013:00:03\x1b[0m", 3),
        ("26-03-14 13:00:03", 3),
        ("26/3/14 13:00:03", 3),
        ("14/03/26 13:00:03", 3),
        ("14.03.26 13:00:03", 3),
        ("260314 13:00:03", 3),
        ("260314 130003 148", 3),
        ("I0314 13:00:03.500000 77 main.cc:9]", 3.5),
        ("03-14 13:00:03.500 77 77 I", 3.5),
        ("2026年03月14日 13時00分03秒", 3),
        ("2026年  3月 14日 土曜日 21:00:03 JST", 3),
        ("西元2026年03月14日 (週六) 下午01時00分03秒", 3),
        ("2026년 03월 14일 오후 01시 00분 03초", 3),
        ("2026. 03. 14. (토) 21:00:03 KST", 3),
    ]:
        assert load(sh, f"{stamp} started\n")["ok"], stamp
        assert [row["time"] for row in rows_of(sh, "log")] == [seconds], stamp
        sh("expClose")


def test_the_place_of_a_two_digit_year_is_said(sh):
    for days, more, said, first in [
        (["24-03-18", "24-03-19"], "", "come first", "2024-03-18"),
        (["18-03-24", "19-03-24"], "", "come last", "2024-03-18"),
        (["24-03-18"], "", "come last", "2018-03-24"),
        (["24-03-18"], "dates=ymd", "", "2024-03-18"),
        (["24-03-30"], "", "come first", "2024-03-30"),
        (["240318"], "", "YYMMDD", "2024-03-18"),
    ]:
        text = remarks(load(sh, "".join(f"{day} 12:00:00 x\n" for day in days), more))
        assert said in text and f"from {first}" in text, days
        sh("expClose")
    assert "dates=ymd" in load(sh, "10-03-04 12:00:00 x\n")["error"]


def test_differential_folded_stacks(sh):
    text = "main;a 4 1\nmain;b 0 2\nmain;c 3 0\n"
    assert "two counts" in remarks(load(sh, text))
    assert stacks(sh) == {"main>a": 1, "main>b": 2}
    load(sh, text, "side=before")
    assert stacks(sh) == {"main>a": 4, "main>c": 3}
    load(sh, text, "side=none")
    assert stacks(sh) == {"main>a 4": 1, "main>b 0": 2}
    load(sh, "main;worker 4 1\nmain;b 2\n")
    assert stacks(sh) == {"main>worker 4": 1, "main>b": 2}
    assert "line 1: it has one count" in load(sh, "main;b 2\n", "side=after")["error"]


@pytest.mark.once
@pytest.mark.parametrize(
    "plain, others",
    [
        (
            "gdb -batch -ex 'thread apply all bt'",
            [
                "gdb -batch -ex 'thread apply all bt full' -ex frame -ex up -ex 'thread 2'",
                "gdb -batch -ex 'thread apply all frame' -ex 'thread apply all bt' -ex bt",
            ],
        ),
        ("gdb -batch -ex bt", ["gdb -batch -ex frame -ex bt -ex up -ex 'frame 0'"]),
        ("eu-stack", ["eu-stack -a", "eu-stack -m", "eu-stack -a -b -m -s"]),
    ],
    ids=["all threads", "one thread", "eu-stack"],
)
@pytest.mark.matrix
def test_options_of_debuggers_change_no_stack(sh, start, plain, others):
    program = start(None, "nest", "dozing")
    program.assert_runs()  # a thread that is still in clone has no stack to unwind
    subprocess.run(["kill", "-STOP", str(program.pid)], check=True)

    def stacks_from(tool):
        load(sh, subprocess.check_output(f"date; {tool} -p {program.pid}", shell=True, text=True))
        return stacks(sh)

    expected = stacks_from(plain)
    assert any("main" in stack.split(">") for stack in expected)
    for tool in others:
        assert stacks_from(tool) == expected, tool


def test_backtraces_of_several_processes_with_sources(sh):
    text = f"{NOON}\n" + "".join(
        f"PID {pid} - process\nTID {pid}:\n#0  0x1     poll@@GLIBC_2.2.5 - /lib/libc.so.6\n"
        f"    ../poll.c:29:10\n#1  \x1b[34m0x2\x1b[m - 1 - /bin/app\n"
        for pid in (7, 8)
    )
    load(sh, text)
    assert by(sh("expView -v processes"), "pid", "samples") == {7: 1, 8: 1}
    assert [(r["file"], r["line"]) for r in sh("expView -v statements") if r["samples"]] == [
        ("../poll.c", 29)
    ]
    assert stacks(sh) == {"[unknown]>poll": 2}
    reply = load(sh, f"{NOON}\n#0  0x1 in f ()\n(More stack frames follow...)\n")
    assert "lack their outer frames" in reply["warnings"][0]
