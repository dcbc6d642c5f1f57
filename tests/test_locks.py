"""locks: waits, their holders, and OpenMP's regions. The hosts have no debug files here."""

import shutil
import subprocess

import pytest
from harness import ROOT, by, until

ROUNDS = 20
# For each order: the lock's name and kind, its holder, and the function that waits.
WAITS = {
    "mutex": ("table_lock", "mutex", 0, "look_up"),
    "timed": ("timed_lock", "mutex", 0, "look_with_timeout"),
    "rwlock": ("index_lock", "rwlock", 0, "read_index"),
    "condition": ("queue_filled", "condition", -1, "take_from_queue"),
    "futex": ("bare_word", "futex", -1, "wait_barely"),
    "heap": (None, "mutex", 0, "look_in_heap"),
}


@pytest.fixture(autouse=True)
def without_debug_files(host):
    host.run("mkdir -p /usr/lib/debug; mount -t tmpfs none /usr/lib/debug")
    yield
    host.run("umount -l /usr/lib/debug")


def check_each_kind(sh, program):
    sh(f"expCreate -v running {program.target} locks")
    measured = {order: program.order(order)[0] / 1e6 for order in WAITS}
    rows = sh("expView locks -v lock,kind,holder,threads,functions")
    assert "are not seen" not in sh.warnings
    for order, (lock, kind, holder, function) in WAITS.items():
        (row,) = [row for row in rows if row["function"] == function and row["waits"]]
        assert row["lock"] == lock if lock else row["lock"].startswith("0x")
        assert (row["kind"], row["holder"], row["thread"], row["waits"]) == (
            kind,
            holder,
            1,
            ROUNDS,
        )
        # The program's own figure has the hooks' time too.
        assert ROUNDS * 0.002 < row["seconds"] <= measured[order]
    assert sum(row["seconds"] for row in rows) > 0.9 * sum(measured.values())
    sh("expDetach")
    assert program.is_free()
    program.finish()


@pytest.mark.parametrize("build", ["contends", "contends-static"])
@pytest.mark.matrix
def test_each_kind_of_lock(sh, start, either_host, build):
    check_each_kind(sh, start(either_host, build))


@pytest.mark.once
def test_on_glibc_2_28(sh, start, host, cluster, conda):
    sysroot = conda("sysroot_linux-64=2.28") / "x86_64-conda-linux-gnu/sysroot"
    old = cluster.shared / "glibc-2.28"
    old.mkdir(exist_ok=True)
    for name in "ld-linux-x86-64.so.2", "libc.so.6", "libpthread.so.0":
        shutil.copy(sysroot / "lib64" / name, old)
        subprocess.run(["strip", old / name], check=True)
    subprocess.run(
        ["cc", "-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", f"--sysroot={sysroot}"]
        + [f"-B{sysroot}/usr/lib64", ROOT / "tests/programs/contends.c", "-pthread"]
        + ["-Wl,-rpath,/srv/glibc-2.28,-dynamic-linker,/srv/glibc-2.28/ld-linux-x86-64.so.2"]
        + ["-o", cluster.shared / "bin/contends-old"],
        check=True,
    )
    program = start(host, "contends-old")
    assert "glibc-2.28/libpthread" in (program.proc / "maps").read_text()
    check_each_kind(sh, program)


@pytest.mark.parametrize("began, kind", [("after", "mutex"), ("before", "mutex, sampled")])
def test_a_wait_that_does_not_end(sh, start, host, began, kind):
    program = start(host, "contends")
    if began == "before":
        program.order("stick")
    sh(f"expCreate -v running {program.target} pthreads")
    if began == "after":
        program.order("stick")
    until(lambda: sh.total("pthreads", "seconds") > 0.5)
    (row,) = sh("expView lockHolders")
    assert (row["lock"], row["holder"], row["function"]) == ("stuck_lock", 0, "get_stuck")
    assert (sh("expView")[0]["kind"], row["waits"]) == (kind, 0)
    measured = program.order("unstick")[0] / 1e6
    (row,) = sh("expView")
    assert row["seconds"] <= measured
    if began == "after":
        assert row["waits"] == 1 and row["seconds"] > 0.98 * measured
    assert (
        max(step["seconds"] for step in sh("expView -v time --steps 1000")) < 0.9 * row["seconds"]
    )


def test_waits_too_many_for_a_stack_each_are_all_counted(sh, start, host):
    program = start(host, "contends")
    sh(f"expCreate -v running {program.target} locks")
    program.order("storm")
    assert by(sh("expView"), "lock", "waits") == {"queue_filled": 20000}
    assert "too fast for a stack each" in sh.warnings
    functions = by(sh("expView -v functions"), "function", "waits")
    assert set(functions) == {"hurry_here", "hurry_there"} and min(functions.values()) > 4000


def test_a_free_mutex_comes_to_no_hook(sh, start, host):
    program = start(host, "contends")
    program.order("free")
    sh(f"expCreate -v running {program.target} locks pcsamp sampling_rate=2000")
    assert "[expsh's hooks]" not in by(sh.collect(500), "function")
    assert sh("expView locks") == []


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_work_and_waits_in_parallel_regions(sh, start, host, compiler):
    program = start(host, f"regions.{compiler}")
    sh(f"expCreate -v running {program.target} locks")
    program.send("run")
    uneven_work, closing, meeting_work, barrier, critical, idle = map(float, program.line().split())
    program.line()
    sh("expDetach")

    def near(seconds):
        return pytest.approx(seconds, rel=0.05, abs=0.01)

    regions = sh("expView ompRegions -t 1")
    outside, uneven, meeting = sorted(
        regions, key=lambda row: (row["region"][0] != "[", row["region"].split(":")[-1])
    )
    assert "regions.c:" in uneven["region"] and outside["region"] == "[outside regions]"
    assert (uneven["work_seconds"], uneven["wait_seconds"]) == (near(uneven_work), near(closing))
    assert meeting["work_seconds"] == near(meeting_work)
    assert outside["idle_seconds"] > 0.7 * idle and outside["wait_seconds"] == 0

    locks = sh(f"expView locks -t 1 where region == '{meeting['region']}'")
    assert by(locks, "lock", "seconds")["[barrier]"] == near(barrier)
    (section,) = [row for row in locks if "update" in row["lock"]]
    assert (section["seconds"], section["holder"], section["waits"]) == (near(critical), 0, 8)
    assert by(sh("expView locks -t 1"), "lock", "waits")["[end of region]"] == 16
    master = by(sh("expView ompRegions -t 0"), "region", "work_seconds")
    assert master["[outside regions]"] > 0.7 * idle
    program.finish()
