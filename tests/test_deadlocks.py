"""expStack -v waits, on programs that hung before the attach."""

import pytest
from harness import until

MPIS = ["openmpi", "mpich"]


@pytest.mark.parametrize("name", ["blocked", "blocked-static"])
@pytest.mark.parametrize("state", ["", "-v running"])
@pytest.mark.matrix
def test_holders_of_locks_and_their_cycle(sh, start, user_host, name, state):
    program = start(user_host, name)
    until(lambda: program.states() == {"S"}, "the threads to block")
    sh(f"expCreate {state} {program.target}")
    reply = sh.ask("expStack -v waits")
    rows = {row["thread"]: row for row in reply["rows"]}
    assert {thread: row["waits_for_thread"] for thread, row in rows.items()} == {
        **{1: 2, 2: 3, 3: 1},
        **{4: 1, 5: 4, 6: 1, 7: None, 8: None, 9: 1},
    }
    assert [thread for thread, row in rows.items() if row["deadlock"]] == [1, 2, 3]
    assert [rows[thread]["lock"] for thread in (1, 2, 3)] == ["robust", "table", "plain"]
    assert rows[4]["remark"] == "behind a deadlock" and "has ended" in rows[8]["waits_for"]
    assert "unknown" in rows[7]["waits_for"] and "cannot be ruled out" in sh.warnings
    assert reply["about"]["other_waiters"] == 1
    assert sh("expView snapshot") == reply["rows"]
    assert sh("expStack -t 1 -v waits") and "through the others" in sh.warnings


def hang(sh, job, mpi, how):
    """Gives the waits of a stripped job, once all four ranks are in the calls where they stay."""
    ranks = job(mpi, 4, f"/srv/bin/hangs-stripped.{mpi}", how)
    sh(f"expCreate -v running {ranks.target}")

    def settled():
        rows = sh("expStack -v waits")
        are_all_in = {row["rank"] for row in rows if row["function"] != "MPI_Barrier"} == {
            0,
            1,
            2,
            3,
        }
        return are_all_in and rows

    return until(settled, "the job to hang")


def peers(rows):
    return sorted((row["rank"], row["waits_for_rank"], row["tag"]) for row in rows)


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.parametrize(
    "how, function, step, tag", [("recv", "MPI_Recv", 1, 70), ("ssend", "MPI_Ssend", -1, 80)]
)
@pytest.mark.matrix
def test_a_ring_of_ranks_is_a_deadlock(sh, job, mpi, how, function, step, tag):
    rows = hang(sh, job, mpi, how)
    assert peers(rows) == [(rank, (rank + step) % 4, tag + rank) for rank in range(4)]
    assert {(row["function"], row["deadlock"]) for row in rows} == {(function, True)}


def assert_unknown(sh, rows, function):
    assert {(row["function"], row["waits_for_rank"], row["deadlock"]) for row in rows} == {
        (function, None, False)
    }
    assert "unknown" in rows[0]["waits_for"] and "cannot be ruled out" in sh.warnings


@pytest.mark.parametrize("mpi", MPIS)
def test_waitall_names_the_requests_that_it_waits_for(sh, job, mpi):
    rows = hang(sh, job, mpi, "waitall")
    if mpi == "mpich":
        return assert_unknown(sh, rows, "MPI_Waitall")
    assert peers(rows) == sorted(
        (rank, (rank + step) % 4, tag) for rank in range(4) for step, tag in [(1, 1), (-1, 2)]
    )
    assert all(row["deadlock"] for row in rows)


@pytest.mark.parametrize("mpi", MPIS)
def test_a_split_communicators_ranks_are_those_of_the_world(sh, job, mpi):
    rows = hang(sh, job, mpi, "split")
    if mpi == "mpich":
        return assert_unknown(sh, rows, "MPI_Recv")
    assert peers(rows) == [(rank, rank ^ 2, 9) for rank in range(4)]
    assert all(row["deadlock"] for row in rows)


@pytest.mark.parametrize("mpi", MPIS)
def test_the_rank_that_skips_a_collective(sh, job, mpi):
    rows = hang(sh, job, mpi, "skip")
    assert sorted((row["rank"], row["function"], row["waits_for_rank"]) for row in rows) == [
        (0, "MPI_Allreduce", 2),
        (1, "MPI_Allreduce", 2),
        (2, "MPI_Recv", 0),
        (3, "MPI_Allreduce", 2),
    ]
    assert {row["rank"] for row in rows if row["deadlock"]} == {0, 2}


@pytest.mark.parametrize("mpi", MPIS)
@pytest.mark.matrix
def test_ranks_that_exchange_messages_are_no_deadlock(sh, job, mpi):
    ranks = job(mpi, 4, f"/srv/bin/hangs-stripped.{mpi}", "pingpong")
    sh(f"expCreate -v running {ranks.target}")
    rows = [row for _ in range(10) for row in sh("expStack -v waits")]
    assert any(row["function"] == "MPI_Recv" for row in rows)
    assert not any(row["deadlock"] for row in rows)
