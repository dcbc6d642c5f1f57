"""Call stacks: usertime, wallclock, expStack, and the views that follow calls."""

import re

import pytest
from harness import ROOT, by, until

SOURCE = (ROOT / "tests/programs/nest.c").read_text().splitlines()


def line_of(words):
    return next(number for number, text in enumerate(SOURCE, 1) if words in text)


def profile(sh, program, samples=300, more=""):
    sh(f"expCreate -v running {program.target} usertime sampling_rate=1000 {more}")
    sh.collect(samples, "usertime")
    sh("expDisable")


def top_stack(sh):
    return next(row for row in sh("expView -v fullstack") if row["samples"])["stack"]


def whole_share(sh):
    rows = [row for row in sh("expView -v fullstack") if row["samples"]]
    whole = sum(row["samples"] for row in rows if row["stack"][0] != "[truncated]")
    return whole / sum(row["samples"] for row in rows)


@pytest.mark.hooks("kernel")
def test_many_processes_share_a_users_locked_memory_and_one_warning(sh, start, host):
    pids = [start(host, "crowd", 1).pid for _ in range(12)]
    reply = sh.ask(f"expCreate -v running -h host1 -p {','.join(map(str, pids))} usertime io")
    assert len(reply["warnings"]) == 1 and "io stops" in sh.warnings and not sh.seen("warning")
    ways = sh("sql \"SELECT DISTINCT mechanism FROM all_coverage WHERE collector = 'usertime'\"")
    assert ways and all(row["mechanism"].startswith("perf events") for row in ways)
    assert sh("expStack")[0]["who"].count("host1") == 1


@pytest.mark.matrix
def test_inclusive_and_exclusive_time(sh, start, any_host):
    program = start(any_host, "nest")
    profile(sh, program, 3000)
    rows = sh("expView")
    inclusive = by(rows, "function", "inclusive_seconds")
    assert inclusive["wide"] / inclusive["leaf"] == pytest.approx(0.75, abs=0.06)
    assert inclusive["narrow"] == pytest.approx(inclusive["folded_in"], rel=0.05)
    assert by(rows, "function", "seconds")["wide"] < inclusive["wide"] / 20
    assert sum(row["percent"] for row in rows) == pytest.approx(100, abs=0.01)
    assert top_stack(sh)[-5:] == ["start_thread", "work", "plain", "wide", "leaf"]
    assert whole_share(sh) == 1
    sh("expDetach")
    program.finish()


def test_the_views_that_follow_calls(sh, start, host):
    program = start(host, "nest")
    profile(sh, program, 600)
    inclusive = by(sh("expView"), "function", "inclusive_samples")

    tree = sh("expView -v calltrees")
    for index, node in enumerate(tree):
        children = sum(row["inclusive_samples"] for row in tree if row["parent"] == index)
        assert node["inclusive_samples"] == node["samples"] + children
    assert [row["inlined"] for row in tree if row["function"] == "folded_in"] == [True]
    assert [row["function"] for row in sh("expView -v calltrees -f narrow")] == [
        "narrow",
        "folded_in",
        "leaf",
    ]
    assert len(sh("expView usertime3 -v calltrees")) == 3

    up = sh("expView -v tracebacks -f leaf")
    assert [row["function"] for row in up if row["depth"] < 2] == ["leaf", "wide", "folded_in"]
    assert up[0]["inclusive_samples"] == inclusive["leaf"]

    wings = sh("expView -v butterfly -f plain")
    wings = [row for row in wings if row["function"] != "random_percent"]  # it is seldom sampled
    assert [(row["role"], row["function"]) for row in wings] == [
        ("caller", "work"),
        ("self", "plain"),
        ("callee", "wide"),
        ("callee", "narrow"),
    ]
    assert wings[2]["inclusive_samples"] == inclusive["wide"]
    assert "needs -f" in sh.fails("expView -v butterfly")
    assert sh("expView -m inclusive_time -f wide,narrow")[0]["function"] == "wide"

    program.order("late")
    sh("expEnable")
    until(
        lambda: sh("wait 100ms")
        and by(sh("expView"), "function", "inclusive_seconds").get("late", 0) > 0.6
    )
    charts = by(sh("expView -v calltrees,timeline"), "function", "timeline")
    assert charts["late"][0] == 0 < sum(charts["late"][-3:])
    assert sum(charts["wide"][:3]) > 0 == charts["wide"][-1]


def test_source_comes_from_the_host_or_a_folder(sh, start, host, cluster, tmp_path):
    host.run(
        f"mkdir /tmp/made && cd /tmp/made && cp {ROOT}/tests/programs/nest.c {ROOT}/tests/programs/program.h . && cc -O2 -g -fno-optimize-sibling-calls -D_GNU_SOURCE nest.c -o nest"
    )
    profile(sh, start(host, "/tmp/made/nest"))
    rows = sh("expView -v source")
    hot = max(rows, key=lambda row: row["samples"])
    assert hot["function"] == "leaf" and hot["line"] in (
        line_of("the hot line"),
        line_of("the hot line") - 1,
    )
    assert all(row["text"] == SOURCE[row["line"] - 1] for row in rows)
    assert [row["line"] for row in rows] == list(range(rows[0]["line"], rows[-1]["line"] + 1))
    assert (
        by(sh("expView -v source -f folded_in"), "line", "inclusive_samples")[
            line_of("the inlined call")
        ]
        > 0
    )

    sh("expSave copy -f saved.expdb")
    host.run("rm -r /tmp/made")
    saved = (tmp_path / "saved.expdb").read_bytes()
    sh("expRestore saved.expdb")
    assert not any(row["text"] for row in sh("expView -v source"))
    assert "/tmp/made/nest.c was not found" in sh.warnings
    sh(f"expSetParam source_path={ROOT}/tests/programs")
    assert sh("expView -v source") == rows
    sh("expClose")
    assert (tmp_path / "saved.expdb").read_bytes() == saved


@pytest.mark.parametrize("build", ["nest-static", "nest-lld", "nest-dwarf4", "nest-split"])
@pytest.mark.matrix
def test_lines_and_inlined_frames_in_any_build(sh, start, host, build):
    profile(sh, start(host, build))
    assert whole_share(sh) == 1
    rows = sh("expView -v calltrees,statements -f narrow")
    assert [row["function"] for row in rows[:3]] == ["narrow", "folded_in", "leaf"]
    assert (rows[1]["file"], rows[1]["line"]) == (
        str(ROOT / "tests/programs/nest.c"),
        line_of("the inlined call"),
    )
    assert SOURCE[rows[0]["line"] - 1].strip() == "folded_in();"


@pytest.mark.parametrize(
    "name, ending",
    [
        ("shapes", r"geometry::"),
        ("orbit", r"orbit::main;orbit::sky::simulate;orbit::sky::Body<u64>::advance"),
        ("relax", r"MAIN__\._omp_fn\.0;grid::sweep"),
    ],
)
@pytest.mark.matrix
def test_other_languages(sh, start, user_host, name, ending):
    profile(sh, start(user_host, name), 100)
    assert re.search(ending, ";".join(top_stack(sh)))
    assert whole_share(sh) > 0.99


@pytest.mark.parametrize(
    "mode, ending",
    [
        ("signalled", r"work;signalled;.*raise;.*;handler;leaf$"),
        ("vdso", r"work;vdso;seconds;.*clock_gettime"),
        ("deep 200", r"work;deep(;descend){201};leaf$"),
        ("jit", r"LazyCompile:\*hot app.js:7$"),
    ],
)
@pytest.mark.matrix
def test_hard_stacks(sh, start, user_host, mode, ending):
    profile(sh, start(user_host, "nest", *mode.split()), 200)
    assert re.search(ending, ";".join(top_stack(sh)))
    assert mode == "jit" or whole_share(sh) > 0.98
    assert all(row["inclusive_percent"] < 100.01 for row in sh("expView"))


@pytest.mark.parametrize("mode", ["huge", "deep 20000"])
@pytest.mark.matrix
def test_a_stack_that_is_cut_short_says_so(sh, start, user_host, mode):
    profile(sh, start(user_host, "nest", *mode.split()), 50)
    stack = top_stack(sh)
    assert (stack[0], stack[-1]) == ("[truncated]", "leaf")
    sh("expDisable")
    rows = sh("expView -v fullstack")
    said = float(re.search(r"([\d.]+)% of this has stacks that were cut short", sh.warnings)[1])
    assert said > 30
    assert said == pytest.approx(
        sum(row["percent"] for row in rows if row["stack"][0] == "[truncated]"), abs=0.1
    )


def test_kernel_frames_are_for_root(sh, start, either_host):
    profile(sh, start(either_host, "nest", "calling"))
    assert ("[kernel]" in by(sh("expView -v linkedobjects"), "object")) == (
        either_host.account == "root"
    )


@pytest.mark.once
@pytest.mark.parametrize("name", ["redis", "python", "lammps"])
@pytest.mark.matrix
def test_debians_own_programs(sh, serve, user_host, name):
    if name == "redis":
        pid = serve(user_host, "redis-server", "--save", "", port=6379)
        serve(user_host, "redis-benchmark", "-l", "-P", 64, "-t", "set,lrange_100")
    elif name == "python":
        pid = serve(
            user_host,
            "/usr/bin/python3",
            "-c",
            "import json\nwhile 1: json.loads(json.dumps([{'a': 1}] * 999))",
        )
    else:
        pid = serve(
            user_host,
            "env",
            "HOME=/tmp",
            "OMPI_MCA_ess_singleton_isolated=1",
            "lmp",
            "-in",
            ROOT / "tests/programs/melt.lammps",
            "-log",
            "none",
        )
    until(lambda: int(user_host.run(f"ps -o cputimes= {pid}")) >= 1, "it to be at work")
    sh(f"expCreate -v running -h {user_host.login} -p {pid} usertime sampling_rate=1000")
    sh.collect(500, "usertime")
    assert whole_share(sh) >= 0.99


@pytest.mark.matrix
def test_wallclock_sees_waiting(sh, start, any_host):
    program = start(any_host, "nest", "dozing")
    sh(f"expCreate -v running {program.target} -t 1 wallclock sampling_rate=200")
    rows = sh.collect(300, "wallclock")
    assert (rows[0]["state"], rows[0]["call"]) == ("sleeping", "clock_nanosleep")
    assert 45 < rows[0]["percent"] < 88
    assert by(rows, "function", "inclusive_percent")["dozing"] > 98
    assert by(sh("expView -v state"), "state")["running"] > 10
    reply = sh.ask("expView wallclock")
    assert reply["about"]["totals"]["seconds"] == pytest.approx(reply["about"]["to"], abs=0.4)
    sh("expDetach")
    program.finish()


def test_wallclock_leaves_sleepers_alone(sh, start, user_host):
    program = start(user_host, "deadlock")

    def switches():
        tasks = [
            task for task in (program.proc / "task").iterdir() if task.name != str(program.pid)
        ]
        return sum(int((task / "schedstat").read_text().split()[2]) for task in tasks)

    sh(f"expCreate -v running {program.target} wallclock")
    sh.collect(1400, "wallclock")
    before = switches()
    rows = sh.collect(5000, "wallclock")
    assert switches() == before
    assert by(rows, "function", "inclusive_percent")["await_work"] == pytest.approx(
        697 / 7, abs=0.2
    )


def test_io_by_calling_function(sh, start, either_host, folder):
    sh(f"expCreate -v running {start(either_host, 'files', folder).target} io stacks=1")
    until(
        lambda: sh("wait 100ms")
        and by(sh("expView io -v functions"), "function", "calls").get("chatter")
    )
    assert sh("expView io -v fullstack -m calls")[0]["stack"][-2:] == ["start_thread", "chatter"]


@pytest.mark.once
def test_the_first_samples_are_not_lost(sh, start, host):
    """A user's buffers hold 64 ms of stacks at this rate, so they must be drained from the start."""
    program = start(host, "nest")
    for _ in range(6):
        profile(sh, program, 100)
        assert sh("expStatus")[0]["gaps"] == []
        sh("expClose")
