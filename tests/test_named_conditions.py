"""The program's own names in the conditions of breakpoints and in probes."""

import pytest
from harness import by, statement

BUILDS = ["inside", "inside-gcc-O0", "inside-clang-O0", "inside-clang-O2"]
WITHIN_SOLVE = statement("inside.c", "within solve")


def stop_at(sh, program, order):
    program.send(order)
    assert sh("wait")[0]["reason"] == "breakpoint"


def run_on(sh, program):
    sh("expGo &")
    assert program.line()[0].isdigit()


def test_a_condition_follows_pointers_and_tests_for_nan(sh, start, user_host, hooks):
    program = start(user_host, "inside")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak solve if grid && isnan(grid->residual)")
    program.order("c 100")
    program.order("z")
    program.order("n")
    assert not sh("list -v breaks")[0]["hits"]
    stop_at(sh, program, "c 1")
    assert sh("expPrint -t 0 grid->residual")[0]["value"] == "nan"
    run_on(sh, program)
    program.finish()


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.matrix
def test_arguments_are_read_at_the_entry_by_the_convention(sh, start, user_host, build):
    program = start(user_host, build)
    sh(f"expCreate -v running {program.target}")
    sh("setBreak solve if step == 7 && damping == 1.75 && tolerance > 0.4 && grid->n == 12")
    sh("setBreak many if a == -1 && small.count == 8 && large.words[2] == 3 && c < 0 && g == 8")
    stop_at(sh, program, "c 10")
    assert by(sh("expPrint -t 0 step, damping, tolerance"), "expression", "value") == {
        "step": 7,
        "damping": 1.75,
        "tolerance": 0.5,
    }
    assert sh("expPrint -t 0 local")[0]["unavailable"]
    assert sh("expGo")[0]["reason"] == "breakpoint"
    arguments = sh("expStack -t 0 -v arguments")[0]["members"][0]["frames"][-1]["arguments"]
    if build == "inside-clang-O2":  # which describes only the first member
        assert arguments["small"]["weight"] in (1.5, "<optimized out>")
        arguments["small"]["weight"] = 1.5
    assert arguments == {
        "a": -1,
        "small": {"count": 8, "weight": 1.5},
        "large": {"words": [1, 2, 3]},
        **{"b": 4, "c": -5, "d": 6.5, "e": True, "f": 8, "g": 8},
    }
    run_on(sh, program)
    assert [row["hits"] for row in sh("list -v breaks")] == [1, 1]
    program.finish()


@pytest.mark.parametrize("build", BUILDS[:2])
def test_a_local_needs_a_line(sh, start, host, build):
    program = start(host, build)
    sh(f"expCreate -v running {program.target}")
    assert "file:line" in sh.fails("setBreak solve if local == 6")
    assert "did you mean 'step'" in sh.fails("setBreak solve if stpe == 6")
    assert sh("list -v breaks") == []
    sh(f"setBreak {WITHIN_SOLVE} if local == 6")
    stop_at(sh, program, "c 10")
    assert sh("expPrint -t 0 local")[0]["value"] == 6
    run_on(sh, program)


def test_a_null_pointer_in_a_condition_is_said_and_harms_nothing(sh, start, user_host, hooks):
    program = start(user_host, "inside")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak solve if grid->n == 5")
    program.order("c 3")
    stop_at(sh, program, "z")
    assert "bad pointer" in sh.event("breakpoint")["remark"]
    run_on(sh, program)
    program.finish()


@pytest.mark.parametrize("build", BUILDS[:2])
def test_probes_have_names(sh, start, host, build):
    program = start(host, build)
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'solve:entry /damping >= 1.5/ { @steps = sum(step * grid->n) }'")
    named = '/grid->name == "coarse"/ { @names[copyinstr(grid->name)] = count() }'
    sh(f"setProbe 'solve:entry {named}'")
    sh("setProbe 'solve:entry { @most = max(step * 2 + own_count + untouched) }'")
    assert "did you mean" in sh.fails("setProbe 'solve:entry { @x = sum(grid->nxet) }'")
    program.order("c 10")
    rows = sh("expView probe")
    assert by(rows, "aggregation", "value") == {
        "@steps": 12 * (6 + 7 + 8 + 9),
        "@most": 23,
        "@names": 10,
    }
    assert by(rows, "aggregation", "key")["@names"] == ["coarse"]
    program.finish()
