"""Views give the same from roll-ups as from the records. tests/unit/rollups.c has late data."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import until
from made_up import MadeUp

SLICES = 3000


def execute(path, text):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(text).fetchall()


def has_rollups(path):
    return bool(execute(path, "SELECT name FROM sqlite_master WHERE name GLOB 'rollups_*'"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A file of format version 2 that has no roll-ups."""
    chance = random.Random(1)
    made = MadeUp(tmp_path_factory.mktemp("rollups") / "plain.expdb")
    threads = [made.thread(f"node{rank // 2}", rank, n) for rank in range(3) for n in range(2)]
    main = made.frame("main", file="a.c", line=1)
    frames = [main, made.frame("solve", main, file="a.c", line=9)]
    for slice_ in range(17, 17 + SLICES):
        # The last thread runs only for a moment.
        for thread in chance.sample(threads if 1500 < slice_ < 1520 else threads[:-1], 3):
            frame = chance.choice(frames)
            made.add("usertime", slice_, thread, frame, samples=1, seconds=28000)
            made.add("usertime", slice_, thread, None, samples=0, seconds=chance.randint(-99, 90))
            caller = chance.choice(["agree", "swap"])
            seconds = chance.randint(1, 9000)
            made.add("mpi", slice_, thread, frame, samples=1, seconds=seconds, caller=caller)
    made.db.executescript(
        """ALTER TABLE collectors ADD COLUMN kind TEXT;
        ALTER TABLE collectors ADD COLUMN headlines TEXT;
        ALTER TABLE fields ADD COLUMN role TEXT;
        PRAGMA user_version = 2"""
    )
    return made.save()


@pytest.fixture
def rolled(sh, plain, tmp_path):
    """A copy of that file. The original is experiment 1."""
    path = tmp_path / "rolled.expdb"
    sh(f"expRestore {plain}")
    sh(f"expSave copy -f {path}")
    assert has_rollups(path) and not has_rollups(plain)
    return path


@pytest.mark.release
def test_random_views_are_those_of_a_file_without_rollups(sh, rolled):
    sh(f"expRestore {rolled}")
    chance = random.Random(2)
    for _ in range(150):
        begin = chance.randrange(SLICES // 2)
        end = begin + chance.randint(1, SLICES)
        arguments = [
            chance.choice(["usertime", "mpi"]),
            chance.choice(
                ["", "-v threads", "-v threads,functions", "-v calltrees", "-v statements"]
                + ["-v hosts,timeline --steps 7", "-v functions,timeline", "-v ranks,time"]
                + ["-v timeline", "-m loadbalance", "-v threads,functions -m loadbalance"]
            ),
            chance.choice(["", f"-I {begin}00:{end}00", f"-I {begin}00:{end}00"]),
            chance.choice(["", "", "-t 1", "-r 1:2"]),
            chance.choice(["", "", 'where host == "node0"', "where thread == 0"]),
        ]
        scanned, quick = (sh.ask(f"expView -x {id} {' '.join(arguments)}") for id in (1, 2))
        for part in ("rows", "about", "warnings"):
            assert quick.get(part) == scanned.get(part), arguments


@pytest.mark.parametrize(
    "arguments",
    ["-I 1s:", "-v hosts,timeline --steps 1", "-v threads -I 1s:", "-v threads,functions"],
)
def test_the_middle_of_a_long_span_is_not_read_from_the_records(sh, rolled, arguments):
    ((number,),) = execute(rolled, "SELECT id FROM collectors WHERE name = 'usertime'")
    execute(rolled, f"DELETE FROM records_{number} WHERE slice BETWEEN 1000 AND 2000")
    expected = sh(f"expView usertime {arguments}")
    sh(f"expRestore {rolled}")
    assert sh(f"expView usertime {arguments}") == expected


def test_a_damaged_block_is_an_error(sh, rolled):
    ((number,),) = execute(rolled, "SELECT id FROM collectors WHERE name = 'usertime'")
    execute(rolled, f"UPDATE rollups_{number} SET sums = substr(sums, 1, length(sums) - 1)")
    sh(f"expRestore {rolled}")
    assert "damaged (a block of a roll-up" in sh.fails("expView usertime -I 1s:")


def test_a_copy_of_a_file_of_version_1_keeps_its_version(sh, plain, tmp_path):
    old, copy = tmp_path / "old.expdb", tmp_path / "copy.expdb"
    shutil.copyfile(plain, old)
    execute(old, "PRAGMA user_version = 1")
    sh(f"expRestore {old}")
    sh(f"expSave copy -f {copy}")
    assert execute(copy, "PRAGMA user_version") == [(1,)] and not has_rollups(copy)


def test_a_live_experiment_gets_rollups(sh, start, host, tmp_path):
    path = tmp_path / "live.expdb"
    sh(f"expCreate -v running {start(host, 'crowd', 100).target} wallclock")
    sh(f"expSave -f {path}")
    until(lambda: sh("wait 200ms") and has_rollups(path), "the first block")
    sh("expDetach")
    view = "expView -v processes -I 0:"
    assert sh(view) == sh(f"{view} where time >= 0")
