"""A plugin that asks for only the samples in calls into a library, as mpi does."""

import pytest

from harness import until

CLOCKS = pytest.mark.parametrize("clock", ["cpu", "wall"])


def calls_seen(sh):
    until(lambda: sh.total("inside", "samples") >= 30)
    sh("expDisable")
    rows = sh("expView vInside")
    return {(row["function"], row["caller"]) for row in rows if row["samples"]}


@CLOCKS
@pytest.mark.matrix
def test_a_shared_library_is_known_by_its_file(sh, plugin, start, user_host, clock):
    program = start(user_host, "loader")
    program.order("/srv/bin/library.so")
    sh(f"loadCollector {plugin('inside')}")
    sh(f'expCreate -v running {program.target} inside libraries="libra*.so" clock={clock}')
    assert calls_seen(sh) == {("library_work", "work")}
    program.finish()


@CLOCKS
@pytest.mark.matrix
def test_a_library_in_the_program_is_known_by_its_functions(sh, plugin, start, user_host, clock):
    program = start(user_host, "split")
    sh(f"loadCollector {plugin('inside')}")
    sh(f'expCreate -v running {program.target} inside functions="LIGH*" clock={clock}')
    assert calls_seen(sh) == {("light", "work")}
    program.finish()


def test_the_librarys_own_threads_are_left_out(sh, plugin, start, user_host):
    # The busy thread begins in work, while the main thread waits in fgets.
    program = start(user_host, "split")
    sh(f"loadCollector {plugin('inside')}")
    sh(f'expCreate -v running {program.target} inside functions="@(work|*fgets)" clock=wall')
    [(function, _)] = calls_seen(sh)
    assert function.endswith("fgets")
    program.finish()
