"""The pictures of heaps, locks, messages, balance, snapshots, crashes, Python and scaling."""

import re

import pytest
from harness import until
from made_up import MadeUp
from page_agreement import check_agreement
from page_data import add_samples, keep_only, many_ranks

pytestmark = pytest.mark.once


def show(sh, page, arguments):
    page.open(sh(f"expView -gui {arguments}")[0]["url"])


def agrees(sh, page):
    sh("expSave copy -v force -f now.expdb")
    return check_agreement(page, "now.expdb")


def test_live_memory(sh, start, host, page):
    program = start(host, "heap")
    sh(f"expCreate -v running {program.target} mem sample_bytes=1")
    program.order("all")
    until(lambda: sh("expView mem -v timeline"), "a reading of the heap")
    sh("expDetach")
    show(sh, page, "mem")
    assert page.open_tab() == "Memory" and "heap.live" in page.text()
    live = sh.ask("expView mem")["about"]["totals"]["live_bytes"]
    assert f" {live} live_bytes" in page.text() and agrees(sh, page) >= 4


def test_locks_with_their_waiters(sh, start, host, page):
    program = start(host, "contends")
    sh(f"expCreate -v running {program.target} locks")
    for order in ("mutex", "rwlock"):
        program.order(order)
    sh("expDetach")
    show(sh, page, "locks")
    page.click("index_lock")
    assert page.open_tab() == "Locks" and "thread 1 in read_index → thread 0" in page.text()
    page.click("table_lock")
    assert "look_up → thread 0" in page.text() and "read_index" not in page.text()
    assert agrees(sh, page) >= 4


@pytest.mark.release
def test_a_thousand_ranks(sh, page, tmp_path):
    file = many_ranks(tmp_path / "1000.expdb", 1000)
    sh(f"expRestore {file}")
    reply = sh.ask("expView post -v matrix --steps 125")
    assert reply["about"]["block"] == 8 and len(reply["rows"]) == 125
    assert reply["rows"][0]["peers"][:5] == [7 * 4096, 4096, 0, 0, 8 * 1024]
    assert "records none" in sh.fails("expView io -v matrix")

    show(sh, page, "post -v matrix")
    [height] = page.each(".matrix", "element.offsetHeight")
    [width] = page.each(".matrix", "element.offsetWidth")
    first_cell = (65.5 / width, 35.5 / height)
    assert page.hover(".matrix", *first_cell).split("\n")[:2] == [
        "ranks 0:7 → ranks 0:7",
        "bytes: 28 KiB",
    ]
    page.drag(".matrix", first_cell, first_cell)
    page.drag(".matrix", first_cell, first_cell)
    assert "A cell sums" not in page.text() and "rank 0 → rank 1" in page.hover(
        ".matrix", *first_cell
    )

    show(sh, page, "usertime -m loadbalance")
    assert "max 2.30 s at rank 625" in page.text() and check_agreement(page, file) >= 3
    assert page.open_tab() == "Balance" and "metric" not in page.address()
    page.click("solve")
    assert "max 2.08 s at rank 625" in page.text()
    [width] = page.each(".balance", "element.offsetWidth")
    assert page.hover(".balance", (72 + 0.6256 * (width - 72)) / width, 0.5).startswith("rank 625")


@pytest.mark.release
def test_snapshots_and_crashes(sh, start, host, page):
    blocked, inside = start(host, "blocked"), start(host, "inside", 4)
    crashes = start(host, "crashes")
    until(lambda: blocked.states() == {"S"}, "the threads to block")
    sh(f"expCreate -v running {blocked.target} {inside.target} {crashes.target}")
    sh(f"expStack -v locals {inside.target}")
    sh(f"expStack -v waits {blocked.target}")
    show(sh, page, "snapshot")
    assert "Deadlock" in page.text("b.alarm") and len(page.each("tr.alarm")) == 3
    assert "in futex" in page.text(".stacks") and agrees(sh, page) > 15
    page.click(page.each("[aria-label=Snapshot] button")[0])
    assert " = " in page.text(".value.odd") and agrees(sh, page) > 5

    sh(f"expAttach {crashes.target} crash")
    crashes.send("fault")
    until(lambda: sh("expView crash"), "the crash")
    show(sh, page, "crash")
    assert page.text(".tag.alarm") == "SIGSEGV" and "place = 0x18" in page.text(".stacks")
    assert agrees(sh, page) > 5


def test_pythons_frames_have_their_own_colour(sh, page, tmp_path):
    made = MadeUp(tmp_path / "python.expdb")
    thread = made.thread()
    made.cover("usertime", thread, 0, 1)
    add_samples(made, 0, thread, 50, "native")
    add_samples(made, 0, thread, 50, "script", library="[python]")
    keep_only(made, "usertime")
    sh(f"expRestore {made.save()}")
    show(sh, page, "usertime -v fullstack")

    def is_green(share):
        pixel = f"getImageData({share} * element.width, 0.8 * element.height, 1, 1).data"
        [(red, green, blue, _)] = page.each(".flame", f"[...element.getContext('2d').{pixel}]")
        return green > max(red, blue)

    assert (is_green(0.4), is_green(0.9)) == (False, True) and "Python" in page.text(".legend")
    page.click("Call tree")
    assert page.each("tr.python .call", "element.title") == ["script"]


def test_scaling_curves(sh, page, tmp_path):
    files = [many_ranks(tmp_path / f"{ranks}.expdb", ranks) for ranks in (8, 2, 4)]
    for file in files:
        sh(f"expRestore {file}")
    show(sh, page, "usertime")
    page.click("Scaling")
    assert page.command().endswith("-x 2,3,1") and check_agreement(page, *files) >= 2
    reply = sh.ask(page.command())
    tip = dict(re.findall(r"(.*): (.*)", page.hover(".scaling", 0.9, 0.5)))
    assert tip["the whole run"] == f"{reply['about']['sides'][2]['speedup']:.2f}"
    assert tip["solve"] == f"{42 / 12:.2f}"
