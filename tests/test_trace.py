"""Trace points: the header, the three modes, and the timeline."""

import json
import re
import subprocess

import pytest
from harness import ROOT, by, until


def data(sh, condition="class == STEPS"):
    return [row["data"] for row in sh(f"expView trace -v trace where {condition}")]


def status(sh):
    return json.dumps(sh.ask("expStatus"))


def test_classes_switch_while_it_runs(sh, start, user_host):
    program = start(user_host, "points")
    program.order("step 10")
    sh(f"expCreate -v running,nostop,nopatch {program.target} trace classes=STEPS")
    program.order("step 1000")
    program.order("unevaluated")
    assert data(sh) == list(range(10, 1010)) and program.is_free()
    sh("expSetParam classes=LOCKS")
    program.order("step 20")
    sh("expDetach trace")
    program.order("step 20")
    assert data(sh, "class == LOCKS && id == 2") == [-1, -2]
    assert by(sh("expView trace"), "class", "events") == {"STEPS": 1000, "LOCKS": 2}
    assert "1002 events seen, 0 dropped" in status(sh).replace(",0", "0")
    program.finish()


def test_sets_of_threads(sh, start, host):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} -t 1:9 trace classes=STEPS")
    program.order("step 7")
    program.order("stay")
    until(lambda: sh.total("trace", "events") >= 5)
    assert by(sh("expView trace -v threads"), "thread", "events") == {1: 5}
    program.finish()


def test_a_thread_that_ended_unseen_keeps_its_events(sh, start, host):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} trace mode=circular")
    program.order("thread")
    assert data(sh) == list(range(5))


def test_fixed_keeps_the_first(sh, start, host):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} trace classes=STEPS buffer=100 mode=fixed")
    program.order("step 1000")
    assert data(sh) == list(range(100))
    assert "900 events were dropped, as the fixed buffer was full" in sh.warnings


@pytest.mark.parametrize("occasion", ["asked", "breakpoint", "death"])
def test_circular_keeps_the_last(sh, start, host, occasion):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} trace classes=STEPS buffer=100 mode=circular")
    program.order("step 1000")
    if occasion == "breakpoint":
        sh("setBreak step")
        program.send("step 500")
        sh("wait")
        sh("clearBreak 1")
        sh("expGo &")
        program.line()
    if occasion == "death":
        program.send("die")
        assert sh("wait")[0]["reason"] == "exited"
    assert data(sh) == [*range(900, 1000), *range(1400, 1500 * (occasion == "breakpoint"))]
    assert "overwritten in the circular buffer" in sh.warnings


def test_a_flood_is_counted_and_never_waits(sh, start, host):
    program = start(host, "points")
    sh(f"expCreate {program.target} trace buffer=1000")
    sh("expGo &")
    program.order("flood")
    program.assert_runs(3_000_000)
    sh("expPause")
    kept = sh.total("trace", "events")
    dropped = int(re.search(r"(\d+) events were dropped", sh.warnings)[1])
    seen = re.search(r"(\d+) events seen", status(sh))[1]
    assert 0 <= int(seen) - kept - dropped <= 1 and kept > 1000 and int(seen) >= 3_000_000
    sh("expGo &")
    host.kill(*host.ours())
    program.assert_runs(3_000_000)
    program.finish()


def test_a_launched_program_and_its_child_lose_nothing(sh, user_host):
    sh(f'expCreate -h {user_host.login} -f "/srv/bin/points 50 fork" trace classes=STEPS')
    sh("expGo")
    assert data(sh) == list(range(57))
    assert sorted(by(sh("expView trace -v processes"), "pid", "events").values()) == [7, 50]


def test_one_experiment_has_the_points(sh, start, host):
    program = start(host, "points")
    assert "streaming, fixed or circular" in sh.fails(f"expCreate {program.target} trace mode=x")
    sh(f"expCreate -v running {program.target} trace")
    assert "another experiment" in sh.fails(f"expCreate -v running {program.target} trace")
    sh(f"expCreate -v running {start(host, 'crowd').target} trace")
    assert "has no trace points" in sh.warnings


def test_the_schedulers_switches(cluster, sh, start):
    program = start(cluster.host(1, "root"), "points")
    sh(f"expCreate -v running {program.target} trace classes=SCHED,STEPS")
    for _ in range(5):
        until(lambda: program.states() == {"S"})
        program.order("step 1")
    until(lambda: program.states() == {"S"})
    events = [(row["class"], row["id"]) for row in sh("expView trace -v trace")]
    marks = "".join({("SCHED", 1): "(", ("SCHED", 0): ")"}.get(event, "s") for event in events)
    assert re.fullmatch(r"\)?(\(s?\))+", marks) and marks.count("s") == 5


def test_lanes_and_styles_are_saved(sh, expsh, start, host, browser):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} trace")
    browser.open(sh("expView -gui trace -v timeline")[0]["url"])
    for _ in range(3):
        program.order("step 10")
        sh("wait 50ms")
    assert {row["lane"] for row in sh("expView trace -v timeline")} == {
        'class == "LOCKS"',
        'class == "STEPS"',
    }
    sh("setLane --name '<b>tens' where class == STEPS && data % 10 == 9")
    sh("setStyle STEPS height=data colour=red")
    sh("setStyle STEPS:1 label=data scale=2 pattern=stripes")
    browser.sees("<b>tens")
    assert browser.ink("main canvas >> nth=1")[1] > 1000
    assert "colour" in sh.fails("setStyle STEPS colour=mauve")
    assert "did you mean 'class'" in sh.fails("setLane where clas == 1")
    sh("expDetach")
    rows = sh("expView trace -v timeline")
    assert [(row["label"], row["colour"], row["pattern"]) for row in rows] == [
        (label, "red", "stripes") for label in ("9", "19", "29")
    ]
    assert [row["height"] for row in rows] == pytest.approx([2 / 3, 4 / 3, 2])
    assert rows[0]["time"] + rows[0]["duration"] == pytest.approx(rows[1]["time"])
    assert len(sh("expView trace -v timeline where class == LOCKS")) == 3
    sh("expSave -f t.expdb")
    sh("expExport -F perfetto -o t.json trace")
    assert "STEPS" in open("t.json").read()
    assert "<b>tens (3 events)" in expsh("-e", "expView trace -v timeline", "t.expdb").stdout
    sh("clearLane 1")
    assert sh("list -v lanes") == [] and len(sh("list -v styles")) == 2


@pytest.mark.once
@pytest.mark.parametrize(
    "compiler",
    ["gcc -std=c99", "clang -std=c11", "g++ -xc++ -std=c++11", "clang++ -xc++", "gcc -static"]
    + ["gcc -DEXPSH_TRACE_DISABLED"],
)
@pytest.mark.matrix
def test_the_header_needs_nothing(sh, tmp_path, compiler):
    header = "#include <expsh/trace.h>\n"
    (tmp_path / "a.c").write_text(header + "void a(void) { EXPSH_TRACE(A, 1, 2); }\n")
    (tmp_path / "b.c").write_text(
        header + "void a(void);\nint main(void) { a(); EXPSH_TRACE(B, 3, 4); return 0; }\n"
    )
    flags = f"-O2 -Wall -Wextra -pedantic -Werror -I{ROOT}/include a.c b.c"
    subprocess.run(f"{compiler} {flags}".split(), check=True)
    sh("expCreate -f ./a.out trace")
    sh("expGo")
    expected = [] if "DISABLED" in compiler else [("A", 1, 2), ("B", 3, 4)]
    assert [(r["class"], r["id"], r["data"]) for r in sh("expView trace -v trace")] == expected
