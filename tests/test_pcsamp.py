"""Are the numbers true?"""

import os
import re
import shutil
import subprocess

import pytest
from harness import by, until

UNSAMPLED = "[kernel or unsampled]"
INTERRUPTS = "ptrace interrupts (fallback)"
MECHANISMS = [
    ("user", "", "perf events"),
    ("root", "", "perf events"),
    ("user", "-t 1", "perf events, a ring a thread"),
    ("noperf", "", INTERRUPTS),
]


def share_of_heavy(rows):
    seconds = by(rows, "function", "seconds")
    return 100 * seconds["heavy"] / (seconds["heavy"] + seconds["light"])


@pytest.mark.parametrize("account, threads, mechanism", MECHANISMS)
@pytest.mark.once
@pytest.mark.matrix
def test_known_split_on_two_hosts(cluster, sh, start, account, threads, mechanism):
    hosts = [cluster.host(number, account) for number in (1, 2)]
    programs = [start(host, "split") for host in hosts]
    logins = ",".join(host.login for host in hosts)
    sh(f"expCreate -v running -h {logins} -n split {threads} pcsamp sampling_rate=1000")
    assert ("interrupts" in sh.warnings) == (mechanism == INTERRUPTS)
    rows = sh.collect(5000)
    assert abs(share_of_heavy(rows) - 75) < 3 and rows[0]["function"] == "heavy"
    # An interrupt is itself time in the kernel, which the thread is charged for.
    assert by(rows, "function").get(UNSAMPLED, 0) < (15 if mechanism == INTERRUPTS else 4)
    assert sum(row["percent"] for row in rows) == pytest.approx(100, abs=0.01)
    assert set(by(sh("expView -v hosts"), "host")) == {host.login for host in hosts}
    mechanisms = {use["mechanism"] for use in sh("expStatus")[0]["collectors"][0]["mechanisms"]}
    assert mechanisms == {mechanism}
    sh("expDetach")
    for program in programs:
        assert program.is_free()
        program.finish()


def test_time_that_a_held_up_agent_did_not_see_is_unsampled(cluster, sh, start):
    host = cluster.host(1, "noperf")
    program = start(host, "split")
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")
    sh.collect(100)
    (agent,) = host.pids("expsh-hostd")
    host.kill(agent, signal="STOP")
    before = program.order()[1]
    until(lambda: program.order()[1] > before + 0.5)
    host.kill(agent, signal="CONT")
    sh.collect(sh.total() + 100)
    sh("expDetach")
    assert by(sh("expView"), "function", "seconds")[UNSAMPLED] > 0.45
    (heaviest,) = sh("sql 'SELECT max(seconds / samples) AS seconds FROM pcsamp WHERE samples'")
    assert heaviest["seconds"] <= 0.023  # three periods and 20 ms


@pytest.mark.parametrize("build", ["split-nopie", "split-static", "split-lld"])
@pytest.mark.matrix
def test_names_and_lines_in_any_build(sh, start, host, build):
    sh(f"expCreate -v running {start(host, build).target} pcsamp sampling_rate=2000")
    rows = sh.collect(1500)
    assert abs(share_of_heavy(rows) - 75) < 6
    assert rows[0]["object"] == build
    top = sh("expView pcsamp1 -v statements")[0]
    assert "LOOP(300000)" in open(top["file"]).readlines()[top["line"] - 1]
    assert sh("expView -v linkedobjects")[0]["object"] == build


def test_stripped_code_is_named_by_offset(sh, start, host):
    sh(f"expCreate -v running {start(host, 'split-stripped').target} pcsamp sampling_rate=2000")
    first, second = sh.collect(1000)[:2]
    assert re.fullmatch(r"split-stripped\+0x[0-9a-f]+", first["function"])
    assert 2 < first["seconds"] / second["seconds"] < 4.5


def test_cpp_names(sh, start, host):
    sh(f"expCreate -v running {start(host, 'shapes').target} pcsamp sampling_rate=1000")
    names = set(by(sh.collect(200), "function"))
    assert "void geometry::smooth<double>(double volatile*)" in names
    assert any(name.startswith("geometry::Mesh::refine(int)") for name in names)


def test_library_loaded_later(sh, start, user_host):
    program = start(user_host, "loader")
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=500")
    program.order("/srv/bin/library.so")
    top = next(row for row in sh.collect(200) if row["samples"])
    assert (top["function"], top["object"]) == ("library_work", "library.so")


def test_replaced_binary_keeps_its_names(cluster, sh, start, host):
    copy = cluster.shared / "bin/replaced"
    shutil.copy(cluster.shared / "bin/split", copy)
    program = start(host, "replaced")
    copy.unlink()
    shutil.copy(cluster.shared / "bin/crowd", copy)
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")
    assert sh.collect(200)[0]["function"] == "heavy"


@pytest.mark.parametrize("name, arguments", [("churn", []), ("crowd", [200, 20]), ("forks", [])])
@pytest.mark.once
@pytest.mark.matrix
def test_total_is_the_kernels(sh, start, user_host, name, arguments):
    """Brief threads, light threads and system calls all escape sampling."""
    program = start(user_host, name, *arguments)
    least = program.order()[1]
    sh(f"expCreate -v running {program.target} pcsamp")
    first = program.order()[1]
    until(lambda: program.order()[1] > first + 0.6)
    last = program.order()[1]
    sh("expDetach")
    most = program.order()[1]
    for view in ("pcsamp", "-v threads", "-v hosts"):
        assert (last - first) * 0.95 < sh.total(view, "seconds") < (most - least) * 1.03
    if name == "forks":
        assert sh("expView")[0]["function"] == UNSAMPLED


@pytest.mark.once
def test_brief_threads_leave_no_descriptors_behind(sh, start, host):
    """While the agent is held up, its buffers fill and the records of births are lost."""
    program = start(host, "turnover")
    sh(f"expCreate -v running {program.target} pcsamp usertime")
    (agent,) = host.pids("expsh-hostd")

    def perf_descriptors():
        return int(host.run(f"ls -l /proc/{agent}/fd | grep -c perf_event"))

    for _ in range(10):  # the scans in which threads may still get events of their own
        sh("wait 100ms")
        sh("list -v threads")
    before = perf_descriptors()
    for _ in range(3):
        host.kill(agent, signal="STOP")
        program.assert_runs(2000)
        host.kill(agent, signal="CONT")
        sh("list -v threads")
    assert perf_descriptors() == before
    assert "lost to a full buffer" in str(sh("expStatus")[0]["gaps"])
    program.finish()


def test_a_thread_born_long_after_the_start_is_sampled(sh, start, host):
    program = start(host, "crowd", 1)
    program.order("first")
    sh(f"expCreate -v running {program.target} pcsamp usertime")
    sh.collect(60)
    program.order("latecomer")
    for collector in ("pcsamp", "usertime"):
        assert sh.collect(5, f"{collector} -t latecomer")[0]["function"] == "toil"


def test_rules_choose_threads_now_and_later(sh, start, user_host):
    program = start(user_host, "crowd", 1)
    program.order("first")
    sh(f"expCreate -v running {program.target} sampling_rate=500 pcsamp")
    sh("expDetach -t 1:2 pcsamp")
    sh("expAttach -t 'keep*' pcsamp")
    assert "no thread matches keep* yet" in sh.warnings
    before = by(sh("expView -v threads"), "name", "seconds").get("first", 0)
    program.order("keeper")
    program.order("third")
    sh("expDetach -t 4:* pcsamp")
    program.order("fourth")
    sh.collect(20, "-t keeper")
    sh.collect(20, "-t 3")
    threads = sh("list -v threads")
    assert [(row["thread"], row["collectors"]) for row in threads] == [
        (0, ["pcsamp"]),
        (1, []),
        (2, ["pcsamp"]),
        (3, ["pcsamp"]),
        (4, []),
    ]
    assert [row["tid"] for row in threads] == sorted(program.threads())
    seconds = by(sh("expView -v threads"), "name", "seconds")
    assert seconds.get("first", 0) == before and "fourth" not in seconds
    assert [row["name"] for row in sh(f"expView -v threads --tid {threads[3]['tid']}")] == ["third"]


def test_disable_leaves_a_gap_that_spans_show(sh, start, host):
    sh(f"expCreate -v running {start(host, 'split').target} pcsamp samplingRate=1000")
    sh.collect(200)
    sh("expDisable")
    before = sh.total()
    sh("wait 700ms")
    assert sh.total() == before
    sh("expEnable")
    sh.collect(before + 200)
    sh("expDetach")
    times = by(sh("list -v events"), "kind", "time")
    off, on = (times[kind] - times["attach"] for kind in ("disable", "enable"))
    assert sh.total(f"-I {off + 0.3:.1f}s:{on - 0.2:.1f}s") == 0
    middle = round(off + 0.35, 1) * 1000
    assert sh.total(f"-I 0:{middle:.0f}") == before
    assert sh.total(f"-I s {middle / 1000}:") == sh.total() - before
    assert sh.total("-I % 0:100") == sh.total()
    sh("expView -I 0:150")
    assert "slices of 100ms" in sh.warnings


def test_rate_changes_while_collecting(sh, start, host):
    sh(f"expCreate -v running {start(host, 'split').target} pcsamp")
    sh.collect(20)
    sh("expSetParam pcsamp::SAMPLING_RATE=2000")
    samples, seconds = sh.total(), sh.total(column="seconds")
    sh.collect(samples + 1000)
    sh("expDisable")
    assert (sh.total() - samples) / (sh.total(column="seconds") - seconds) == pytest.approx(
        2000, rel=0.2
    )
    assert "from 0.1 to 10000" in sh.fails("expSetParam sampling_rate=fast")
    assert sh("list -v params")[0]["value"] == 2000


def test_700_threads_without_root(cluster, sh, start):
    programs = [start(cluster.host(1), "crowd", 300), start(cluster.host(2), "crowd", 400)]
    sh(f"expCreate {programs[0].target}, {programs[1].target} pcsamp")
    assert all(program.states() == {"t"} for program in programs)
    threads = sh("list -v threads")
    assert len(threads) == 700 and {row["state"] for row in threads} == {"paused"}
    sh("expGo &")
    until(lambda: len(sh("expView -v threads")) >= 698, "time from every working thread")
    sh("expDetach -t 0:298, 300:398 pcsamp")
    assert [(row["host"], row["thread"]) for row in sh("list -v threads") if row["collectors"]] == [
        ("host1", 299),
        ("host2", 299),
        ("host2", 399),
    ]
    assert all(program.is_free() for program in programs)


@pytest.mark.parametrize(
    "account, limits, fallback",
    [
        ("softlimit", "-Sn 1024", False),
        ("hardlimit", "-n 1024", False),
        ("nolock", "-n 1024; ulimit -l 64", True),
    ],
)
def test_700_threads_within_tight_limits(cluster, sh, start, account, limits, fallback):
    cluster.add_account(account, f'ulimit {limits}; exec /bin/sh "$@"')
    program = start(cluster.host(1, account), "crowd", 700)
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=500")
    # Locked memory is granted for each CPU, so a large machine has enough even so.
    if not fallback or os.cpu_count() <= 8:
        assert ("locked memory" in sh.warnings) == fallback
    program.order("latecomer")
    assert any(row["function"] == "toil" for row in sh.collect(50, "-t latecomer"))
    assert all(row["collectors"] for row in sh("list -v threads"))


def test_threads_without_samples_are_named(cluster, sh, start):
    cluster.add_account("cramped", 'ulimit -n 1024; ulimit -l 64; exec /bin/sh "$@"')
    count = min(140 * os.cpu_count() + 50, 2000)
    sh(
        f"expCreate -v nostop {start(cluster.host(1, 'cramped'), 'crowd', count + 400).target} pcsamp"
    )
    assert re.search(r"no samples from threads \d+:\d+", sh.warnings)
    sh("expView")
    assert "could not be sampled" in sh.warnings


def test_odd_thread_names_stay_text(sh, start, host, expsh):
    program = start(host, "crowd", 1)
    for name in ["a) R (b", "\x1b[31m'\"$(x)", "caf\udcc3"]:
        program.order(name)
    sh(f"expCreate -v running {program.target} pcsamp")
    assert [row["name"] for row in sh("list -v threads")][1:] == [
        "a) R (b",
        "\x1b[31m'\"$(x)",
        "caf\\xc3",
    ]
    sh("expSave -f names.expdb")
    text = expsh("-e", "list -v threads", "names.expdb").stdout
    assert "\x1b" not in text and "\\x1b[31m" in text


def perf_profile(host, pid, sort):
    """Shares of the user-mode samples by perf, while expsh samples too. The size is that of 40,000
    samples, at which two points are five standard errors of a difference."""
    host.run(
        "HOME=/tmp timeout 100 perf record -q -N --no-bpf-event -e cpu-clock:u -F 9973 -m 16 "
        f"--max-size 1600K -o /tmp/perf.data -p {pid}"
    )
    report = host.run(
        f"HOME=/tmp perf report -q -i /tmp/perf.data --stdio --sort {sort} -t '|' 2>/dev/null"
    )
    rows = [line.split("|") for line in report.splitlines() if "|" in line]
    return {name.replace("[.]", "").strip(): float(share.strip(" %")) for share, name in rows}


def sampled_shares(sh, view, key):
    rows = sh(f"expView {view}")
    total = sum(row["samples"] for row in rows)
    return {row[key]: 100 * row["samples"] / total for row in rows}


@pytest.mark.once
def test_redis_agrees_with_perf(sh, host, serve):
    pid = serve(host, "redis-server", "--save", "", "--port", 6390, port=6390)
    # One command, as the tools' spans differ a little and would catch different phases.
    serve(host, "redis-benchmark", "-p", 6390, "-t", "set", "-P", 64, "-r", 10000, "-l", "-q")
    sh("expCreate -v running -h host1 -n redis-server pcsamp sampling_rate=10000")
    theirs = perf_profile(host, pid, "sym")
    sh("expDetach")
    ours = sampled_shares(sh, "pcsamp", "function")
    # perf shows code without symbols address by address, and may pick another alias in libc.
    own = {
        row["function"]
        for row in sh("list -v functions") + sh("expView")
        if row["object"].startswith("redis")
    }
    top = [name for name in theirs if name in own][:5]
    assert len(top) == 5
    assert [ours[name] for name in top] == pytest.approx([theirs[name] for name in top], abs=2)
    assert {name for name in list(ours)[:3] if name in own and "+0x" not in name} <= set(
        list(theirs)[:12]
    )


@pytest.mark.once
@pytest.mark.release
def test_xz_agrees_with_perf(sh, host, serve):
    serve(host, "sh", "-c", "while cat /usr/bin/*; do :; done 2>/dev/null | xz -T2 -3")
    pid = until(lambda: host.pids("xz"))[0]
    sh("expCreate -v running -h host1 -n xz pcsamp sampling_rate=4000")
    theirs = perf_profile(host, pid, "dso")
    sh("expDetach")
    ours = sampled_shares(sh, "-v linkedobjects", "object")
    top = next(iter(theirs))
    assert top.startswith("liblzma") and abs(ours[top] - theirs[top]) < 2
    # liblzma is stripped: perf's hottest address must lie in our hottest function.
    address = int(next(iter(perf_profile(host, pid, "sym"))), 16)
    starts = [
        int(name.split("+")[1], 16)
        for name in sampled_shares(sh, "pcsamp", "function")
        if name.startswith(top + "+")
    ]
    assert max(start for start in starts if start <= address) in starts[:2]


def test_clocks_are_put_on_one_axis(cluster, sh, start, host):
    cluster.add_account("skewed", 'exec unshare --time --monotonic 3600 --fork /bin/sh "$@"', uid=0)
    programs = [start(host, "split"), start(cluster.host(2, "skewed"), "split")]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target} pcsamp sampling_rate=500")
    sh.collect(500)
    assert len(sh("expView -v hosts -I 0:500")) == 2
    assert sh.total("-I 1m:") == 0
    sh("expSave -f clocks.expdb")
    stored = subprocess.check_output(
        ["sqlite3", "clocks.expdb", "SELECT offset, error FROM clock_offsets GROUP BY host"],
        text=True,
    )
    (near, near_error), (far, far_error) = (map(int, line.split("|")) for line in stored.split())
    assert abs(far - near - 3600 * 10**9) <= near_error + far_error < 10**8
