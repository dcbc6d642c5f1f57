"""Nothing stored is lost."""

import contextlib
import os
import random
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import until

VIEWS = [
    "pcsamp",
    "-v statements",
    "-v linkedobjects",
    "-v hosts",
    "-v processes",
    "-v threads",
    "-I 0:200 -t 1",
]


def views(sh):
    return [sh(f"expView {view}") for view in VIEWS]


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def collecting(sh, start, host):
    program = start(host, "split")
    sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")
    sh.collect(200)
    return program


@pytest.fixture
def saved(sh, collecting):
    sh("expDetach")
    sh("expSave -f good.expdb")
    sh("expClose")
    return Path("good.expdb")


def test_the_same_views_later_and_elsewhere(sh, open_shell, collecting):
    sh("expDisable")
    name = 'it\'s a "file" & $(x); -v.db'
    sh('expSave -f "it\'s a \\"file\\" & \\$(x); -v.db"')
    expected = views(sh)
    live = Path(name).read_bytes()
    sh("expClose")
    assert sorted(os.listdir()) == [name, "unsaved"] and not os.listdir("unsaved")
    for before in (live, Path(name).read_bytes()):
        Path("copy").write_bytes(before)
        later = open_shell("copy")
        assert views(later) == expected
        assert later.end() == 0 and Path("copy").read_bytes() == before
        assert not list(Path().glob("copy-*"))
    assert query("copy", "PRAGMA journal_mode") == [("delete",)]


def test_save_moves_and_copy_does_not(sh, collecting):
    sh("expSave copy -f snapshot")
    sh("expSave -f home")
    assert "exists" in sh.fails("expSave -v copy -f snapshot")
    assert "No such file" in sh.fails("expSave -f nowhere/file")
    sh.collect(sh.total() + 200)
    sh("expDetach")
    total = sh.total()
    sh("expRestore snapshot")
    assert 200 <= sh.total() <= total - 200
    assert "being written" in sh.fails("expSave -v force -f home")
    sh("expSave -x 1 copy -v force -f snapshot")
    sh("expClose all")
    for name in ("home", "snapshot"):
        sh(f"expRestore -f {name}")
        assert sh.total() == total
    assert "the file of experiment" in sh.fails("expView > home")


def test_save_to_and_restore_from_another_host(cluster, sh, collecting):
    sh("expDisable")
    expected = views(sh)
    assert (
        sh("expSave -h host3 -f 'fe-fi&fo $(x).data'")[0]["file"] == "/home/user/fe-fi&fo $(x).data"
    )
    assert "exists" in sh.fails("expSave -h host3 -f 'fe-fi&fo $(x).data'")
    assert "Permission denied" in sh.fails("expSave -h host3 -f /etc/x")
    sh("expClose")
    sh("expRestore -h host3 -f '~/fe-fi&fo $(x).data'")
    assert views(sh) == expected
    assert (
        sh.fails("expRestore -h host3 /etc/passwd")
        == "host3: /etc/passwd: not an experiment: it is not an SQLite file"
    )
    sh.end()
    assert not os.listdir("unsaved")


def test_a_killed_shell_loses_at_most_a_second(sh, open_shell, expsh, collecting):
    assert "unsaved" not in expsh("-e", "echo").stderr
    samples, cpu = sh.total(column="seconds"), collecting.order()[1]
    until(lambda: collecting.order()[1] > cpu + 2)
    sh.process.kill()
    sh.process.wait()
    path = str(next(Path("unsaved").resolve().glob("*.expdb")))
    assert path in expsh("-e", "echo").stderr
    later = open_shell(path)
    kept = later.total(column="seconds")
    assert kept > samples + 1
    later("expEnable")
    until(lambda: later.total(column="seconds") > kept + 0.2)
    assert [row["thread"] for row in later("list -v threads")] == [0, 1]
    assert "being written" in open_shell(path).fails("expEnable")
    later("expSave -f rescued")
    collecting.finish()


def test_unsaved_data_is_discarded_at_exit_and_kept_at_an_error(expsh, start):
    create = f"expCreate {start(None, 'split').target} pcsamp"
    expsh("-e", create)
    assert not os.listdir("unsaved")
    kept = expsh("-e", create, "-e", "nonsense", status=1).stderr.split("is kept in ")[1].strip()
    expsh("-e", "expStatus", kept)


def test_a_full_disk(open_shell, start, host, monkeypatch):
    os.mkdir("small")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", "small"], check=True)
    try:
        monkeypatch.setenv("EXPSH_DB_DIR", "small")
        sh, program = open_shell(), start(host, "split")
        sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")
        first = program.order()[1]
        sh.collect(100)
        until(
            lambda: subprocess.run("cat /dev/zero >>small/filler", shell=True, capture_output=True)
            and sh("wait 100ms")
            and sh.seen("warning")
        )
        assert "disk is full" in sh.seen("warning")[0]["message"]
        assert sh.total() >= 100 and "latest data is missing" in sh.warnings
        sh("expPause")
        sh("expGo &")
        last = program.order()[1]
        sh("expDetach")
        assert program.is_free()
        assert "full" in sh.fails("expSave -f small/other")
        sh("expSave -f rescued")
        assert sh.total(column="seconds") > (last - first) * 0.95 and not sh.warnings
        assert query("rescued", "SELECT sum(v0) FROM records_1") == [(sh.total(),)]
        sh.end()
    finally:
        subprocess.run(["umount", "-l", "small"], check=True)


def spoil(kind, good):
    bad = Path("bad.expdb")
    shutil.copy(good, bad)
    if kind in ("newer", "foreign", "tables", "rows"):
        query(
            bad,
            {
                "newer": "PRAGMA user_version = 99",
                "foreign": "PRAGMA application_id = 0",
                "tables": "DROP TABLE processes",
                "rows": "UPDATE processes SET host = 9",
            }[kind],
        )
    else:
        data = good.read_bytes()
        bad.write_bytes(
            {
                "empty": b"",
                "text": b"expView\n",
                "short": data[: len(data) // 2],
                "scribbled": data[:8192] + b"\xa5" * 20000 + data[28192:],
            }[kind]
        )
    return bad


def test_bad_files_are_refused_and_left_alone(sh, expsh, saved):
    for kind, message in [
        ("empty", "not an experiment"),
        ("text", "not an experiment"),
        ("foreign", "not an experiment"),
        ("newer", "newer format"),
        ("short", "damaged"),
        ("scribbled", "damaged"),
        ("tables", "damaged"),
        ("rows", "damaged"),
    ]:
        bad = spoil(kind, saved)
        before = bad.read_bytes()
        assert message in sh.fails("expRestore bad.expdb"), kind
        assert message in expsh("bad.expdb", status=1).stderr
        assert bad.read_bytes() == before and not list(Path().glob("bad.expdb-*"))
    assert "not a regular file" in sh.fails("expRestore .")


def test_random_damage_never_crashes(sh, saved):
    query(saved, "DROP TABLE checksum")  # which would keep all damage from the views
    good, chance, opened = saved.read_bytes(), random.Random(1), 0
    # Damage to the schema's text, which is most of a small file, is always refused.
    rows = {
        page for page in range(len(good) // 4096) if b"CREATE" not in good[page * 4096 :][:4096]
    }
    used = [index for index, byte in enumerate(good) if byte and index // 4096 in rows]
    for _ in range(150):
        data = bytearray(good)
        for index in chance.sample(used, 3):
            data[index] = chance.choice([0, 1, 2, 127, 255, chance.randrange(256)])
        Path("bad").write_bytes(data)
        sh.send("expRestore bad")
        if not sh.reply()["ok"]:
            continue
        opened += 1
        for command in [f"expView {view}" for view in VIEWS] + [
            "expStatus",
            "list -v threads",
            "list -v events",
            "list -v hosts",
        ]:
            sh.send(command)
            sh.reply()
        sh("expClose")
    assert 0 < opened < 150
