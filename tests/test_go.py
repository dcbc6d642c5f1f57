"""Go's stacks, names and probes. $EXPSH_GOS names further releases from conda-forge."""

import os
import subprocess

import pytest
from harness import ROOT, Program, by, statement, until

SOURCES = ROOT / "tests/programs/go"
GOS = ["debian", *os.environ.get("EXPSH_GOS", "").split()]
BUILDS = {
    "plain": ["work.go"],
    "stripped": ["-ldflags=-s -w", "work.go"],
    "cgo": ["-buildmode=pie", "-ldflags=-w -linkmode=external", "work.go", "with_c.go"],
}


@pytest.fixture(params=GOS)
def go(request, cluster, conda, started, host):
    tool = "go" if request.param == "debian" else conda(request.param) / "bin/go"

    def go(build, what, on=host):
        name = f"go-{build}-{request.param}"
        if not (cluster.shared / name).exists():
            settings = {"GOCACHE": f"{ROOT}/build/go", "CGO_ENABLED": str(int(build == "cgo"))}
            subprocess.run(
                [tool, "build", "-buildvcs=false", "-o", cluster.shared / name, *BUILDS[build]],
                cwd=SOURCES,
                env={**os.environ, **settings, "CC": "gcc"},
                check=True,
            )
        started.append(Program([f"/srv/{name}", what], on))
        return started[-1]

    return go


def stacks(sh, program, samples):
    sh(f"expCreate -v running {program.target} usertime sampling_rate=1000")
    sh.collect(samples, "usertime")
    rows = [row for row in sh("expView -v fullstack") if row["samples"]]
    total = sum(row["samples"] for row in rows)
    return (
        lambda text: sum(row["samples"] for row in rows if text in ";".join(row["stack"])) / total
    )


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.matrix
def test_a_leaf_without_a_frame_has_its_callers_names_and_lines(sh, go, build):
    share = stacks(sh, go(build, "leaf"), 300)
    assert share("main.repeat;main.middle;main.leaf") > 0.9 and share("main.leaf;main.mix") > 0.3
    assert share("runtime.goexit;") > 0.9 and share("[truncated]") < 0.02
    lines = by(sh("expView -v statements"), "statement", "inclusive_samples")
    assert (
        lines[statement("go/work.go", "calls mix")] >= lines[statement("go/work.go", "mixes")] > 0
    )
    waiting = [row["stack"] for row in sh("expStack")]
    assert any("main.main" in stack for stack in waiting)


def test_the_collectors_work_on_the_threads_own_stack_has_its_goroutine(sh, go):
    share = stacks(sh, go("stripped", "collect"), 1000)
    assert share("runtime.systemstack;") > 0.1 and share("[truncated]") < 0.05


@pytest.mark.once
def test_c_code_keeps_its_own_names(sh, go):
    program = go("cgo", "c")
    assert stacks(sh, program, 200)("spin_in_c") > 0.9

    def in_c():
        sh("expPause")
        found = [row["stack"] for row in sh("expStack") if "spin_in_c" in row["stack"]]
        sh("expGo &")
        return found

    [stack] = until(in_c)
    assert stack[0] == "runtime.goexit" and "main.callC" in stack


@pytest.mark.matrix
def test_probes_have_gos_arguments_and_count_a_call_once(sh, go, any_host):
    program = go("stripped", "nothing", on=any_host)
    sh(f"expCreate -v running {program.target}")
    keys = "arg2, arg3, arg4, arg5, ufunc(ucaller)"
    sh(f"setProbe max_cost=100 'main.(*counter).take:entry {{ @[{keys}] = count() }}'")
    assert program.order("grow 1000")[0] == 1000
    [row] = sh("expView probe")
    assert (row["key"], row["value"]) == ([22, 33, 44, -55, "main.main.func1"], 1000)
    program.finish()


def test_a_breakpoint_and_what_is_refused(sh, go):
    program = go("plain", "nothing")
    sh(f"expCreate -v running {program.target}")
    assert "Go moves" in sh.fails("setProbe 'main.leaf:return { @ = count() }'")
    assert "Go's stacks" in sh.fails("expAttach mem")
    sh("setBreak 'main.(*counter).take' if arg1 == 3")
    program.send("grow 5")
    assert sh("wait")[0]["function"] == "main.(*counter).take"
    sh("expGo &")
    assert program.line() == "5 0" and sh("list -v breaks")[0]["hits"] == 1
    program.finish()
