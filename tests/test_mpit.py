"""mpit: MPI's calls, bytes and partners, against the ranks' own counts and Open MPI's."""

import re
from collections import Counter

import pytest
from harness import by, until
from mpi_job import Job

MPIS = ["openmpi", "mpich"]


def matrix(sh, options=""):
    rows = sh(f"expView mpiMatrix {options}")
    return {(row["rank"], row["peer"]): (row["messages"], row["bytes"]) for row in rows}


def own_counts(job):
    calls, call_bytes, messages, message_bytes = Counter(), Counter(), Counter(), Counter()
    for rank in range(4):
        for kind, *words in map(str.split, job.read(rank).splitlines()):
            if kind == "call":
                calls[rank, words[0], words[1]] += 1
                call_bytes[rank, words[0], words[1]] += int(words[2])
            else:
                messages[rank, int(words[0])] += 1
                message_bytes[rank, int(words[0])] += int(words[1])
    return (
        {key: (calls[key], call_bytes[key]) for key in calls},
        {key: (messages[key], message_bytes[key]) for key in messages},
    )


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.matrix
def test_calls_and_messages_equal_the_ranks_own_counts(sh, job, folder, mpi):
    ranks = job(mpi, 4, f"/srv/bin/traffic.{mpi}", folder)
    sh(f"expCreate -v running {ranks.target} mpit")
    ranks.touch("go")
    calls, messages = own_counts(ranks)
    rows = sh("expView mpit -v ranks,functions,caller")
    assert "not seen" not in sh.warnings and "no return" not in sh.warnings
    found = {(r["rank"], r["function"], r["caller"]): (r["calls"], r["bytes"]) for r in rows}
    assert found == calls
    assert matrix(sh) == messages
    assert matrix(sh, "-I %0:100") == messages
    assert matrix(sh, "-r 1 where peer == 3") == {(1, 3): messages[1, 3]}
    assert len(sh("expCompare mpiMatrix -r 0,1")) == 4

    receives = sh("expView mpit -v partners -f MPI_Recv")
    assert by(receives, "partners", "calls") == {"1": 1, "unknown": 1}
    assert by(sh("expView mpit -v partners -r 2 -f MPI_Bcast"), "partners", "bytes") == {
        "0:1,3": 40
    }
    (site,) = [
        row for row in sh("expView mpit -v statements -m inclusive_calls -f from_anyone -r 1")
    ]
    assert "MPI_Send" in open(site["file"]).readlines()[site["line"] - 1]
    assert sh("sql 'SELECT sum(calls) AS n FROM mpit'")[0]["n"] == sum(n for n, _ in calls.values())

    # Rank 1 now waits in a barrier that does not return, and the others sleep.
    ranks.touch("hang")

    def waited():
        return sum(row["seconds"] for row in sh('expView mpit where caller == "wait_for_rank_0"'))

    until(lambda: waited() > 1)
    shares = by(sh("expView mpitRanks -I -500ms:-100ms"), "rank", "mpi_percent")
    assert shares[1] == pytest.approx(100, abs=30) and shares[0] == shares[2] == 0
    sh("expDetach")
    ranks.touch("late")
    ranks.finish()


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.matrix
def test_fortrans_three_bindings_and_its_allocate(sh, job, mpi):
    ranks = job(mpi, 2, f"/srv/bin/bindings.{mpi}")
    sh(f"expCreate -v running {ranks.target} mpit mem sample_bytes=4096")
    ranks.touch("go")
    assert [ranks.line(), ranks.line()] == ["done", "done"]
    sent = {"Comm_rank": 0, "Sendrecv": 80, "Allreduce": 24, "Alltoallv": 32, "Barrier": 0}
    rows = sh("expView mpit")
    assert "not seen" not in sh.warnings and "no return" not in sh.warnings
    found = Counter()
    for row in rows:
        found[row["function"], row["caller"], "calls"] += row["calls"]
        found[row["function"], row["caller"], "bytes"] += row["bytes"]
    assert found == Counter(
        {
            (f"MPI_{function}", caller, column): 2 * value
            for function, size in sent.items()
            for caller in ("by_header_", "by_module_", "by_f08_")
            for column, value in (("calls", 1), ("bytes", size))
        }
    )
    assert matrix(sh) == {(0, 1): (9, 360), (1, 0): (9, 360)}
    assert by(sh("expView mem"), "function", "live_bytes")["make_grid_"] == 2 * 300 * 200 * 4
    sh("expDetach")
    ranks.finish()


@pytest.mark.once
def test_hpcc_agrees_with_open_mpis_monitoring(sh, host, folder):
    """Monitoring's lines "E" have the program's own sends, and leave out those within collectives."""
    example = open("/usr/share/doc/hpcc/examples/_hpccinf.txt").read()
    settings = re.sub(r"^1000 ", "200 ", example, flags=re.MULTILINE)
    settings = re.sub(r"^2( +Ps)", r"1\1", settings, flags=re.MULTILINE)
    (host.root / folder[1:] / "hpccinf.txt").write_text(settings)
    monitoring = (
        "--mca pml_monitoring_enable 2 --mca pml_monitoring_enable_output 3 "
        f"--mca pml_monitoring_filename {folder}/seen"
    )
    launch = f"mpirun.openmpi {' '.join(Job.OPEN_MPI)} {monitoring} -wdir {folder} -np 2 hpcc"
    sh(f"expCreate -h host1 -f '{launch}' mpit")
    assert sh("expGo")[0]["status"] == 0
    seen = re.findall(
        r"^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", host.run(f"cat {folder}/seen.*"), re.MULTILINE
    )
    expected = {(int(a), int(b)): (int(count), int(size)) for a, b, size, count in seen}
    assert expected[0, 1][0] > 1000
    assert matrix(sh, "-f MPI_Send,MPI_Ssend,MPI_Isend,MPI_Issend,MPI_Sendrecv") == expected


def test_a_process_without_mpi_is_said_to_have_none(sh, start, host):
    sh(f"expCreate -v running {start(host, 'heap').target} mpit")
    assert "mpit: the process has loaded no MPI" in sh.warnings


def test_polls_can_be_left_out(sh, start, host):
    program = start(host, "chatter.mpich", "poll")
    sh(f"expCreate -v running {program.target} mpit")
    program.assert_runs(100)
    assert set(by(sh("expView mpit"), "function")) == {"MPI_Send", "MPI_Iprobe"}
    sh("expClose")
    sh(f"expCreate -v running {program.target} mpit polls=0")
    program.assert_runs(100)
    assert set(by(sh("expView mpit"), "function")) == {"MPI_Send"}
    assert "MPI_Iprobe and their kin are not counted" in sh.warnings
    program.finish()
