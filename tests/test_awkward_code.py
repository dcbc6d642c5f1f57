"""Generated code, and binaries whose names and frames are hard to get at."""

import os
import subprocess

import pytest
from harness import ROOT, Program, by, statement

SOURCES = ROOT / "tests/programs"
BUILD = f"-O2 -g -pthread -D_GNU_SOURCE -fno-optimize-sibling-calls -I{ROOT}/include"


def profile(sh, program, samples=200):
    """Gives a function for the share of the samples whose stacks have some frames in a row."""
    sh(f"expCreate -v running {program.target} usertime sampling_rate=500")
    sh.collect(samples, "usertime")
    rows = [row for row in sh("expView -v fullstack") if row["samples"]]
    total = sum(row["samples"] for row in rows)
    return lambda *texts: (
        sum(row["samples"] for row in rows if all(text in ";".join(row["stack"]) for text in texts))
        / total
    )


@pytest.mark.parametrize(
    "what, frames",
    [
        ("assembly", ["repeat;in_assembly;bare_label"]),
        ("moved", ["start_thread;repeat;work;inner"]),
        ("handler", ["start_thread;repeat;", "handle;work"]),
        ("generated", ["start_thread;repeat;JS:first tier;work"]),
    ],
)
@pytest.mark.matrix
def test_stacks_are_whole_and_named(sh, start, user_host, what, frames):
    program = start(user_host, "awkward", what)
    share = profile(sh, program)
    assert share(*frames) > 0.9 and share("[truncated]") < 0.1
    program.finish()


def test_the_latest_line_of_a_perf_map_names_later_samples(sh, start, host):
    program = start(host, "awkward", "generated")
    profile(sh, program, 50)
    program.order("second tier")
    before = by(sh("expView"), "function", "inclusive_samples")
    after = by(sh.collect(before["work"] + 100, "usertime"), "function", "inclusive_samples")
    assert after["second tier"] > 50 and "discarded" not in after
    assert 40 < after["JS:first tier"] <= before["JS:first tier"]


@pytest.fixture
def built(cluster, started, host, request):
    """Builds awkward.c in a folder that the hosts share, runs a script there, and starts it."""
    folder = cluster.shared / f"built-{abs(hash(request.node.name))}"
    folder.mkdir()

    def built(compiler, script=":"):
        (folder / "other.c").write_text("int other(int n) { return n + 1; }")
        steps = (
            f"{compiler} {BUILD} -c other.c {SOURCES}/awkward.c; {compiler} *.o -o prog; {script}"
        )
        subprocess.run(["sh", "-ec", steps], cwd=folder, check=True)
        started.append(Program([f"/srv/{folder.name}/prog", "plain"], host))
        return started[-1]

    return built


SHARE = "cp prog twin; dwz -m common.debug -M common.debug prog twin"
FORMS = {
    "debug_frame": ["gcc -fno-asynchronous-unwind-tables"],
    "zstd": ["gcc", "objcopy --compress-debug-sections=zstd prog"],
    "zstd apart": [
        "gcc",
        "objcopy --only-keep-debug --compress-debug-sections=zstd prog prog.debug; strip prog",
    ],
    "dwz": ["gcc", SHARE],
    "dwp 4": ["gcc -gdwarf-4 -gsplit-dwarf", "dwp -e prog; rm *.dwo"],
    "dwp 5": ["clang -gdwarf-5 -gsplit-dwarf", "llvm-dwp -e prog -o prog.dwp; rm *.dwo"],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.matrix
def test_debug_information_in_each_form(sh, built, form):
    share = profile(sh, built(*FORMS[form]), 100)
    assert share("start_thread;repeat;work;inner") > 0.9
    assert sh("expView -v statements")[0]["statement"] == statement("awkward.c", "works")
    assert sh("expPrint -t 1 -f repeat (char *)what")[0]["value"] in ("plain", "<optimized out>")
    assert not sh.seen("warning")


@pytest.mark.parametrize(
    "compiler, script, warning",
    [
        ("gcc", f"{SHARE}; rm common.debug", "common.debug, which was not found"),
        ("gcc", SHARE.replace("dwz", "dwz -5"), "dwz -5"),
        ("gcc -gsplit-dwarf", "rm *.dwo", ".dwo files were not found"),
        (
            "gcc",
            "objcopy --compress-debug-sections=zstd prog; "
            r"LC_ALL=C sed -i 's/\x28\xb5\x2f\xfd/junk/g' prog",
            "cannot be read: a compressed section is damaged",
        ),
    ],
    ids=["dwz", "dwz 5", "dwo", "zstd"],
)
@pytest.mark.matrix
def test_what_cannot_be_read_is_warned_of(sh, built, compiler, script, warning):
    assert profile(sh, built(compiler, script), 50)("repeat;work") > 0.9
    assert warning in sh.event("warning")["message"]


def test_inlined_frames_in_a_region_of_fortrans(sh, cluster, started, host):
    source = f"{SOURCES}/region.f90"
    command = ["gfortran", "-O2", "-g", "-fopenmp", source, "-o", cluster.shared / "region"]
    subprocess.run(command, check=True)
    started.append(Program(["/srv/region"], host))
    assert profile(sh, started[-1], 100)("_omp_fn.0;", "churn") > 0.8


def test_a_program_that_was_started_through_a_link(sh, expsh, serve, host):
    pid = serve(host, "redis-server", "--save", "", "--hz", 500, port=6379)
    sh(f"expCreate -v running -h {host.login} -p {pid} usertime sampling_rate=5000")
    rows = sh.collect(10, "usertime")
    names = {row["object"]: row.get("program") for row in rows}
    assert (names["redis-check-rdb"], names["libc.so.6"]) == ("redis-server", None)
    sh("expSave linked.expdb")
    sh("expClose")
    heading, *lines = expsh("-e", "expView usertime0", "linked.expdb").stdout.splitlines()[1:]
    assert heading.endswith("program") and any(line.endswith("redis-server") for line in lines)


def test_node(sh, started):
    script = """
        function inner(n) { let sum = 0; for (let i = 0; i < n; i++) sum += i % 7; return sum }
        function outer() { return [1e6, 2e6].map(inner) }
        require("fs").writeSync(1, `ready ${process.pid}\\n`)
        for (;;) outer()"""
    flags = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    started.append(Program(["node", *flags, "-e", script]))
    share = profile(sh, started[-1], 500)
    assert share("node::Start", "outer", "inner") > 0.8 and share("[truncated]") < 0.05
    os.unlink(f"/tmp/perf-{started[-1].pid}.map")


@pytest.mark.release
def test_openjdk(sh, started):
    flags = ["-XX:+PreserveFramePointer", "-XX:-Inline"]
    started.append(Program(["java", *flags, SOURCES / "scripts/Busy.java"]))
    subprocess.run(["jcmd", str(started[-1].pid), "Compiler.perfmap"], check=True)
    share = profile(sh, started[-1], 300)
    assert share("JavaMain", "Busy.outer", "Busy.inner") > 0.8
    os.unlink(f"/tmp/perf-{started[-1].pid}.map")
