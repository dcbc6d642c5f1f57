"""A live experiment's file among readers, renames, full disks and poor file systems."""

import errno
import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from harness import ROOT, until

ENDLESS = (
    "WITH RECURSIVE n(i) AS (SELECT count(*) FROM pcsamp UNION ALL SELECT i + 1 FROM n) "
    "SELECT max(i) FROM n"
)
# Root without the right to ignore permissions.
AS_OWNER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--"]


def query(path, statement):
    with closing(sqlite3.connect(path, timeout=30)) as database, database:
        return database.execute(statement).fetchall()


def stored_seconds(path):
    return query(path, "SELECT total(seconds) FROM pcsamp")[0][0]


def assert_closed(path):
    assert list(Path(path).parent.glob(Path(path).name + "*")) == [Path(path)]
    assert query(path, "PRAGMA journal_mode") == [("delete",)]
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def warning(sh):
    until(lambda: sh("wait 100ms") and sh.seen("warning"), "a warning")
    return sh.seen("warning")[0]["message"]


@pytest.fixture
def mount():
    """Mounts a file system, and gives its folder."""
    folders = []

    def mount(kind, options="rw"):
        folder = Path(f"{kind}{len(folders)}").resolve()
        folder.mkdir()
        subprocess.run(["mount", "-t", kind, "-o", options, kind, folder], check=True)
        folders.append(folder)
        return folder

    yield mount
    for folder in folders:
        subprocess.run(["umount", "-l", folder], check=True)


@pytest.fixture(params=["local", "network"])
def disk(request, mount):
    """expsh takes ramfs for a network file system, as it does all that it does not know."""
    return mount("tmpfs" if request.param == "local" else "ramfs")


class Run:
    """A busy program, whose own count of CPU time says how much data there should be."""

    def __init__(self, sh, program, path):
        self.sh, self.program = sh, program
        sh(f"expCreate -v running {program.target} pcsamp sampling_rate=1000")
        self.began = program.order()[1]
        sh.collect(50)
        if path:
            sh(f"expSave -f {path}")

    def seconds(self):
        return self.program.order()[1] - self.began

    def go_on(self, seconds):
        goal = self.seconds() + seconds
        until(lambda: self.seconds() > goal)
        return goal

    def kill_after(self, seconds):
        """Gives the seconds that must have been stored."""
        self.go_on(seconds)
        due = self.seconds() - 1
        self.sh.process.kill()
        self.sh.process.wait()
        return due


@pytest.fixture
def run(start, host):
    return lambda sh, path=None: Run(sh, start(host, "split"), path)


def test_a_kill_during_a_long_query_loses_at_most_a_second(sh, run, disk):
    live = run(sh, disk / "live")
    sh.send(f'sql "{ENDLESS}"')
    due = live.kill_after(2)
    assert stored_seconds(disk / "live") > due
    assert not os.listdir("unsaved")


@pytest.mark.once
def test_a_long_query_gives_each_row_once(sh, run, disk):
    run(sh, disk / "live")
    rows = sh(
        'sql "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5e6) '
        'SELECT i, (SELECT count(*) > 0 FROM pcsamp) AS has_data FROM n WHERE i % 50000 = 0"'
    )
    assert rows == [{"i": 50000 * i, "has_data": 1} for i in range(1, 101)]


@pytest.mark.once
def test_commits_go_on_during_a_long_view_without_a_log(sh, start, host, mount):
    path, program = mount("ramfs") / "live", start(host, "split")
    Run(sh, program, path)
    sh("expClose")
    for table, row in ("frames", "i, 0, 0, 0, 0, i, 0"), ("by_frame_1", "1, i, 1, 0"):
        query(
            path,
            "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n WHERE i < 1e6) "
            f"INSERT INTO {table} SELECT {row} FROM n",
        )
    sh(f"expRestore {path}")
    sh("expEnable")
    unstored = program.order()[1] - stored_seconds(path)
    sh.send("expView")
    while not sh.has_spoken():
        due = program.order()[1] - unstored - 1
        assert stored_seconds(path) > due
    assert sh.reply()["ok"]


def test_a_kill_during_an_outside_read_loses_at_most_a_second(sh, open_shell, run):
    live = run(sh, "live")
    with closing(sqlite3.connect("live", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM pcsamp").fetchall()
        live.go_on(1)
        assert sh.total(column="seconds") > 1 and not sh.warnings and not sh.seen("warning")
        due = live.kill_after(2)
        later = open_shell("live")
        assert later.total(column="seconds") > due
    assert later.end() == 0
    assert_closed("live")
    assert stored_seconds("live") > due


def test_an_outside_reader_on_a_network_file_system_is_named(sh, run, mount):
    path = mount("ramfs") / "live"
    live = run(sh, path)
    with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM pcsamp").fetchall()
        assert not list(path.parent.glob("*-wal"))
        assert "End the other program" in warning(sh)
    due = live.seconds()
    assert sh.end() == 0 and stored_seconds(path) > due * 0.95


def test_closing_during_an_outside_read(sh, run):
    live = run(sh, "live")
    with closing(sqlite3.connect("live", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM pcsamp").fetchall()
        due = live.go_on(0.3)
        sh("expClose")
        assert "live-wal" in sh.seen("warning")[0]["message"]
    assert list(Path().glob("live*")) == [Path("live")] and stored_seconds("live") > due * 0.95


def test_no_other_program_takes_the_log_away(sh, run):
    """Closing any descriptor of a file drops the POSIX locks by which SQLite's users see each other."""
    run(sh, "live")
    sh("expRestore live")
    sh("expClose")
    log = os.stat("live-wal").st_ino
    stored_seconds("live")
    assert os.stat("live-wal").st_ino == log


def test_a_large_copy_is_whole_though_commits_go_on(sh, run, disk):
    run(sh, disk / "live")
    sh("expClose")
    query(disk / "live", "CREATE TABLE ballast AS SELECT zeroblob(40e6)")
    sh(f"expRestore {disk}/live")
    sh("expEnable")
    for name in "abc":
        before = sh.total()
        sh(f"expSave copy -f {name}")
        assert_closed(name)
        sums = [query(name, f"SELECT sum(v0) FROM {table}_1") for table in ("records", "by_frame")]
        assert sums[0] == sums[1] and sums[0][0][0] >= before


@pytest.mark.parametrize("moved", ["file", "folder"])
@pytest.mark.matrix
def test_a_renamed_file_is_followed(sh, open_shell, run, disk, moved):
    (disk / "a").mkdir()
    live = run(sh, disk / "a/live")
    new = disk / ("new" if moved == "file" else "b/live")
    os.rename(*((disk / "a/live", new) if moved == "file" else (disk / "a", disk / "b")))
    assert f"goes on in {new}" in warning(sh)
    assert sh("expStatus")[0]["file"] == str(new)
    assert "being written" in open_shell(new).fails("expEnable")
    assert not list(disk.glob("a/*"))
    due = live.kill_after(1.3)
    assert stored_seconds(new) > due


def test_a_rename_just_before_exit(sh, run, disk):
    due = run(sh, disk / "live").go_on(0.2)
    os.rename(disk / "live", disk / "new")
    assert sh.end() == 0 and os.listdir(disk) == ["new"]
    assert_closed(disk / "new")
    assert stored_seconds(disk / "new") > due * 0.95


@pytest.mark.parametrize("how", ["to another disk", "while it is read"])
def test_a_file_that_cannot_be_followed_goes_on_in_a_copy(sh, run, mount, how):
    live = run(sh, "live")
    with closing(sqlite3.connect("live")) as reader:
        reader.execute("SELECT count(*) FROM pcsamp").fetchall()
        subprocess.run(["mv", "live", mount("tmpfs") if "disk" in how else "new"], check=True)
        kept = warning(sh).split("its data, in ")[1].split("\n")[0]
    due = live.go_on(0.3)
    assert sh.end() == 0
    assert_closed(kept)
    assert stored_seconds(kept) > due * 0.95 and not list(Path().glob("live*"))


@pytest.fixture
def full(open_shell, run, mount, monkeypatch):
    """An experiment whose disk is full, as is the folder for unsaved ones."""
    folder = mount("tmpfs", "size=1m")
    monkeypatch.setenv("EXPSH_DB_DIR", str(folder))
    live = run(open_shell(stderr=subprocess.PIPE), folder / "live")
    live.sh("expDisable")
    live.sh("expStatus")
    subprocess.run(f"cat /dev/zero >{folder}/filler", shell=True, capture_output=True)
    live.began = live.program.order()[1]
    live.sh("expEnable")
    assert "Make room" in warning(live.sh)
    live.path, live.due = folder / "live", live.go_on(0.5)
    return live


def test_a_full_disk_at_exit(full, open_shell):
    assert full.sh.end() == 1
    with full.sh.process.stderr as said:
        kept = said.read().decode().split("The whole experiment is kept in ")[1].strip()
    assert stored_seconds(kept) > full.due * 0.95
    later = open_shell(full.path)
    assert later.total(column="seconds") < stored_seconds(kept) - 0.4
    assert f"could not be written to this file, and was kept in {kept}" in later.warnings


def test_copies_from_a_full_disk_have_what_waits_in_memory(full):
    sh = full.sh
    sh("expSave copy -f here")
    sh("expSave -h host3 -v force -f from-full-disk")
    assert stored_seconds("here") > full.due * 0.95
    os.remove(full.path.parent / "filler")
    sh("expDetach")
    total = sh.total()
    assert query(full.path, "SELECT sum(v0) FROM records_1") == [(total,)]
    assert total < (full.seconds() + 1) * 1000
    sh("expRestore -h host3 -f from-full-disk")
    assert sh.total(column="seconds") >= stored_seconds("here") - 0.01
    assert sh.end() == 0
    sh.process.stderr.close()


@pytest.fixture
def saved(sh):
    Path("stacks").write_text("".join(f"main;f{i % 7};g{i} {1000 + i}\n" for i in range(300)))
    sh("expImport -F folded -f stacks")
    os.mkdir("shelf")
    sh("expSave -f shelf/closed")
    sh("expSave copy -f shelf/snapshot")
    shutil.copy("shelf/closed", "shelf/copied-live")
    view = sh("expView")
    sh("expClose")
    return view


@pytest.mark.parametrize("name", ["closed", "snapshot"])
def test_a_few_zeroed_bytes_never_give_other_figures(sh, saved, name):
    good, chance = Path("shelf", name).read_bytes(), random.Random(1)
    used = [index for index, byte in enumerate(good) if byte]
    refusals = []
    for index in chance.sample(used, 200):
        Path("bad").write_bytes(good[:index] + bytes(3) + good[index + 3 :])
        sh.send("expRestore bad")
        reply = sh.reply()
        if reply["ok"]:
            assert sh("expView") == saved, index
            sh("expClose")
        else:
            refusals.append(reply["error"])
    assert any("checksum" in refusal for refusal in refusals)


def test_a_change_through_sqlite_is_no_damage(sh, saved):
    query("shelf/closed", "CREATE INDEX mine ON frames(line)")
    sh("expRestore shelf/closed")
    assert sh("expView") == saved


@pytest.mark.parametrize("name", ["closed", "copied-live"])
@pytest.mark.parametrize("read_only", ["folder", "file"])
def test_a_read_only_place(open_shell, saved, name, read_only):
    os.chmod("shelf" if read_only == "folder" else f"shelf/{name}", 0o555)
    sh = open_shell(f"shelf/{name}", prefix=AS_OWNER)
    assert sh("expView") == saved
    for command in ("expImport -F folded -f stacks", "cViewCreate"):
        error = sh.fails(command)
        assert ("read-only folder" if read_only == "folder" else "is read-only") in error
        assert "expSave -f NEW" in error
    assert sh("expView") == saved and not sh.warnings and not sh.seen("warning")
    sh("expSave -f mine")
    sh("cViewCreate")
    sh("expClose")
    assert sorted(os.listdir("shelf")) == ["closed", "copied-live", "snapshot"]


def test_a_live_file_brought_to_a_network_file_system_loses_its_log(sh, saved, mount):
    path = shutil.copy("shelf/copied-live", mount("ramfs"))
    sh(f"expRestore {path}")
    assert sh("expView") == saved
    assert_closed(path)


def test_a_log_of_an_earlier_file_is_never_applied(sh, saved):
    with closing(sqlite3.connect("other", isolation_level=None)) as other:
        other.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t(x)")
        for name in ("shelf/snapshot-wal", "new-wal"):
            shutil.copy("other-wal", name)
    assert "left from another file" in sh.fails("expRestore shelf/snapshot")
    sh("expRestore shelf/closed")
    sh("expSave -f new")
    assert sh("expView") == saved


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS, 524])
@pytest.mark.matrix
def test_a_home_without_locks(open_shell, run, code):
    lockless = [ROOT / "build/programs/lockless", code]
    live = run(open_shell(prefix=lockless))
    path = str(next(Path("unsaved").resolve().glob("*.expdb")))

    def greeting():
        command = [*map(str, lockless), live.sh.process.args[2], "-e", "echo"]
        return subprocess.run(command, check=True, capture_output=True, text=True).stderr

    assert path not in greeting()
    later = open_shell(prefix=lockless)
    assert f"in pid {live.sh.process.pid} on" in later.fails(f"expRestore {path}")
    due = live.kill_after(1.2)
    assert path in greeting()
    later(f"expRestore {path}")
    kept = later.total(column="seconds")
    assert kept > due
    later("expEnable")
    until(lambda: later.total(column="seconds") > kept + 0.1)
    later("expSave -f rescued")
    later("expClose")
    assert_closed("rescued")
    assert not list(Path("unsaved").glob("*-claim"))


@pytest.mark.once
def test_commits_go_on_while_a_large_reply_is_rendered(sh, run):
    live = run(sh, "live")
    columns = ", ".join(f"i / 7.0 AS c{number}" for number in range(8))
    sh.send(
        'sql "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e5) '
        f'SELECT {columns} FROM n" > out'
    )
    while not sh.has_spoken():
        assert live.seconds() - stored_seconds("live") < 1
    assert Path("out").read_text().count("\n") > 2e5
    sh.process.kill()
