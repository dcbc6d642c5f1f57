"""Neither a misbehaving agent nor a damaged file crashes the shell, or makes it touch other files."""

import os
import random
import shlex
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from harness import ROOT

ROUNDS = int(os.environ.get("EXPSH_ROUNDS", 1))
SAVED = ROOT / "tests/releases/0.1.0/saved.expdb"
READING = [
    "expStatus",
    *(f"list -v {what}" for what in "threads pids hosts events breaks probes metrics".split()),
    *(f"expView {view}" for view in "pcsamp io probe vMetrics metrics log trace".split()),
    *(f"expView usertime -v {how}" for how in "calltrees,timeline fullstack statements".split()),
    "expView -v timeline",
    "expView io -v trace",
    "expView trace -v timeline",
    "expView pcsamp -I % 10:90 -m loadbalance",
    "expCompare pcsamp -t 0,1",
    "cViewCluster pcsamp",
    "cView 1",
    "sql 'SELECT * FROM pcsamp'",
    *(
        f"expExport usertime -v force -F {kind} -f out"
        for kind in "pprof perfetto callgrind".split()
    ),
]


def survive(sh, commands):
    """Gives how many have succeeded."""
    return sum((sh.send(command), sh.reply())[1]["ok"] for command in commands)


@pytest.fixture
def victim():
    """The name that spoiled texts give."""
    Path("victim").write_text("mine")
    yield
    assert Path("victim").read_text() == "mine" and not Path("../victim").exists()
    assert set(os.listdir()) <= {"victim", "unsaved", "out", "bad.expdb", "bad.expdb-journal"}


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
@pytest.mark.matrix
def test_a_misbehaving_agent(open_shell, start, host, victim, seed):
    program = start(host, "hammer", 2, 1000)
    launcher = shlex.join([str(ROOT / "tests/meddler.py"), str(seed), *host.command()])
    sh = open_shell("--launcher", launcher, "--heartbeat", "4s")
    answered = 0
    for _ in range(3):
        answered += survive(
            sh,
            [
                f"expCreate -v running {program.target} pcsamp usertime io metrics interval=100ms",
                "setProbe 'target:entry { @[ustack()] = quantize(arg0) }'",
                *["wait 200ms", "expStack", "setBreak target", "wait 200ms", "list -v functions"],
                *READING,
                "expClose",
            ],
        )
    assert answered and sh.end() in (0, 1)
    program.finish()


def spoil_a_column(file, chance):
    tables = [row[0] for row in file.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
    table = chance.choice(tables)
    column = chance.choice(file.execute(f"PRAGMA table_info({table})").fetchall())[1]
    values = [
        None,
        -1,
        0,
        1,
        2,
        99,
        2**31,
        2**63 - 1,
        -(2**63),
        1e300,
        "",
        "victim",
        "@victim",
    ]
    values += ["-f victim > victim", "\x1b[2J%n", b"\xff"]
    rows = chance.choice(["1", f'"{column}" = (SELECT max("{column}") FROM {table})'])
    change = f'UPDATE OR IGNORE {table} SET "{column}" = ? WHERE {rows}', [chance.choice(values)]
    print(change)
    try:
        file.execute(*change)
    except sqlite3.IntegrityError:
        pass


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_file_whose_values_make_no_sense(sh, victim, seed):
    chance, answered = random.Random(seed), 0
    for _ in range(25):
        shutil.copy(SAVED, "bad.expdb")
        with closing(sqlite3.connect("bad.expdb")) as file, file:
            for _ in range(2):
                spoil_a_column(file, chance)
        if survive(sh, ["expRestore bad.expdb"]):
            answered += survive(sh, [*READING, "expClose"])
    assert answered > 5 * len(READING)


def test_a_journal_that_names_another_file(sh, victim):
    """SQLite deletes what a journal calls its super-journal."""
    shutil.copy(SAVED, "bad.expdb")
    magic, name = bytes.fromhex("d9d505f920a163d7"), os.fsencode(Path("victim").resolve())
    header = magic + struct.pack(">5I", 0, 0, SAVED.stat().st_size // 4096, 512, 4096)
    trailer = name + struct.pack(">2I", len(name), sum(name)) + magic
    Path("bad.expdb-journal").write_bytes(header.ljust(1024, b"\0") + trailer)
    assert "is not a journal of expsh's" in sh.fails("expRestore bad.expdb")
