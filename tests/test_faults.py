"""The Nth write fails, for every N: what was stored stays, and what was acknowledged is there."""

import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import EXPSH, PATIENCE, ROOT

SCRIPT = [
    "expRestore a.expdb",
    "expImport -f second.folded",
    "expSave -f a.expdb",
    "expSave -v force -f b.expdb",
    "expImport -f third.folded",
    "expSave -f b.expdb",
]


@pytest.fixture
def memory_folder(monkeypatch):
    """Thousands of syncs would take minutes on a disk."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.chdir(folder)
        yield


def samples(path):
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        ids = [row[0] for row in file.execute("SELECT id FROM collectors")]
        sums = [
            sum(file.execute(f"SELECT total(v0) FROM {table}_{id}").fetchone()[0] for id in ids)
            for table in ("records", "by_frame", "by_thread")
        ]
    assert len(set(sums)) == 1
    return sums[0]


def run_with_fault(number, kind):
    """Gives whether the fault came, and whether each command said that it had succeeded."""
    result = subprocess.run(
        [EXPSH, "--json", "--keep-going"],
        input="\n".join(SCRIPT),
        env={
            **os.environ,
            "LD_PRELOAD": str(ROOT / "build/programs/faults.so"),
            "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            "FAULT": str(number),
            "FAULT_KIND": kind,
        },
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode in (0, 1) or (kind, result.returncode) == ("death", -9)
    replies = [line["ok"] for line in map(json.loads, result.stdout.splitlines()) if "ok" in line]
    return "FAULT" in result.stderr, replies + [False] * len(SCRIPT)


@pytest.mark.once
@pytest.mark.parametrize(
    "kind",
    [
        "once",
        *(pytest.param(kind, marks=pytest.mark.release) for kind in ("from then on", "death")),
    ],
)
def test_every_write_fails_in_turn(expsh, memory_folder, kind):
    for name, count in ("first", 1), ("second", 10), ("third", 100), ("old", 1000):
        Path(f"{name}.folded").write_text(f"main;{name} {count}\n")
    for name in ("first", "old"):
        expsh("-e", f"expImport -f {name}.folded", "-e", f"expSave -f {name}.expdb")
    for number in itertools.count(1):
        shutil.copy("first.expdb", "a.expdb")
        shutil.copy("old.expdb", "b.expdb")
        came, ok = run_with_fault(number, kind)
        a, b = samples("a.expdb"), samples("b.expdb")
        assert a in (1, 11, 101, 111) and b in (1000, 1, 11, 101, 111), (number, a, b)
        assert not (ok[1] and ok[2]) or a % 100 == 11, number
        assert not (ok[4] and ok[5]) or b // 100 == 1, number
        assert not ok[3] or b != 1000, number
        for journal in Path().glob("*-journal"):
            journal.unlink()
        if not came:
            break
    assert number > 50 and (a, b) == (11, 111)
