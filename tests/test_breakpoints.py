"""Breakpoints: where they can be, whom they stop, and that every hit is counted once."""

from collections import Counter

import pytest
from harness import ROOT, until


def run_to_the_end(sh, programs):
    for program in programs:
        program.send("go")
        program.process.stdin.close()
    while sh("expGo")[0]["reason"] == "breakpoint":
        pass
    assert all(program.line() and program.line() == "ok" for program in programs)


def test_one_hit_stops_every_thread_on_every_host(cluster, sh, start, any_host, hooks):
    crowd, hammer = start(cluster.host(2), "crowd", 100, 50), start(any_host, "hammer", 3, 1000)
    sh(f"expCreate -v running {crowd.target} {hammer.target}")
    set_ = sh(f"setBreak -h {any_host.login} -t 2 target")[0]
    without_hardware = "jump" if hooks == "auto" else "software"
    assert (set_["id"], set_["kind"]) == (
        1,
        "hardware" if any_host.has_hardware_breakpoints else without_hardware,
    )
    assert ("software breakpoint" in sh.warnings) == (set_["kind"] == "software")
    for hits in (1, 2, 3):
        assert sh("wait" if hits == 1 else "expGo")[0]["reason"] == "breakpoint"
        assert crowd.states() == hammer.states() == {"t"}
        assert sh("list -v breaks")[0]["hits"] == hits == len(sh.seen("breakpoint"))
    assert (
        sh.events[-1].items()
        >= {
            "id": 1,
            "host": any_host.login,
            "pid": hammer.pid,
            "thread": 2,
            "function": "target",
        }.items()
    )
    assert {row["state"] for row in sh("list -v threads")} == {"paused"}
    sh("clearBreak 1")
    assert "no breakpoint #1" in sh.fails("clearBreak 1")
    sh("expGo &")
    assert crowd.is_free() and hammer.is_free()
    assert sh("setBreak target if 0")[0]["id"] == 2
    kinds = [row["kind"] for row in sh("list -v events")]
    assert kinds[2:] == ["breakpoint", "pause", "resume"] * 3


@pytest.mark.parametrize("function", ["target", "awkward"])
@pytest.mark.matrix
def test_hits_from_many_threads_and_hosts_are_exact(cluster, sh, start, user_host, hooks, function):
    programs = [
        start(cluster.host(number, user_host.account), "counted", 8, 25) for number in (1, 2)
    ]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target}")
    sh(f"setBreak {function}")
    sh(f"setBreak -t 1:3 {function} if arg0 % 5 == 0")
    run_to_the_end(sh, programs)
    counts = Counter(
        (event["id"], event["host"], event["thread"]) for event in sh.seen("breakpoint")
    )
    assert counts == {
        (id, program.host.login, thread): each
        for program in programs
        for id, threads, each in [(1, 8, 25), (2, 3, 5)]
        for thread in range(1, threads + 1)
    }
    assert [row["hits"] for row in sh("list -v breaks")] == [400, 30]


@pytest.mark.hooks("kernel")
def test_more_breakpoints_than_hardware_slots(sh, start, host):
    program = start(host, "counted", 2, 1)
    sh(f"expCreate -v running {program.target}")
    names = ["target"] + [f"step{i}" for i in range(1, 6)]
    assert [sh(f"setBreak {name}")[0]["kind"] for name in names] == ["hardware"] * 4 + [
        "software"
    ] * 2
    run_to_the_end(sh, [program])
    assert [row["hits"] for row in sh("list -v breaks")] == [2] * 6


def test_kinds_of_location(sh, start, user_host, hooks):
    program = start(user_host, "counted")
    source = (ROOT / "tests/programs/counted.c").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if "the line for" in text)
    sh(f"expCreate -v running {program.target}")
    sh(f"setBreak counted.c:{line}")
    sh("setBreak libc:pthread_create")
    assert "no code at or after" in sh.fails("setBreak counted.c:9999")
    assert "no code is mapped" in sh.fails("setBreak 0x10")
    program.send("go")
    assert sh("wait")[0]["function"].startswith("pthread_create")
    stop = sh("expGo")[0]
    assert (stop["id"], stop["function"], stop["line"]) == (1, "work", line)
    assert sh("setBreak tagret")[0].items() >= {"id": 3, "kind": "pending"}.items()
    assert "did you mean 'target'" in sh.warnings


@pytest.mark.hooks("kernel")
def test_addresses(cluster, sh, start, user_host):
    program = start(user_host, "split-nopie")
    address = int(user_host.run("nm /srv/bin/split-nopie | awk '$3 == \"light\" { print $1 }'"), 16)
    sh(f"expCreate {program.target}")
    sh(f"setBreak {address:#x}")
    assert sh("expGo")[0]["function"] == "light"
    if user_host.account == "noperf":
        assert "start of an instruction" in sh.fails(f"setBreak {address + 1:#x}")


@pytest.mark.parametrize(
    "spelling",
    [
        "refine",
        "Mesh::refine",
        "'geometry::Mesh::refine(int)'",
        "smooth",
        "geometry::smooth<double>",
        "shapes:Mesh::refine",
    ],
)
def test_cpp_spellings(sh, start, host, spelling):
    sh(f"expCreate {start(host, 'shapes').target}")
    assert sh(f"setBreak {spelling}")[0]["kind"] == "hardware"
    assert "geometry::" in sh("expGo")[0]["function"]


@pytest.mark.matrix
def test_pending_until_a_library_loads(sh, start, any_host, hooks):
    program = start(any_host, "loader")
    sh(f"expCreate -v running {program.target}")
    assert sh("setBreak library.so:library_work if hits % 3 == 0")[0]["kind"] == "pending"
    assert "pending" in sh.warnings
    for _ in range(2):
        program.send("/srv/bin/library.so")
        assert sh("wait")[0]["function"] == "library_work"
        assert sh("list -v breaks")[0]["kind"] != "pending"
        program.send("close")
        while sh("expGo &") == [] and sh("wait 200ms")[0]["reason"] != "timeout":
            pass
        until(lambda: sh("list -v breaks")[0]["kind"] == "pending")
    sh("expDetach")
    assert [bool(program.line()) for _ in range(4)] == [True] * 4
    program.finish()


def test_conditions(sh, start, host, hooks, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_RANK", "7")
    program = start(host, "counted", 2, 50)
    sh(f"expCreate -v running {program.target}")
    assert "did you mean 'arg0'" in sh.fails("setBreak target if ar0 == 1")
    sh(
        f"setBreak -r 7 target if arg0 > 48 && thread == 2 && pid == {program.pid} && tid > pid && rank == 7 && pcpu >= 0"
    )
    sh("setBreak awkward if 1 / (hits - 100) > 1  # divides by zero, once")
    run_to_the_end(sh, [program])
    hits = {event["id"]: event for event in sh.seen("breakpoint")}
    assert (
        len(sh.seen("breakpoint")) == 2 and hits[1]["thread"] == 2 and "zero" in hits[2]["remark"]
    )
    assert sh("list -v ranks")[0]["rank"] == 7
    assert "did you mean '=='" in sh.fails("setBreak target if arg0 = 1")


def test_threads_by_name(sh, start, user_host):
    program = start(user_host, "crowd", 1)
    program.order("other")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -t 'want*' toil")
    assert "no thread matches" in sh.warnings
    program.send("wanted")
    assert sh("wait")[0]["thread"] == 2


@pytest.mark.hooks("kernel")
def test_a_missed_stop_is_reported_and_the_next_is_not_missed(sh, start, host):
    program = start(host, "hammer", 1, 20000)
    program.assert_runs(55)  # old enough to be trusted with a signal that can be blocked
    sh(f"expCreate -v running {program.target}")
    sh("setBreak target if arg0 < 0")
    program.order("block")
    assert "without a stop" in sh.event("warning")["message"]
    assert sh("list -v breaks")[0]["missed"] > 0
    sh("setBreak target")
    assert sh("wait")[0]["reason"] == "breakpoint"


@pytest.mark.matrix
def test_experiments_share_a_process(sh, start, user_host, hooks):
    program = start(user_host, "hammer", 2)
    sh(f"expCreate {program.target} pcsamp")
    assert sh("expClone")[0]["id"] == 2
    assert sh("expGo")[0]["reason"] == "paused" and "another experiment" in sh.warnings
    assert program.states() == {"t"}
    sh("expGo all &")
    sh.collect(10)
    sh("expDetach -x 1 pcsamp")
    first = sh.total("-x 1")
    sh.collect(first + 30)
    assert sh.total("-x 1") == first
    sh("setBreak -x 1 -t 1 target")
    assert sh("wait -x 2")[0]["reason"] == "paused"
    assert [row["state"] for row in sh("list -v exp")] == ["paused", "running"]
    sh("expClose -x 1")
    program.assert_runs()
    sh("expClose -v kill")
    assert program.verdict() == "died with status 137"


def test_the_others_go_on_when_a_host_is_lost(cluster, sh, start):
    programs = [start(cluster.host(number), "hammer", 2) for number in (1, 2)]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target} pcsamp")
    sh.collect(10, "-h host2")
    cluster.host(2).kill(*cluster.host(2).sessions())
    assert sh.event("host_lost")["host"] == "host2"
    sh("setBreak target")
    assert sh("wait")[0]["host"] == "host1"
    assert programs[0].states() == {"t"} and programs[1].is_free()
    kept = sh.total("-h host2")
    assert kept >= 10 and "connection was lost" in sh.warnings
    sh("expEnable")
    assert programs[1].states() == {"t"}
    sh("clearBreak 1")
    sh("expGo &")
    sh.collect(kept + 10, "-h host2")
    assert {row["thread"] for row in sh("list -v threads -h host2")} == {0, 1, 2}
