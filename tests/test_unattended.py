"""Collection that goes on without the shell, on hosts that are reached over SSH."""

import random
import re

import pytest
from harness import by, until

DEFAULT_FOLDER = "/tmp/.expsh-4242"


class Tally:
    """Programs that make a known number of calls, and a saved experiment that counts them."""

    def __init__(self, start, open_shell, hosts, params, counting):
        self.open_shell = open_shell
        self.programs = [start(host, "errands") for host in hosts]
        self.calls = 0
        self.sh = open_shell("--heartbeat", "2s")
        self.sh(f"expCreate -v running {' '.join(each.target for each in self.programs)}")
        self.sh(f"setProbe 'target:entry {{ @calls = count(); {counting} }}'")
        self.work()
        self.sh("expSave -f run.expdb")
        self.sh(f"expSetParam unattended=10m {params}")

    def work(self, calls=1000):
        for program in self.programs:
            program.order(str(calls))
            self.calls += calls

    def reopen(self):
        self.sh = self.open_shell("--heartbeat", "2s", "run.expdb")
        return self.sh

    def counted(self):
        return by(self.sh("expView probe"), "aggregation", "value")["@calls"]

    def finish(self):
        self.sh("expDetach")
        for program in self.programs:
            assert not spools(program.host)
            until(program.is_free)
            program.finish()


@pytest.fixture
def tally(cluster, start, open_shell, host):
    def tally(params="", hosts=(host,), counting=""):
        return Tally(start, open_shell, hosts, params, counting)

    yield tally
    for number in (1, 2, 3):
        cluster.host(number).mend()
        cluster.host(number).run("rm -rf /tmp/.expsh-*/expsh-spool-* /tmp/.expsh-*/unattended-*")


def spools(host, folder=DEFAULT_FOLDER):
    return host.run(f"find {folder} -name '*.spool' 2>/dev/null", check=False).split()


def spooled(host, folder=DEFAULT_FOLDER):
    return int(host.run(f"find {folder} -name '*.spool' -exec cat {{}} + | wc -c"))


def test_a_later_shell_carries_on(cluster, tally):
    run = tally(hosts=[cluster.host(1), cluster.host(2, "root")])
    assert "is in memory" in run.sh.event("warning")["message"]
    run.work()
    run.sh.close()
    run.work()

    sh = run.reopen()
    assert run.counted() < run.calls and "expEnable fetches it" in sh.warnings
    sh("expEnable")
    assert run.counted() == run.calls and not sh.warnings
    run.work()
    assert run.counted() == run.calls
    (status,) = sh("expStatus")
    assert (status["state"], status["unattended"], status["gaps"]) == ("running", 600, [])

    assert sh.end() == 0
    run.work()
    run.reopen()
    run.finish()
    assert run.counted() == run.calls and not run.sh.warnings


def test_the_shell_connects_again_by_itself(tally, host):
    run = tally()
    host.cut()
    run.sh.event("host_lost")
    run.work()
    assert run.counted() < run.calls and "out of reach" in run.sh.warnings
    host.mend()
    run.sh.event("host_back")
    run.work()
    assert run.counted() == run.calls and not run.sh.warnings
    assert run.sh("expStatus")[0]["gaps"] == []
    run.finish()


def test_pauses_and_breakpoints_end_with_the_shell(tally):
    run = tally()
    (program,) = run.programs
    run.sh("setBreak awkward")
    run.sh("expPause")
    run.sh.close()
    run.work()
    run.reopen()("expEnable")
    assert run.counted() == run.calls
    assert run.sh("list -v breaks") == []
    run.sh("setBreak awkward")
    program.send("1")
    assert run.sh("wait")[0]["function"] == "awkward"
    run.sh.close()
    assert program.line()
    run.calls += 1
    run.reopen()
    run.finish()
    assert run.counted() == run.calls


def disturb(cluster, tally, rounds):
    hosts = [cluster.host(1), cluster.host(2)]
    run = tally(hosts=hosts, counting="@sum = sum(arg0)")
    dice = random.Random(21)
    for _ in range(rounds):
        host = dice.choice(hosts)
        run.work(dice.randrange(5000))
        fate = dice.choice(["kill", "kill while fetching", "hang up", "cut"])
        if fate == "hang up":
            host.kill(*host.sessions(), check=False)
        elif fate == "cut":
            run.sh.events.clear()
            host.cut()
            run.work()
            run.sh.event("host_lost")
            host.mend()
        else:
            run.sh.close()
            run.work(dice.randrange(5000))
            run.reopen()
        if fate == "kill while fetching":
            run.sh.send("expEnable")
            run.sh.has_spoken(dice.random() / 2)
            run.sh.close()
            run.reopen()
        run.work(dice.randrange(5000))
        run.sh("expEnable")
        # A hang-up may be noticed only during that command, and the host then comes back later.
        until(lambda: {row["state"] for row in run.sh("list -v hosts")} == {"connected"})
    sums = by(run.sh("expView probe"), "aggregation", "value")
    each = run.calls // 2
    assert sums == {"@calls": run.calls, "@sum": each * (each - 1)}
    assert run.sh("expStatus")[0]["gaps"] == []
    run.finish()


@pytest.mark.once
def test_a_few_cuts_and_kills(cluster, tally):
    disturb(cluster, tally, 6)


@pytest.mark.release
def test_200_cuts_and_kills(cluster, tally):
    disturb(cluster, tally, 200)


def test_the_agent_ends_at_its_time(tally, host):
    run = tally("unattended=1s")
    (program,) = run.programs
    run.work()
    run.sh.close()
    until(lambda: not host.ours(), "the agent to end")
    assert program.is_free()
    counted = run.calls
    run.work()

    sh = run.reopen()
    sh("expEnable")
    assert run.counted() == counted
    assert "its time was up (unattended=1s)" in " ".join(sh("expStatus")[0]["gaps"])
    run.work(5)
    assert run.counted() == counted + 5
    run.finish()


def test_a_process_that_ends_meanwhile(tally, host):
    run = tally()
    run.sh.close()
    run.work()
    run.programs[0].finish()
    until(lambda: not host.ours(), "the agent to end")
    sh = run.reopen()
    sh("expEnable")
    assert run.counted() == run.calls and not sh.warnings
    (status,) = sh("expStatus")
    assert (status["state"], status["gaps"]) == ("exited", [])
    assert sh.end() == 0
    assert not spools(host)


def test_a_torn_spool_loses_only_its_end(tally, host):
    run = tally("unattended=1s")
    run.sh.close()
    run.work()
    until(lambda: not host.ours(), "the agent to end")
    host.run(f"truncate -s -5 {spools(host)[0]}")
    sh = run.reopen()
    sh("expEnable")
    assert run.counted() == run.calls
    assert "torn" in " ".join(sh("expStatus")[0]["gaps"])
    run.finish()


def test_a_killed_agent_leaves_what_it_has_written(tally, host):
    run = tally()
    run.sh.close()
    size = spooled(host)
    run.work()
    until(lambda: spooled(host) > size, "the spool to grow")
    host.kill(*host.pids("expsh-hostd"))
    until(lambda: not host.ours())
    run.reopen()("expEnable")
    assert run.counted() == run.calls
    assert "killed" in " ".join(run.sh("expStatus")[0]["gaps"])
    run.finish()


@pytest.fixture
def small_disk(host):
    host.run("mkdir /tmp/small; mount -t tmpfs -o size=64k,mode=1777 tmpfs /tmp/small")
    yield "/tmp/small"
    until(lambda: not host.ours())
    host.run("umount /tmp/small; rmdir /tmp/small")


def test_data_waits_in_memory_while_the_spool_cannot_be_written(small_disk, tally, host):
    run = tally(f"spool_dir={small_disk}", counting="@each[arg0] = count()")
    host.run(f"cat /dev/zero >{small_disk}/filler 2>/dev/null; true")
    run.sh.close()
    run.work(3000)
    run.programs[0].finish()
    run.reopen()("expEnable")
    assert run.counted() == run.calls
    assert run.sh("expStatus")[0]["gaps"] == []
    assert run.sh.end() == 0


def test_a_full_disk_loses_only_the_end(small_disk, tally, host):
    run = tally(f"unattended=1s spool_dir={small_disk}")
    stored = run.counted()
    host.run(f"cat /dev/zero >{small_disk}/filler 2>/dev/null; true")
    run.sh("setProbe 'target:entry { @each[arg0] = count() }'")
    run.sh.close()
    run.work(3000)
    until(lambda: not host.ours(), "the agent to end")
    host.run(f"rm {small_disk}/filler")
    run.reopen()("expEnable")
    assert run.counted() >= stored
    assert "torn or missing" in " ".join(run.sh("expStatus")[0]["gaps"])
    run.finish()


@pytest.mark.once
def test_a_filling_spool_gets_coarser_sums(tally, host):
    run = tally("spool_size=128KiB", counting="@each[arg0 % 100] = count()")
    run.sh.close()
    until(lambda: run.work(100) or spooled(host) > 64 << 10, "the spool to be half full")
    run.work()
    run.reopen()("expEnable")
    assert run.counted() == run.calls
    (gap,) = run.sh("expStatus")[0]["gaps"]
    assert "summed their data" in gap
    run.finish()


def test_a_full_spool_ends_the_collection(tally, host):
    run = tally("spool_size=64KiB", counting="@each[arg0] = count()")
    run.sh.close()
    until(lambda: run.work(100) or not host.ours(), "the spool to be full")
    run.work()
    run.reopen()("expEnable")
    assert "its spool was full" in " ".join(run.sh("expStatus")[0]["gaps"])
    assert 2000 < run.counted() < run.calls
    run.finish()


def test_only_the_same_user_reaches_a_waiting_agent(tally, host):
    listening = host.run("ss -Hltun")
    run = tally()
    run.sh.close()
    assert host.run("ss -Hltun") == listening
    (name,) = re.findall(r"@(expsh-4242-\S+)", host.run("ss -Hlx"))
    knock = (
        "import socket; s = socket.socket(socket.AF_UNIX); "
        f"s.connect(chr(0) + '{name}'); print(len(s.recv(1)))"
    )
    assert host.run(f'/usr/bin/python3 -c "{knock}"').strip() == "0"  # root is another user
    assert host.run(f"stat -c %a {spools(host)[0]}").strip() == "600"
    run.work()
    run.reopen()("expEnable")
    assert run.counted() == run.calls
    run.finish()


def test_the_doctor_shows_and_clears_leftovers(tally, host, sh):
    def states(options=""):
        rows = sh(f"doctor -h host1 {options}")
        return [row["state"] for row in rows if row["check"] == "spool"]

    run = tally()
    run.sh.close()
    (waiting,) = host.pids("expsh-hostd")
    assert states() == states("-v clear") == ["in use"]
    host.kill(waiting, signal="TERM")
    until(lambda: states() == ["left"])
    assert states("-v clear") == ["cleared"]
    assert states() == [] and not spools(host)
    run.programs[0].finish()


def test_clearing_by_force_ends_the_agent(tally, host, expsh):
    run = tally()
    run.sh.close()
    assert re.search(r"spool +cleared", expsh("doctor", "-h", "host1", "-v", "clear,force").stdout)
    until(lambda: not host.ours(), "the agent to end")
    run.programs[0].finish()


def test_bad_parameters(sh, start, host):
    program = start(host, "errands")
    assert "needs a saved experiment" in sh.fails(f"expCreate {program.target} unattended=1h")
    sh(f"expCreate -v running {program.target} pcsamp")
    sh("expSave -f run.expdb")
    assert "unattended" in sh.fails("expSetParam unattended=soon")
    assert "64KiB" in sh.fails("expSetParam spool_size=12")
    assert "must begin with /" in sh.fails("expSetParam spool_dir=here")
    assert "/proc/none" in sh.fails("expSetParam unattended=1h spool_dir=/proc/none")
    values = by(sh("list -v params"), "name", "value")
    assert (values["unattended"], values["spool_dir"], values["spool_size"]) == (0, "", 256 << 20)
    assert sh("expStatus")[0]["state"] == "running"
    program.finish()


def test_from_the_launch_line(tally, expsh, start, host, sh):
    program = start(host, "split")
    before = program.order()[1]
    said = expsh(*program.target.split(), "-o", "run.expdb", "pcsamp", "unattended=10m").stderr
    assert "goes on unattended for up to 10m" in said
    since = program.order()[1]
    until(lambda: program.order()[1] > since + 1)
    until_then = program.order()[1]
    assert "heavy" in expsh("-e", "expEnable", "-e", "expView pcsamp", "run.expdb").stdout
    expsh("-e", "expDetach", "run.expdb")
    after = program.order()[1]
    until(lambda: not host.ours())
    sh("expRestore run.expdb")
    assert until_then - since <= sh.total("pcsamp", "seconds") <= after - before
    program.finish()


def test_a_launched_program_runs_on(cluster, tally, open_shell, host):
    sh = open_shell()
    host.run("rm -f /tmp/go /tmp/used")
    script = "until [ -e /tmp/go ]; do sleep 0.05; done; /srv/bin/shift 0.5 /tmp/used"
    (cluster.shared / "later.sh").write_text(script)
    sh("expCreate -v running -h host1 -f 'sh /srv/later.sh' pcsamp")
    sh("expSave -f run.expdb")
    sh("expSetParam unattended=10m")
    assert sh.end() == 0
    host.run("touch /tmp/go")
    until(lambda: not host.ours(), "the program to end")
    used = float(host.run("cat /tmp/used").split()[1])
    sh = open_shell("run.expdb")
    sh("expEnable")
    assert sh.total("pcsamp -n shift", "seconds") == pytest.approx(used, rel=0.02)
    assert sh("wait")[0]["reason"] == "exited"


def test_the_output_file_is_there_from_the_start(open_shell, start, host, tmp_path, expsh):
    program = start(host, "split")
    one_shot = open_shell(*program.target.split(), "-o", "run.expdb", "pcsamp")
    until((tmp_path / "run.expdb").exists)
    since = program.order()[1]
    until(lambda: program.order()[1] > since + 2)
    one_shot.close()
    assert "heavy" in expsh("-e", "expView pcsamp", "run.expdb").stdout
    expsh("-h", "host1", "-n", "absent", "-o", "none.expdb", "pcsamp", status=1)
    assert not list(tmp_path.glob("none*"))
    program.finish()
