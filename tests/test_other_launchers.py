"""Launchers that cannot be installed here. A script stands in for each, and sets the variables that
its manual names."""

from pathlib import Path

import pytest
from harness import by

# The last rank starts a second after the others.
STAND_IN = """#!/bin/sh
while [ "$1" != /bin/sh ]; do shift; done
for rank in 0 1 2; do
    [ $rank != 2 ] || sleep 1
    if [ $rank = 1 ]; then enter='{second}'; else enter='{first}'; fi
    $enter env -i {variables} "$@" &
done
wait
"""


def write_stand_in(cluster, name, variables):
    first, second = (" ".join(cluster.host(number).command()) for number in (1, 2))
    Path(name).write_text(STAND_IN.format(first=first, second=second, variables=variables))
    Path(name).chmod(0o755)


def assert_takes_all_ranks(sh):
    assert by(sh("list -v ranks"), "rank", "host") == {0: "host1", 1: "host2", 2: "host1"}
    assert sh("expGo")[0]["status"] == 0


# All run within a Slurm step of one task, whose variables they inherit.
OUTER = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 SLURMD_NODENAME=host3"


@pytest.mark.parametrize(
    "launch, variables",
    [
        ("mpiexec -n 3 --ppn 2 --cpu-bind depth", "PALS_RANKID=$rank"),
        ("mpiexec --np=2 true : -n1", "PALS_RANKID=$rank"),
        ("aprun -n 3 -N 2", "ALPS_APP_PE=$rank"),
        ("flux run -N2", "FLUX_TASK_RANK=$rank FLUX_JOB_SIZE=3"),
        ("jsrun -n 1 -a 3", "JSM_NAMESPACE_RANK=$rank JSM_NAMESPACE_SIZE=3"),
    ],
    ids=["pals", "pals in parts", "alps", "flux", "lsf"],
)
@pytest.mark.matrix
def test_all_ranks_are_taken(sh, cluster, launch, variables):
    write_stand_in(cluster, launch.split()[0], f"{OUTER} {variables}")
    sh(f"expCreate -f './{launch} true'")
    assert "number of ranks" not in sh.warnings
    assert_takes_all_ranks(sh)


@pytest.mark.once
def test_an_unknown_number_of_ranks_is_said(sh, cluster):
    write_stand_in(cluster, "mpiexec", "PALS_RANKID=$rank")
    sh("expCreate -f './mpiexec --ppn 2 true'")
    assert "the 3 that have started are taken for all" in sh.warnings
    assert_takes_all_ranks(sh)
