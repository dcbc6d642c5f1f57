"""Before Linux 5.7, reading a process waits for its exec, which waits for the tracer."""

import pytest
from harness import until


@pytest.fixture(params=["real", "simulated"])
def old_host(cluster, request):
    """The real kernel is an old one only under scripts/test-kernels."""
    if request.param == "real":
        return cluster.host(1)
    cluster.add_account("old", 'HOME=/home/user exec /srv/bin/oldlock /bin/sh "$@"', uid=0)
    return cluster.host(1, "old")


def assert_execs_go_on(sh, program):
    for _ in range(10):
        program.assert_runs(5)
        sh("expPause")
        sh("expGo &")
    sh("expDetach")
    until(program.is_free)
    program.assert_runs()
    program.finish()
    assert not sh.seen("host_lost")


@pytest.mark.parametrize(
    "work",
    [
        "expAttach wallclock sampling_rate=1000",
        "setBreak idle if arg0 == 1",
        "setProbe 'usleep:entry { @[ustack()] = count() }'",
    ],
    ids=["samples", "breakpoint", "probe"],
)
@pytest.mark.matrix
def test_execs_hang_neither_the_tracer_nor_the_agent(sh, start, old_host, work):
    program = start(old_host, "reborn")
    sh(f"expCreate -v running {program.target} io")
    sh(work)
    assert_execs_go_on(sh, program)
