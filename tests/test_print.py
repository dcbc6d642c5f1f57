"""expPrint, and the values and snapshots of expStack. test_values_like_gdb.py has all the types."""

from pathlib import Path

import pytest
from harness import IS_ARM64, by, until


def value(sh, expression):
    [row] = sh(f"expPrint {expression}")
    return row["value"]


def by_thread(rows):
    return {member["thread"]: row["value"] for row in rows for member in row["members"]}


@pytest.mark.parametrize("state", ["", "-v running"])
@pytest.mark.matrix
def test_equal_values_fold_across_hosts(cluster, sh, start, any_host, state):
    programs = [start(any_host, "inside"), start(cluster.host(2), "inside", 2)]
    sh(f"expCreate {state} {programs[0].target} {programs[1].target}")
    common, odd = sh("expPrint step")
    assert (common["value"], common["count"], common["type"]) == (412, 5, "int")
    assert (odd["value"], odd["function"]) == (409, "await_command")
    assert odd["members"] == [
        {"host": any_host.login, "pid": programs[0].pid, "rank": None, "thread": 3}
    ]
    assert by_thread(sh("expPrint -h host2 own_count")) == {0: 0, 1: 10, 2: 20}
    assert by_thread(sh("expPrint -h host2 -f work number")) == {1: 1, 2: 2}
    assert programs[0].is_free() == bool(state)
    sh("expClose")
    for program in programs:
        program.finish()


def test_nostop_reads_globals_and_says_what_it_cannot(sh, start, host):
    program = start(host, "inside")
    sh(f"expCreate -v running,nostop {program.target}")
    assert value(sh, "the_grid.n") == 12
    [row] = sh("expPrint -t 3 step")
    assert row["value"] == 409 or "without a stop" in row["unavailable"]
    sh(f"expCreate -v running,nostop {start(host, 'split').target}")
    assert "a running thread's locals" in sh("expPrint -t 1 percent")[0]["unavailable"]


def test_expressions(sh, start, host):
    program = start(host, "inside")
    sh(f"expCreate {program.target}")
    expected = {
        "the_grid.next->next->n * 2 + 0.5": 24.5,
        "(*the_grid.next).name": "coarse",
        "the_grid.name[1] == 'o'": 1,
        "the_grid.cells[3:6]": [3, 4, "nan", 6],
        "the_grid.cells[the_grid.n > 3 ? 7 : 8]": 7,
        "isnan(the_grid.cells[5]) && !isnan(the_grid.residual)": 1,
        "&the_grid == the_grid.next": 1,
        "*(the_grid.cells + 9)": 9,
        "(int)the_grid.cells[999] % 100": 99,
        "(hash >> 60)": 15,
        "hash>0": 1,
        "-1 / 0.0": "-inf",
        "`rank": 99,
        "rank": -1,
        "pid": program.pid,
    }
    assert {text: value(sh, f"-t 0 {text}") for text in expected} == expected
    assert sh("expPrint hash")[0]["text"] == str(0xFEDCBA9876543210)
    assert by(sh("expPrint untouched, pair[0:1]"), "expression", "value") == {
        "untouched": 5,
        "pair[0:1]": [0, 0],
    }


def test_only_a_greater_sign_after_a_blank_redirects(expsh, start):
    program = start(None, "inside")
    line = "expPrint the_grid.next->n, (untouched > 4), untouched>9 > out"
    expsh("-e", f"expCreate {program.target}", "-e", line)
    assert Path("out").read_text().splitlines() == [
        "the_grid.next->n = 12 on localhost",
        "(untouched > 4) = 1 on localhost",
        "untouched>9 = 0 on localhost",
    ]


def test_a_summary_is_made_on_the_hosts(cluster, sh, start, host):
    programs = [start(host, "inside"), start(cluster.host(2), "inside")]
    sh(f"expCreate {programs[0].target} {programs[1].target}")
    [row] = sh("expPrint -v summary the_grid.cells[0:2999999]")
    assert (row["count"], row["min"], row["max"], row["nans"]) == (6000000, 0, 999, 2)
    assert row["mean"] == pytest.approx((3000 * 499500 - 5) / 2999999, rel=1e-12)
    [row] = sh("expPrint -h host2 -v summary step")
    assert (row["count"], row["min"], row["mean"], row["min_at"]) == (4, 409, 411.25, "host2: 3")
    assert "number" in sh.fails("expPrint -v summary the_grid")


def test_limits_and_unreadable_memory_are_said(sh, start, host):
    program = start(host, "inside")
    sh(f"expCreate {program.target}")
    [row] = sh("expPrint the_grid.cells[0:2999999]")
    assert row["truncated"] and row["value"][9999] == 999 and "cut short" in sh.warnings
    assert value(sh, "the_grid")["next"].startswith("0x")  # a cycle of pointers is not followed
    assert sh("expPrint dangling->n")[0]["unavailable"] == "unreadable at 0x1000"
    assert "corrupt" in sh("expPrint the_grid.cells[0:9999999999999999]")[0]["unavailable"]
    sh("expPrint -v summary the_grid.cells[0:99999999999]")
    assert "leaves out" in sh.warnings and "268 million" in sh.warnings
    assert "division" in sh("expPrint 1 / watched")[0]["unavailable"]
    assert "nest" in sh.fails(f"expPrint {'(' * 5000}1{')' * 5000}")


def test_mistakes_are_named(sh, start, host):
    program = start(host, "inside")
    sh(f"expCreate {program.target}")
    for expression, error in {
        "stpe": "no variable 'stpe' (did you mean 'step'?)",
        "the_grid.resdual": "no member 'resdual' (did you mean 'residual'?)",
        "-f nowhere step": "no frame of nowhere",
        "untouched = 3": "'=' is no operator",
        "*untouched": "cannot follow",
        "untouched[1]": "long",
        "the_grid.cells[1:]": "give the range an end",
        "solve(1)": "calls no functions",
    }.items():
        assert error in sh.fails(f"expPrint {expression}")
    assert value(sh, "untouched") == 5


def test_without_debug_information_globals_print_by_symbol(sh, start, host):
    program = start(host, "inside-stripped")
    sh(f"expCreate {program.target}")
    assert value(sh, "untouched") == 5
    assert "no debug information" in sh.warnings and "-g" in sh.warnings
    assert "no debug information" in sh.fails("expPrint step")
    assert value(sh, "environ != 0") == 1


def test_a_librarys_globals_and_thread_local_variables(sh, start, host):
    program = start(host, "linked", "/srv/bin/loaded.so")
    sh(f"expCreate {program.target}")
    assert value(sh, "setting") == 2  # the program's copy, where the library's own is still 1
    assert by_thread(sh("expPrint library_count")) == {0: 15, 1: 105}
    loaded = by_thread(sh("expPrint loaded_count"))
    # On arm64, the loader gives every thread its copy at once.
    assert loaded[0] == 1005 and (loaded[1] == 5 if IS_ARM64 else loaded[1].startswith("<"))


def test_fortrans_subscripts_sections_and_case(sh, start, host):
    program = start(host, "values-gfortran-O2-5")
    sh(f"expCreate {program.target}")
    expected = {
        "mesh::grid(2, 1)%id": 21,
        "MESH::Grid(1,2)%Corner(2)": 2,
        "field(2:3, -1)": [19.5, 29.5],
        "field(1, :)": [9.5, 10.5, 11.5, 12.5],
        "backwards": [[30.5, 20.5, 10.5], [32.5, 22.5, 12.5]],
        "grid(:, 2)%id": [12, 22],
        "shifted(-1)": 7,
        "coarse%link": 77,
        "never": "<not allocated>",
        "field(4, 0)": "<out of bounds: 4 is not in 1:3>",
    }
    assert {text: value(sh, text) for text in expected} == expected


def test_scopes_and_containers_of_cpp(sh, start, host):
    program = start(host, "values-g++-O0-5")
    sh(f"expCreate {program.target}")
    assert value(sh, "-f advance why") == "testing"
    assert value(sh, '-f advance why == "testing"') == 1
    assert value(sh, "-f advance log[1]") == value(sh, "-f advance log")[1]
    assert "out of bounds" in value(sh, "-f advance log[2]")
    assert value(sh, "Body::count") == value(sh, "physics::Body::count")


@pytest.mark.parametrize("build", ["gcc-O2", "clang-O0", "clang-O2"])
def test_openmp_regions_show_what_the_program_says(sh, start, host, build):
    program = start(host, f"parallel-{build}")
    said = [list(map(int, program.line().split())) for _ in range(4)]
    sh(f"expCreate {program.target}")
    for tid, i, square in said:
        assert value(sh, f"--tid {tid} -f stand_still i") in (i, "<optimized out>")
        [member] = sh(f"expStack --tid {tid} -v locals")[0]["members"]
        [region] = [frame for frame in member["frames"] if "square" in frame["locals"]]
        assert region["locals"]["square"] == square
        if build == "clang-O0":
            assert "wrongly" in region["locals"]["i"] and "OpenMP loop" in sh.warnings
            # the thread's own share of the sum so far
            assert region["locals"]["total"] == sum(k * k + 2 for k in range(i - 7, i))
        else:
            assert region["locals"]["i"] in (i, "<optimized out>")
    sh("expClose")
    program.finish()


def test_snapshots_are_kept_with_their_values(sh, open_shell, start, host):
    program = start(host, "inside")
    sh(f"expCreate {program.target}")
    assert "expStack" in sh.fails("expView snapshot")
    first = sh("expStack -t 3 -v arguments")
    [frame] = [
        each for each in first[0]["members"][0]["frames"] if each["function"] == "await_command"
    ]
    assert (frame["arguments"]["number"], frame["arguments"]["step"]) == (3, 409)
    sh("expGo &")
    sh("wait 1s")
    second = sh("expStack")
    sh("expSave kept.expdb")
    sh("expClose")

    other = open_shell()
    other("expRestore kept.expdb")
    assert other("expView snapshot") == second
    assert other("expView snapshot -I 0:900") == first
    assert sum(row["count"] for row in other("expView snapshot -t 1:2")) == 2


def test_names_complete_with_tab(terminal, start, host):
    program = start(host, "inside")
    screen = terminal()
    screen.run(f"expCreate {program.target}", "paused]>")
    screen.type("expPrint the_gr", "Tab")
    until(lambda: "expPrint the_grid" in screen.screen(), "a global")
    screen.type(".next->res", "Tab")
    until(lambda: "the_grid.next->residual" in screen.screen(), "a member")
    screen.type(", own_c", "Tab", "Enter")
    screen.sees("paused]>")
    assert "; 40 on host1: 4" in screen.screen()


def test_a_real_server_with_debians_debug_symbols_for_its_c_library(sh, serve, host):
    pid = serve(host, "redis-server", "--save", "", port=6379)
    sh(f"expCreate -v running -h {host.login} -p {pid}")
    assert value(sh, "_IO_2_1_stderr_.file._fileno") == 2
    until(lambda: "epoll_wait" in sh("expStack -t 0")[0]["stack"], "the server to wait")
    sh("expPause")
    [descriptor] = host.run(f"find /proc/{pid}/fd -lname '*eventpoll*' -printf '%f\n'").split()
    assert value(sh, "-t 0 -f epoll_wait epfd") == int(descriptor)
