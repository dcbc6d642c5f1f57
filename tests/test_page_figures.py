"""The page shows what the prompt prints, of all rows that exist, and tells functions apart."""

import re

import pytest
from harness import by, until
from page_agreement import check_agreement, check_every_tab, check_table, printed
from page_data import METHODS, awkward_names, many_threads, two_phases, write_log

pytestmark = pytest.mark.once


def show(sh, page, arguments=""):
    page.open(sh(f"expView -gui {arguments}")[0]["url"])


@pytest.fixture
def phases(sh, tmp_path):
    sh(f"expRestore {two_phases(tmp_path / 'phases.expdb')}")
    return tmp_path / "phases.expdb"


def test_a_selection_equals_its_commands(sh, phases, page):
    show(sh, page, "usertime -v calltrees -h node2 -I 1s:3s")
    assert check_agreement(page, phases) == 6
    page.click("Flame graph")
    assert check_agreement(page, phases) == 4


@pytest.mark.release
def test_each_tab_of_a_selection_equals_its_commands(sh, phases, page):
    show(sh, page, "usertime -v functions -h node2 -I 1s:3s")
    compared = check_every_tab(page, phases)
    assert compared.pop("Snapshot") == 0 and len(compared) == 8 and all(compared.values()), compared


def test_threads_follow_the_span(sh, phases, page):
    show(sh, page, "usertime -v functions -I 3s:4s")
    page.click("Threads")
    page.click("busiest first")
    assert page.command().endswith("-I 3s:4s")
    tip = page.hover("main .plot", 0.1, 0.1)
    assert "rank 1, thread 1 app" in tip and "500 ms in the selected span" in tip
    page.click("io")
    page.go(span="0.6s:0.7s")
    page.sees("1 thread with data")
    page.go(span="0.6s:0.8s", search="nobody")
    page.sees("Nothing matches the search")


def test_a_collectors_other_views_are_its_own(sh, phases, page):
    show(sh, page, "ioSizes")
    assert [row[0] for row in page.rows()] == ["12.5%", "87.5%"]
    assert check_agreement(page, phases) == 5
    show(sh, page, "inTime")
    assert len(page.rows()) == len(sh("expView inTime")) == 40
    page.click("byLevel")
    assert "-12" in page.hover("main .plot", 0.06, 0.5) and "-10" in page.text("main .label")


def test_sorting_and_searching_go_through_all_rows(sh, phases, page):
    show(sh, page, "io")
    page.click("Files")
    assert len(page.rows()) == 500 and "/data/largest" not in page.text()
    page.click("bytes")
    assert page.rows()[0][-1] == "/data/largest" and "21.3 MiB" in page.rows()[0]
    page.click("/data/largest")
    assert "4914 calls" in page.text("main .tools:first-child")
    page.click("Table")
    page.click("file")
    page.search("larg")
    assert [row[-1] for row in page.rows()] == ["/data/largest"]
    assert check_agreement(page, phases) == 2
    page.search("x")
    page.sees("Nothing matches the search")


def test_search_and_sort_at_the_prompt(sh, phases):
    def files(options):
        return [row["file"] for row in sh(f"expView io -v files {options}")]

    assert files("--rows 1 --sort bytes") == files("--search LARGE") == ["/data/largest"]
    assert files("--rows 3 --sort file") == ["/data/0", "/data/1", "/data/2"]
    assert files("--rows 2 --sort file:down --search /70") == ["/data/701", "/data/700"]
    assert "The first 2 of 3 that match" in printed("expView io2 -v files --search /70", phases)[-1]
    found = sh("expView usertime -v calltrees --search tick")
    assert [row["function"] for row in found] == ["_start", "main", "tick"]
    assert sh("expView io::ioSizes") == sh("expView ioSizes")
    assert "There are: percent" in sh.fails("expView io --sort nothing")
    assert "COLUMN:up" in sh.fails("expView io --sort bytes:sideways")
    assert "no --sort" in sh.fails("expView usertime -v calltrees --sort seconds")


def test_readings_and_lines(sh, page, tmp_path):
    sh(f"expImport -F log -f {write_log(tmp_path / 'app.log')} match='took (\\d+)ms'")
    for name, unit, values in (("a", "ms", (2, 2)), ("b", "s", (2, 2)), ("c", "x", (-12, -10))):
        metric = "cold" if name == "c" else "delay"
        rows = [f"{1798274000 + 9 * i},{metric},{each},{unit}" for i, each in enumerate(values)]
        (tmp_path / f"{name}.csv").write_text("\n".join(["time,metric,value,unit", *rows]))
        sh(f"expImport -f {name}.csv")
    show(sh, page, "log -v timeline")
    labels = page.each(".named")
    assert labels[0].endswith("up to 1234 ms")
    extents = {label.split("\n")[1] for label in labels}
    assert {"up to 2 ms", "up to 2 s", "from -12 x up to -10 x"} < extents
    assert "from 3 ms to 1234 ms" in page.hover("main .track:nth-child(2) .plot", 0.501, 0.5)

    tip = page.hover("main .plot", 0.5, 0.5)
    numbers = [int(number) for number in re.findall(r"request (\d+)", tip)]
    middle = 100 * float(re.search(r"nearest to ([\d.]+) s", tip)[1])
    assert len(numbers) == 6 and all(abs(number - middle) <= 3 for number in numbers)
    page.click("metrics@c")
    assert page.each(".named")[0].startswith("cold")
    page.click("log")
    page.click("Overview")
    page.search("1234ms")
    assert [row[-1][-24:] for row in page.rows()] == ["request 3000 took 1234ms"]


def test_lanes_and_aggregations_keep_their_figures(sh, start, host, page):
    program = start(host, "points")
    sh(f"expCreate -v running {program.target} trace")
    sh(
        "setProbe 'step:entry { @wide = max(1798356000123456789); @debt[arg0] = sum(-arg0);"
        " @sizes = lquantize(arg0 * 100 - 99, 10, 10000, 999) }'"
    )
    program.order("wide")
    sh("wait 100ms")
    for count in [*range(1, 41), 200]:
        program.order(f"step {count}")
    sh("setLane --name twin where class == WIDE || data == 0")
    sh("setLane --name twin where class == LOCKS")
    sh("expDetach")
    wide = sh("expView trace -v timeline")[0]
    span = f"{wide['time'] - 1e-4:.9f}s:{wide['time'] + 1e-4:.9f}s"
    zoomed = sh(f"expView trace -v timeline -I {span}")[0]
    assert zoomed["duration"] < 0.001 and zoomed["whole_duration"] == wide["duration"] >= 0.1

    show(sh, page, "trace -v timeline")
    page.go(detail=span)
    tip = page.hover("main .track:nth-child(2) .plot", 0.9, 0.9)
    assert "data 1798356000123456789" in tip and re.search(r"\d{3} ms from|\d s from", tip)
    drawn = "element.getContext('2d').getImageData(0, 0, element.width, element.height).data"
    assert page.each("main canvas", f"{drawn}.some(Boolean)") == [True, True, False]
    page.drag(".axis .plot", (0.05, 0.5), (0.95, 0.5))
    assert span not in page.command() and "Zoom out" not in page.text()

    show(sh, page, "probe")
    assert {"1798356000123456789", ">= 10000", "< 10"} <= set(page.each(".histogram span"))
    assert min(page.each(".negative", "element.offsetWidth")) > 0
    assert len(page.each(".negative")) == 30 and "11 more" in page.text()
    hidden = {"200", *map(str, range(1, 41))} - set(page.each(".histogram span.dim"))
    page.search(max(hidden))
    assert max(hidden) in page.each(".histogram span.dim")


def mark_in_flame(page, *keys):
    page.press("Tab")
    page.evaluate("() => document.querySelector('.flame').focus({focusVisible: true})")
    page.press(*keys)
    return page.text("main .one-line")


def test_a_difference_is_the_prompts_comparison(sh, phases, page, tmp_path):
    show(sh, page, "usertime -v fullstack -I 0s:2s")
    page.click("Difference")
    page.go(span="2s:4s", targets="-h node1")
    assert page.command().startswith("expCompare")
    rows = {row["function"]: row for row in sh(page.command())}
    assert rows["load"]["stack"] == ["_start", "main", "load"] and rows["load"]["value_2"] == 0
    assert rows["main"]["value_1"] == pytest.approx(4.8) and rows["main"]["percent_change"] == 0
    said = mark_in_flame(page, *["ArrowDown"] * 3)
    assert said == "load, gone, baseline 4.00 s, 83.3%, selection 0 s, 0.0%, -83.3 points"

    sh(f"expRestore {two_phases(tmp_path / 'new.expdb', 'new')}")
    page.go(span="0s:2s", targets="")
    page.click("Experiment 2")
    page.go(span="0s:2s")
    assert set(by(sh(page.command()), "function", "percent_change").values()) == {0}
    assert "+0.0 points" in mark_in_flame(page, "ArrowUp", "ArrowDown")
    sh("expClose -x 1")
    page.sees("experiment 1 is not open")
    page.click("Remove the baseline")
    assert page.command().startswith("expView -x 2") and not page.text("main .error")
    assert "takes only" in sh.fails("expCompare usertime --baseline 'io'")
    assert "no --by" in sh.fails("expCompare usertime --baseline '-h node1' --by h")


@pytest.mark.release
def test_functions_are_known_by_object_and_whole_name(sh, page, tmp_path):
    sh(f"expRestore {awkward_names(tmp_path / 'names.expdb')}")
    exact = sh("expView usertime -v statements -f 'client:Matrix::operator*(int)'")
    assert {row["function"] for row in exact} == {"Matrix::operator*(int)"}
    show(sh, page, "usertime -v fullstack")
    rows = len(range(0, page.each(".flame", "element.offsetHeight")[0], 19))
    assert rows == 4, "the recursion is folded"
    objects = set()
    for x in (0.1, 0.9):
        clicked = page.hover(".flame", x, 1.5 / rows).split("\n")[2]
        page.drag(".flame", (x, 1.5 / rows), (x, 1.5 / rows))
        assert page.hover(".flame", 0.5, 0.4).split("\n")[:3:2] == ["_start", clicked]
        objects.add(clicked)
        page.click("Zoom out")
    assert objects == {"client", "server"}
    page.click("Difference")
    assert {row["percent_change"] for row in sh(page.command())} == {0}
    page.click("Difference")
    mark_in_flame(page, "ArrowDown", "ArrowDown", "Enter")
    page.click("Its source")
    assert page.command().endswith("-f server:descend")

    page.click("Matrix::operator*(int)")
    assert "statement_390" not in page.text() and "statement_250" in page.text(".target")
    is_on_screen = (
        "(({top}) => top > 200 && top < innerHeight - 50)(element.getBoundingClientRect())"
    )
    assert page.each(".target", is_on_screen) == [True]
    page.click("Table")
    assert len({row[-2] for row in page.rows() if "Table" in row[-2]}) == len(METHODS)
    page.click("statements")
    page.click("matrix.cpp:200")
    assert "statement_200" in page.text(".target")

    page.click("Call tree")
    assert len(page.rows()) > 300
    assert max(page.each(".call", "element.lastChild.getBoundingClientRect().right")) < 1366
    page.click("vInclusive")
    page.hover("main .plot", 0.02, 0.5)
    assert page.each(".tip, .key", "element.offsetHeight < 300") == [True, True]


@pytest.mark.release
def test_a_saved_page_opens_as_asked_and_can_select(sh, page, tmp_path):
    phases = two_phases(tmp_path / "phases.expdb", is_uneven=True)
    sh(f"expRestore {phases}")

    def open_saved(arguments):
        sh(f"expExport -o page.html {arguments}")
        page.open(f"file://{tmp_path}/page.html")

    open_saved("io -v errors,files -m bytes where bytes >= 0")
    assert page.rows()[0] == ["21.3 MiB", "/data/largest", "ENOSPC"]
    assert check_agreement(page, phases) > 500
    page.click("Overview")
    assert "where bytes >= 0" in page.text("header") and "usertime" in page.text(".notices")

    open_saved("usertime -v functions")
    page.drag(".axis .plot", (0.26, 0.5), (0.74, 0.5))
    page.click("node2")
    assert page.command().endswith("-h node2 -I 1.0s:3.0s")
    compared = check_every_tab(page, phases)
    assert compared["Table"] > 10 and compared["Call tree"] and compared["Flame graph"]
    page.click("Threads")
    page.drag("main .plot", (0.5, 0.9), (0.5, 0.9))
    page.click("vInclusive")
    assert "-h node2 -p 101 -t 1" in page.command() and check_agreement(page, phases) == 6


@pytest.mark.release
def test_a_saved_page_of_readings_and_probes(sh, start, host, page, tmp_path):
    def open_saved(arguments):
        sh(f"expExport -o page.html {arguments}")
        page.open(f"file://{tmp_path}/page.html")

    sh(f"expImport -F log -f {write_log(tmp_path / 'app.log')} match='took (\\d+)ms'")
    rows = [f"{1798274000 + i},{i // 30},7" for i in range(60)]
    (tmp_path / "a.csv").write_text("\n".join(["time,queue_depth,other", *rows]))
    sh("expImport -f a.csv")
    open_saved("log")
    page.sees("only 5000 of this view's rows. The last 5000 of 6000")
    page.search("1234ms")
    assert len(page.rows()) == 1
    open_saved("metrics -m queue_depth")
    assert page.each(".named", "element.title") == ["queue_depth"]
    open_saved("-v changes -I 30s:60s")
    assert "-v changes" in page.command() and "queue_depth" in page.text()

    program = start(host, "points")
    sh(f"expCreate -v running {program.target}")
    for name in ("first", "second"):
        sh(f"setProbe 'step:entry {{ @{name} = count() }}'")
    program.order("step 1")
    until(lambda: len(sh("expView probe")) == 2)
    open_saved("probe")
    page.sees("@first")
    page.click("probe@2")
    page.sees("@second")


@pytest.mark.release
def test_a_large_saved_page_is_coarser_and_says_so(sh, page, tmp_path):
    file = many_threads(tmp_path / "large.expdb")
    sh(f"expRestore {file}")
    assert sh("expExport -o page.html usertime -v functions")[0]["bytes"] < 5 << 20
    page.open(f"file://{tmp_path}/page.html")
    page.go(collector="usertime", tab="table", targets="-h node1 -p 105", span="2.1s:3.2s")
    assert "so it shows 2.0s:4.0s" in page.text(".notes")
    assert page.command().endswith("-I 2.0s:4.0s") and "3900 samples, 39.0 s" in page.text()
    assert check_table(page, printed(page.command(), file), is_rounded=False) == 32
    page.go(targets="-h node1 -p 105 -t 3")
    page.sees("the saved page has it only by process")


def test_a_host_has_one_colour_in_all_charts(sh, page, tmp_path):
    rows = [
        f"2026-03-14 13:02:0{second},{host},{depth},{errors}"
        for second in range(5)
        for host, depth, errors in [("n1", 1, ""), ("n2", 2, 7)]
    ]
    (tmp_path / "two.csv").write_text("\n".join(["time,host,depth,errors", *rows]))
    sh("expCreate")
    sh("expImport -f two.csv")
    show(sh, page, "metrics")
    pixels = "element.getContext('2d').getImageData(0, 0, element.width, element.height).data"

    def has(red, blue):
        near = f"Math.abs(all[i] - {red}) + Math.abs(all[i + 2] - {blue}) < 10 && all[i + 3] > 150"
        return page.each("main canvas", f"{pixels}.some((_, i, all) => i % 4 === 0 && {near})")

    # Of the two charts, only that of depth has the first host, which is blue.
    assert sorted(has(0x3B, 0xDD)) == [False, True]
    assert has(0xEF, 0x3A) == [True, True]
