"""A plugin can do what a built-in collector does.

Each test builds a built-in collector's own sources as a plugin named "copy", runs the two side by
side on the same input, and compares their views.
"""

import subprocess

import pytest
from harness import ROOT, by, until

# All that a collector may use beside the public header. What it does not need is left out by the
# linker, and anything else that it needs makes the build fail.
SUPPORT = [*ROOT.glob("base/**/*.c"), *ROOT.glob("collectors/common/*.c")]
FLAGS = ["-D_GNU_SOURCE", "-fPIC", "-fvisibility=hidden", "-iquote", ROOT, "-I", ROOT / "include"]


@pytest.fixture(scope="session")
def support(tmp_path_factory):
    folder = tmp_path_factory.mktemp("support")
    objects = [folder / f"{number}.o" for number in range(len(SUPPORT))]
    for source, made in zip(SUPPORT, objects):
        subprocess.run(["cc", "-c", *FLAGS, source, "-o", made], check=True)
    subprocess.run(["ar", "cr", folder / "support.a", *objects], check=True)
    return folder / "support.a"


@pytest.fixture
def load_copy(sh, support, tmp_path):
    """Loads the named built-in collector as the plugin "copy". `sources` is a glob in collectors/."""

    def load_copy(name, sources):
        path = tmp_path / "copy.so"
        subprocess.run(
            ["cc", "-shared", *FLAGS, f"-DBUILTIN=collector_{name}", '-DCOPY_NAME="copy"']
            + [ROOT / "tests/plugins/renamed.c", *(ROOT / "collectors").glob(sources), support]
            + ["-Wl,--no-undefined,--as-needed", "-ljansson", "-lpcre2-8", "-lm", "-o", path],
            check=True,
        )
        assert sh(f"loadCollector {path}") == [{"name": "copy"}]

    return load_copy


def same_view(sh, name, options, but=()):
    """Returns the built-in collector's view, having checked that the copy's is equal to it, but for
    the named columns."""
    left_out = {"collector", *but}
    original, copy = (
        [
            {column: value for column, value in row.items() if column not in left_out}
            for row in sh(f"expView {each} {options}")
        ]
        for each in (name, "copy")
    )
    assert original and copy == original
    return original


def mechanisms(sh):
    collectors = sh("expStatus")[0]["collectors"]
    return [[use["mechanism"] for use in each["mechanisms"]] for each in collectors]


@pytest.mark.hooks("ptrace")
def test_records_and_single_events(sh, load_copy, start, host, folder):
    load_copy("io", "io.c")
    program = start(host, "files", folder)
    sh(f"expCreate -v running {program.target} -t 1 io copy")
    program.order("families")
    until(lambda: sh.total("io", "calls") == sh.total("copy", "calls") == 15)
    assert by(same_view(sh, "io", ""), "call", "bytes")["write"] == 5000
    for options in "-v files,calls", "-v size", "-v threads", "-v functions":
        same_view(sh, "io", options)
    assert len(same_view(sh, "io", "-v trace")) == 15
    program.finish()


def test_readings_of_a_command(sh, load_copy):
    load_copy("status", "status.c")
    params = "command='echo depth: 7; echo done: 5; echo done: 6' counters=done interval=100ms"
    sh(f"expCreate -h host1 status {params}")
    sh(f"expAttach -h host1 copy {params}")
    until(lambda: sh("expView status -m done") and sh("expView copy -m done"))
    rows = same_view(sh, "status", "", but=["readings", "trend", "timeline"])
    assert by(rows, "metric", "value") == {"depth": 7, "done": 0}
    assert "as the command gave their name twice" in sh.warnings
    assert mechanisms(sh) == [["a command"], ["a command"]]


def test_readings_of_a_host_and_its_processes(sh, load_copy, start, host):
    load_copy("metrics", "metrics/*.c")
    program = start(host, "crowd", 3)
    params = "names=mem.physmem,proc.psinfo.threads interval=100ms"
    sh(f"expCreate {program.target} metrics@own {params}")
    sh(f"expAttach copy {params}")
    until(lambda: len(sh("expView metrics@own")) == len(sh("expView copy")) == 2)
    rows = same_view(sh, "metrics@own", "", but=["readings", "trend", "timeline"])
    assert by(rows, "instance", "value")[str(program.pid)] == len(program.threads())
    listed = [by(sh(f"list -v metrics {name}"), "name", "summary") for name in ("metrics", "copy")]
    assert listed[0] == listed[1] and "disk.all.read" in listed[0]


def test_lines(sh, load_copy, host, folder):
    load_copy("log", "log.c")
    host.run(f"echo before > {folder}/app.log")
    params = f"file={folder}/app.log match='took (?<took>[0-9]+)'"
    sh(f"expCreate -h host1 log {params}")
    sh(f"expAttach -h host1 copy {params}")
    host.run(f"printf 'took 3 ms\\nidle\\ntook 5 ms%5000s\\n' . >> {folder}/app.log")
    until(lambda: len(sh("expView log -v trace")) == len(sh("expView copy -v trace")) == 2)
    lines = same_view(sh, "log", "-v trace", but=["time"])
    assert [row["text"] for row in lines] == ["took 3 ms", "took 5 ms".ljust(4096)]
    assert "1 lines were cut to 4,096 bytes" in sh.warnings
    numbers = same_view(sh, "log", "-v trace -m took", but=["time"])
    assert [(row["value"], row["unit"]) for row in numbers] == [(3, "ms"), (5, "ms")]


def test_aggregations_at_functions_and_markers(sh, load_copy, start, either_host, hooks):
    load_copy("probe", "probe/*.c")
    program = start(either_host, "sorts")
    sh(f"expCreate -v running {program.target}")
    text = (
        "sorts:gree?:entry { self->name = copyinstr(arg0); @callers[ufunc(ucaller)] = count() } "
        "greet:return { @[self->name, copyinstr(retval), probemod, execname, rank] = count() } "
        "shop:::sale { @sales[probename, copyinstr(arg2)] = min(arg0) }"
    )
    sh(f"setProbe '{text}'")
    sh(f"expAttach copy program='{text}'")
    for order in "greet-a", "greet-a", "sell":
        program.order(order)
    until(lambda: len(sh("expView copy")) == 3)
    rows = same_view(sh, "probe", "", but=["probe"])
    assert {row["aggregation"]: (row["key"], row["value"]) for row in rows} == {
        "@": (["greet-a", "a", "sorts", "sorts", -1], 2),
        "@callers": (["obey"], 2),
        "@sales": (["sale", "pear"], -2),
    }
    expected = "jumps in the process" if hooks == "auto" else "breakpoint stops"
    assert mechanisms(sh) == [[expected], [expected]]
    program.finish()


def test_events_of_trace_points(sh, load_copy, start, host):
    """A program's points serve one collector at a time, and so each gets a program of its own."""
    load_copy("trace", "trace.c")
    programs = {name: start(host, "points") for name in ("trace", "copy")}
    sh("expCreate -v running " + " ".join(program.target for program in programs.values()))
    for name, program in programs.items():
        sh(f"expAttach {program.target} {name} classes=STEPS,LOCKS")
        # This is more than a collector of other events may keep singly in a second.
        program.order("step 25000")
    until(lambda: sh.total("copy", "events") == 27500)
    assert by(same_view(sh, "trace", ""), "class", "events") == {"STEPS": 25000, "LOCKS": 2500}
    options = "-v trace where data >= 24990"
    events = same_view(sh, "trace", options, but=["time", "pid", "tid", "pcpu"])
    assert [row["data"] for row in events] == list(range(24990, 25000)) and not sh.warnings
    assert mechanisms(sh) == [["shared memory"], ["shared memory"]]


def test_hooks_on_calls_and_records_at_earlier_events(sh, load_copy, start, host):
    load_copy("mem", "mem/*.c")
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem copy sample_bytes=1")
    program.order("all")
    program.await_sleep()
    assert by(same_view(sh, "mem", ""), "function", "live_blocks")["by_malloc"] == 100


def test_a_plugin_that_calls_the_applications_functions_is_warned_of(sh, load_copy, start, host):
    load_copy("mpit", "mpit/*.c")
    sh(f"expCreate {start(host, 'heap').target} copy")
    assert "the plugin copy calls functions" in sh.warnings
