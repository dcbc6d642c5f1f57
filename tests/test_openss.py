"""Open|SpeedShop's databases: two real ones where they are at hand, and small ones of each schema."""

import os
import sqlite3
import struct
from pathlib import Path

import pytest
from harness import ROOT, by

REAL = Path(os.environ.get("EXPSH_OPENSS_SAMPLES", ROOT.parent / "shared/openss"))
SHIFT = 1 << 63


@pytest.mark.skipif(not REAL.is_dir(), reason="the real files are not part of the project")
@pytest.mark.parametrize(
    "name, threads, total, seconds",
    [
        ("bt-mz.B.4-pcsamp-1", 16, 395.21, {"binvcrhs_": 95.29, "compute_rhs_.omp_fn.0": 62.34}),
        ("X1.sweep3d_A.usertime", 7, 44.71, {"sweep_": 32.94}),
    ],
)
def test_real_files(sh, name, threads, total, seconds):
    sh(f"expRestore {REAL / name}.openss")
    found = by(sh("expView"), "function", "seconds")
    assert sum(found.values()) == pytest.approx(total, abs=0.005)
    assert {function: round(found[function], 2) for function in seconds} == seconds
    assert len(sh("list -v threads")) == threads and len(sh("expView -v hosts")) == 2


def make(path, schema, collector="usertime", damaged=False):
    """main calls ns::hot(int), whose range has a hole that is cold's."""
    db = sqlite3.connect(path)

    def table(name, columns, *rows):
        db.execute(f"CREATE TABLE {name}({columns})")
        db.executemany(f"INSERT INTO {name} VALUES({','.join('?' * len(rows[0]))})", rows)

    def span(begin, end):
        return begin - SHIFT, end - SHIFT

    table('"Open|SpeedShop"', "version", [schema])
    table(
        "Threads", "id, host, pid, mpi_rank", [1, "n1", 50, 0], [2, "n1", 50, 0], [3, "n2", 50, 1]
    )
    table("Files", "id, path", [1, "/bin/app"], [2, "app.cc"])
    table("LinkedObjects", "id, file, is_executable", [1, 1, 1])
    table(
        "AddressSpaces",
        "thread, time_begin, time_end, addr_begin, addr_end, linked_object",
        *[
            [thread, -SHIFT, SHIFT - 1, *span(thread << 20, thread + 1 << 20), 1]
            for thread in (1, 2, 3)
        ],
    )
    functions = [
        [1, "main", *span(0, 16), b"\xff\xff"],
        [2, "_ZN2ns3hotEi", *span(16, 32), b"\xff\x00"],
        [3, "cold", *span(8 + 16, 32), b"\xff"],
    ]
    if schema < 4:
        table(
            "Functions",
            "id, name, addr_begin, addr_end, linked_object",
            *[row[:4] + [1] for row in functions],
        )
    else:
        table("Functions", "id, name, linked_object", *[row[:2] + [1] for row in functions])
        table(
            "FunctionRanges",
            "function, addr_begin, addr_end, valid_bitmap",
            *[row[:1] + row[2:] for row in functions],
        )
    table("Statements", "id, linked_object, file, line", [1, 1, 2, 7], [2, 1, 2, 9])
    table(
        "StatementRanges",
        "statement, addr_begin, addr_end, valid_bitmap",
        [1, *span(16, 24), b"\x02"],
        [2, *span(16, 24), b"\xfd"],
    )
    table("Collectors", "id, unique_id", [1, collector])
    blobs = [
        struct.pack(
            ">QI4QI4I",
            10**7,
            4,
            *[(thread << 20) + at for at in (17, 4, 25, 4)],
            4,
            30 * thread,
            0,
            10,
            0,
        )
        for thread in (1, 2, 3)
    ]
    table(
        "Data",
        "collector, thread, time_begin, time_end, data",
        *[
            [1, i + 1, *span(10**18, 10**18 + 10**9), blob[: -1 if damaged and i else None]]
            for i, blob in enumerate(blobs)
        ],
    )
    db.commit()
    db.close()


@pytest.mark.parametrize("schema", range(1, 10))
def test_each_schema(sh, tmp_path, schema):
    path = tmp_path / "old ?%41.openss"
    make(path, schema)
    before = path.read_bytes()
    sh(f"expRestore '{path}'")
    assert {";".join(row["stack"]): row["samples"] for row in sh("expView -v fullstack")} == {
        "main;ns::hot(int)": 180,
        "main;cold": 30,
    }
    assert sh("expView -v statements")[0]["statement"] == "app.cc:7"
    assert by(sh("expView -v ranks"), "rank", "seconds") == {0: 1.1, 1: 1.0}
    assert sh("expView -I 0:500") and "spread evenly" in sh.warnings
    assert "is a database" in sh.fails(f"expExport -F csv -o '{path}'")
    sh("expSave -f new.expdb")
    sh("expRestore new.expdb")
    assert sh.total("usertime") == 210
    assert sh.end() == 1 and path.read_bytes() == before
    assert not list((tmp_path / "unsaved").iterdir())


def test_what_cannot_be_read_is_said(sh, tmp_path):
    make("newer.openss", 10)
    assert "schema 10" in sh.fails("expRestore newer.openss")
    make("other.openss", 5, "hwc")
    assert "this file has hwc" in sh.fails("expRestore other.openss")
    make("damaged.openss", 5, "pcsamp", damaged=True)
    sh("expRestore damaged.openss")
    assert sh.total() == 40 and "2 blocks of samples were damaged" in sh.warnings
