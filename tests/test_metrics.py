"""metrics, status and log: beside sysstat, through faults and rotation, and on one clock."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from harness import EXPSH, PATIENCE, ROOT, Program, by, until


def readings(sh, name, view="metrics"):
    return sh(f"expView {view} -v trace -m {name}")


def gather(sh, name, count, view="metrics"):
    until(lambda: sh("wait 100ms") and len(readings(sh, name, view)) >= count, f"{name} readings")
    return readings(sh, name, view)


def total(rows):
    return sum(row["value"] * row["span"] for row in rows)


def test_hosts_need_no_process(sh, expsh, cluster):
    assert sh("expCreate -h host1,host2 metrics interval=100ms")[0]["state"] == "running"
    sh("expGo")
    row = gather(sh, "kernel.all.cpu.idle", 6)[0]
    assert row.keys() >= {"time", "host", "metric", "instance", "value", "unit"}
    assert row["unit"] == "seconds/s"
    memory = int(cluster.host(1).run("grep MemTotal /proc/meminfo").split()[1]) * 1024
    assert by(sh("expView metrics -m mem.physmem"), "host", "value") == {
        "host1": memory,
        "host2": memory,
    }
    assert {row["instance"] for row in sh("expView -m network.interface -h host2")} == {
        "lo",
        "eth0",
    }
    sh("expDetach -h host1 metrics")
    stopped = len(sh("expView metrics -v trace -h host1"))
    gather(sh, "mem.physmem", len(readings(sh, "mem.physmem")) + 3)
    assert len(sh("expView metrics -v trace -h host1")) == stopped
    sh("expSetParam names=kernel.percpu.cpu.user")
    assert gather(sh, "kernel.percpu", 1)[0]["instance"] == "cpu0"
    assert sh("list -v exp")[0]["processes"] == 0 and sh("list -v threads") == []
    assert "no process" in sh.fails("expAttach -h host1 pcsamp")
    sh("expSave -f m.expdb")
    sh("expClone")
    assert {row["host"] for row in gather(sh, "kernel.percpu", 1)} == {"host2"}
    sh("expClose all")

    table = expsh("-e", "expView metrics5 -v time", "m.expdb").stdout
    assert re.search(r"time +host +user +sys +iowait +load +mem avail +disk read", table)
    assert "Times on two hosts agree within" in table
    query = "SELECT DISTINCT value FROM metrics WHERE metric = 'mem.physmem'"
    assert float(subprocess.check_output(["sqlite3", "m.expdb", query])) == memory
    sh("expRestore m.expdb")
    sh("expEnable")
    gather(sh, "kernel.percpu", len(readings(sh, "kernel.percpu")) + 1)


def test_they_go_with_processes(sh, start, user_host):
    program = start(user_host, "split")
    sh(f"expCreate {program.target} pcsamp metrics interval=100ms names=proc")
    before = program_time(program)
    gather(sh, "proc.psinfo.utime", 2)
    sh("expGo &")
    until(lambda: program.order()[1] > before + 0.3)
    sh("expPause")
    rows = gather(sh, "proc.psinfo.utime", len(readings(sh, "proc.psinfo.utime")) + 2)
    assert total(rows) == pytest.approx(program_time(program) - before, abs=0.011)
    assert {row["instance"] for row in rows} == {str(program.pid)}
    assert len(sh("expView pcsamp -v processes")) == len(sh("list -v pids")) == 1
    assert {member["pid"] for row in sh("expStack") for member in row["members"]} == {program.pid}
    sh("expGo &")
    program.finish()
    assert sh("wait")[0]["reason"] == "exited"


def program_time(program):
    return int((program.proc / "stat").read_text().split()[13]) / 100


def test_browsing_and_refusals(sh):
    rows = by(sh("list -v metrics disk"), "name", "kind")
    assert rows["disk.dev.write_bytes"] == "counter" and all(n.startswith("disk.") for n in rows)
    assert all(row["summary"] and row["unit"] for row in sh("list -v metrics metrics"))
    for command, words in {
        "metrics names=dsk": "no metric's name begins with 'dsk'",
        "metrics interval=1ms": "at least 100ms",
        "status": "needs a command",
        "log file=/dev/zero": "not a regular file",
        "log file=x match='a('": "no regular expression",
    }.items():
        assert words in sh.fails(f"expCreate {command}")
    sh("expCreate metrics")
    assert "no -v threads" in sh.fails("expView -v threads")
    assert "did you mean 'value'" in sh.fails("expView where valu > 1")
    assert "part of the run" in sh.fails("expView -v changes")
    assert "no place for metrics" in sh.fails("expExport -F pprof -o x")


@pytest.mark.once
def test_figures_agree_with_sar_and_iostat(sh, started, tmp_path):
    """Their readings lie between two of ours on either side, which bound what they can have seen."""
    sh("expCreate metrics interval=100ms")
    gather(sh, "kernel.all.pswitch", 1)

    def totals():
        gather(sh, "kernel.all.pswitch", len(readings(sh, "kernel.all.pswitch")) + 1)
        rows = sh("expView metrics -v trace -m kernel.all.pswitch,kernel.all.cpu,disk.dev")
        names = {(row["metric"], row["instance"]) for row in rows}
        return {n: total(r for r in rows if (r["metric"], r["instance"]) == n) for n in names}

    def waiting_reader(peer):
        """sar has its child do the reading. Both tools wait in pause() for SIGALRM."""
        reader = int(subprocess.getoutput(f"pgrep -P {peer.pid}") or peer.pid)
        return Path(f"/proc/{reader}/syscall").read_text().startswith("34 ") and reader

    def uptime():
        """The clock by which both tools turn counts into rates."""
        return float(Path("/proc/uptime").read_text().split()[0])

    # Their interval never ends by itself: the test ends it, however long the load has taken.
    first, began = totals(), uptime()
    peers = [
        subprocess.Popen(command.split(), stdout=subprocess.PIPE, env={"LC_ALL": "C"})
        for command in ("/usr/bin/iostat -o JSON -dxy 600 1", "/usr/bin/sar -w 600 1")
    ]
    try:
        until(lambda: all(map(waiting_reader, peers)))
        waiting_since = uptime()
        inner = totals()
        (tmp_path / "load").write_bytes(bytes(32 << 20))
        subprocess.run(["sync", tmp_path / "load"], check=True)
        gather(sh, "kernel.all.pswitch", 40)
        later = totals()
        shortest = uptime() - waiting_since
    finally:
        for reader in filter(None, map(waiting_reader, peers)):
            os.kill(reader, signal.SIGALRM)
    iostat, sar = (peer.communicate(timeout=PATIENCE)[0] for peer in peers)
    longest, last = uptime() - began, totals()

    theirs = {("kernel.all.pswitch", ""): float(sar.split()[-1])}
    for disk in json.loads(iostat)["sysstat"]["hosts"][0]["statistics"][0]["disk"]:
        theirs["disk.dev.write_bytes", disk["disk_device"]] = disk["wkB/s"] * 1024
        theirs["disk.dev.write", disk["disk_device"]] = disk["w/s"]
    for name in theirs.keys() & last.keys():
        assert (later[name] - inner[name]) * 0.99 <= theirs[name] * longest
        assert theirs[name] * shortest <= (last[name] - first[name]) * 1.01
    assert ("kernel.all.pswitch", "") in last


def test_status_reads_what_servers_print(sh, tmp_path):
    (tmp_path / "json").write_text(
        '{"a": {"b": 1.5, "n": {"$numberLong": "7"}}, "up": true, "q": [3, 4], "v": "7.0.1"}'
    )
    (tmp_path / "lines").write_bytes(
        b"# Server\r\nclients:2\r\nhuman:1.5M\r\ndb0:keys=5,expires=0\r\nMemFree:  12 kB\r\n"
        b'blks_read|9\r\nhits{code="200"} 1e3\r\nversion:7.0.15\r\n'
    )
    sh(f"expCreate status@json command='cat {tmp_path}/json'")
    sh(f"expAttach status@lines command='cat {tmp_path}/lines'")
    gather(sh, "up,clients", 2)
    assert {(r["metric"], r["instance"], r["value"], r["unit"]) for r in sh("expView metrics")} == {
        ("a.b", "", 1.5, ""),
        ("a.n", "", 7, ""),
        ("up", "", 1, ""),
        ("q", "0", 3, ""),
        ("q", "1", 4, ""),
        ("clients", "", 2, ""),
        ("db0.keys", "", 5, ""),
        ("db0.expires", "", 0, ""),
        ("MemFree", "", 12, "kB"),
        ("blks_read", "", 9, ""),
        ("hits", 'code="200"', 1000, ""),
    }
    assert [row["name"] for row in sh("list -v metrics db0")] == ["db0.expires", "db0.keys"]


def test_rates_across_wraps_resets_and_gaps(sh, tmp_path):
    values = [2**32 - 30, 2**32 - 10, 15, 20, 3, 10, "fail", 1000, 1004]
    (tmp_path / "values").write_text("".join(f"n: {value}\n" for value in values))
    command = f"cd {tmp_path}; head -1 values; sed -i 1d values"
    sh(f"expCreate status counters=n interval=100ms command='{command}'")
    rows = gather(sh, "n", 5, "status")
    assert [total([row]) for row in rows] == pytest.approx([20, 25, 5, 7, 4])
    assert "1 rates are missing where a counter was reset" in sh.warnings


def test_a_command_that_fails_or_hangs_is_tried_again(sh, host, folder):
    script = f"{folder}/status"

    def becomes(text, words):
        host.run(f"echo '{text}' > {script}.new; mv {script}.new {script}")
        until(lambda: sh("wait 100ms") and sh.ask("expView status") and words in sh.warnings, words)

    host.run(f"echo 'echo no server >&2; exit 3' > {script}")
    sh(f"expCreate -h host1 status interval=100ms timeout=2s command='sh {script}'")
    becomes("echo no server >&2; exit 3", "runs of the command failed: status 3: no server")
    becomes("sleep 1000", "had not ended after timeout=2s")
    becomes("yes", "more than the limit of 8 MiB")
    becomes("echo {", "its JSON is faulty")
    host.run(f"echo 'echo up: 1' > {script}")
    gather(sh, "up", 1)
    assert len([e for e in sh.seen("warning") if "tried again" in e["message"]]) <= 1
    assert not host.pids("yes") and "sleep 1000" not in host.run("ps -eo args")


def test_a_log_is_followed_through_rotation(sh, host, folder):
    def lines():
        return [row["text"] for row in sh("expView log")]

    def after(script, *more):
        expected.extend(more)
        host.run(f"cd {folder}; {script}")
        until(lambda: len(lines()) >= len(expected))
        assert lines() == expected

    expected = []
    host.run(f"echo 'old took 1ms' > {folder}/log")
    sh(f"expCreate -h host1 log file={folder}/log match='took (\\d+)ms'")
    after("printf 'other\\na took 2ms\\r\\nb to' >> log", "a took 2ms")
    after("echo ok 3ms >> log", "b took 3ms")
    after(
        "mv log log.1; echo c took 4ms >> log.1; echo d took 5ms > log", "c took 4ms", "d took 5ms"
    )
    after("echo e took 6ms >> log.1", "e took 6ms")
    after("echo emptied, and longer: took 7ms > log", "emptied, and longer: took 7ms")
    after("rm log log.1; printf 'took 8ms %05000d\\n' 0 > log", "took 8ms " + "0" * 4087)
    assert "1 lines were cut" in sh.warnings
    (row,) = sh("expView metrics")
    assert (row["metric"], row["value"], row["max"], row["unit"]) == ("value", 5, 8, "ms")
    assert [row["value"] for row in sh('expView log where value > 5 && text ~ "e*"')] == [6, 7]

    host.run(f"seq -f 'took %gms' 20000 >> {folder}/log")
    until(lambda: sh.total("log -v hosts,timeline", "lines") == 20007)
    kept = len(lines())
    assert (
        kept + int(re.search(r"(\d+) lines and their numbers were dropped", sh.warnings)[1])
        == 20007
    )


def test_a_plugin_for_hosts(sh, serve, host):
    sh(f"loadCollector {EXPSH.removesuffix('expsh')}plugins/sockets.so")
    sh("expCreate -h host1,host2 sockets interval=0.05")
    until(
        lambda: {r["host"] for r in sh('expView sockets where protocol == "TCP"')}
        == {"host1", "host2"}
    )
    assert all(row["sockets"] >= 2 for row in sh('expView sockets where protocol == "TCP"'))


def test_no_reply_comes_before_its_request(cluster, sh, start, started, host):
    skew = "unshare --time --monotonic 3600 --fork"
    cluster.add_account("rootahead", f'exec {skew} /bin/sh "$@"', uid=0)
    started.append(Program([*skew.split(), "/srv/bin/points"], cluster.host(2, "rootahead")))
    programs = [started[-1], start(host, "points")]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target} trace classes=STEPS")
    for program in programs * 200:
        program.order("step 1")
    reply = sh.ask("expView trace -v trace")
    rows = sorted(reply["rows"], key=lambda row: (row["data"], row["host"] == "host1"))
    error = reply["about"]["clock_error"]
    assert len(rows) == 400 and 0 < error < 0.5
    assert all(b["time"] >= a["time"] - error for a, b in zip(rows, rows[1:]))
    assert sum(row["clock_error"] for row in sh("list -v hosts")) >= error * 0.999


def test_a_table_rolls_at_the_terminal(terminal):
    screen = terminal()
    screen.run("expCreate -h host1,host2 metrics interval=100ms", "running]>")
    screen.type("expView metrics -v time,live", "Enter")
    until(lambda: len(re.findall(r"^ *[\d.]+ +host[12] .*GiB", screen.screen(), re.M)) > 40)
    until(lambda: not re.search(r"^ *0\.1 +host1", screen.screen(), re.M))
    assert "mem avail" in screen.screen()
    screen.type("q")
    screen.sees("running]>")


@pytest.mark.once
@pytest.mark.release
def test_the_docs_stall(sh, serve, started, host, browser):
    serve(host, *"redis-server --dir /tmp --enable-debug-command yes".split(), port=6379)
    serve(host, *"redis-cli -r -1 -i 0.002 ping".split())
    client = "a=$(date +%s%3N); redis-cli debug sleep 2; echo took $(($(date +%s%3N) - a))ms"
    host.run(": > /tmp/client.log")
    commands = re.findall(r"^    expsh> (.*)", (ROOT / "docs/metrics.md").read_text(), re.M)
    for command in commands[:4]:
        sh(command)
    gather(sh, "total_commands_processed", 10)
    host.run(f"({client}) >> /tmp/client.log")
    gather(sh, "total_commands_processed", len(readings(sh, "total_commands_processed")) + 10)

    (line,) = sh(commands[5])
    assert len(sh(commands[6])) == 2
    span = f"{line['time'] - 1.5:.1f}s:{line['time'] - 0.6:.1f}s"
    changes = {row["name"]: row for row in sh(commands[7].replace("2.2s:3.8s", span))}
    counter = changes["total_commands_processed"]
    assert counter["inside"] < counter["outside"] / 3
    assert changes["debugCommand"]["score"] >= changes["epoll_wait"]["score"] * 0.3
    assert changes["debugCommand"]["inside"] > 0.7 > changes["debugCommand"]["outside"]
    assert "debugCommand" in sh(commands[8].replace("2.2s:3.8s", span))[0]["stack"]

    browser.open(sh(f"expView -gui wallclock -v calltrees -I {span}")[0]["url"])
    browser.sees("What changed")
    browser.sees("debugCommand", "main .metrics")
    assert browser.ink("main .metrics canvas >> nth=1")[1] > 100
    sh("expExport -F html -o page.html")
    browser.open(f"file://{subprocess.check_output('pwd', text=True).strip()}/page.html")
    browser.click("Metrics")
    browser.sees("log 1 line")
