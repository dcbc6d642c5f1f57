"""What people see of io, beside the rows that programs get."""

import pytest

NOTE = "Durations include ptrace's stops"


@pytest.fixture
def saved(sh, start, folder, expsh):
    """Saves the families of calls, and gives a function that prints a view of them as text."""

    def saved(host, parameters=""):
        program = start(host, "files", folder)
        sh(f"expCreate -v running {program.target} -t 1 io {parameters}")
        program.order("families")
        sh("expSave -f io.expdb")
        sh("expClose")
        return lambda view: expsh("-e", f"expView {view}", "io.expdb").stdout

    return saved


def test_views_say_when_durations_include_the_stops(saved, io_host):
    show = saved(io_host)
    for view in ("io", "io2", "ioLatencies", "io -v trace"):
        assert (NOTE in show(view)) == (io_host.io_mechanism == "ptrace")


def test_a_call_that_moves_no_bytes_has_no_size(saved, host):
    show = saved(host)
    opens = [line.split() for line in show("io -v trace").splitlines() if "openat" in line]
    assert len(opens) == 3 and not any("-1" in words for words in opens)
    opens = [line for line in show("io -v trace -F csv").splitlines() if "openat" in line]
    assert len(opens) == 3 and all("-1" in line.split(",") for line in opens)


def test_a_tree_of_one_metric_has_figures_at_inner_nodes(saved, host):
    show = saved(host, "stacks=1")
    lines = show("io -v calltrees -m calls").splitlines()
    assert next(line for line in lines if " work " in line).split()[0] == "15"
    assert "calls,function,object" in show("io -v calltrees -m calls -F csv").splitlines()
