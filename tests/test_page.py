"""The page, in real Chromium."""

import http.client
import re
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from harness import by, until

HOSTILE = "<img onerror=a>"


def samples_shown(browser):
    return {row[-2]: int(row[3]) for row in browser.rows()}


@pytest.fixture
def nests(cluster, sh, start):
    """Two hosts, of which the second changes its ways halfway."""
    programs = [start(cluster.host(number), "nest") for number in (1, 2)]
    sh("expCreate -v running -h host1,host2 -n nest usertime sampling_rate=500")
    sh.collect(500, "usertime")
    programs[1].order("late")
    sh.collect(1000, "usertime")
    sh("expDetach")
    for program in programs:
        program.finish()


@pytest.mark.once
def test_a_plugins_chart_follows_the_application(sh, start, host, browser):
    program = start(host, "nest")
    sh(f"expCreate -v running {program.target} user1")
    browser.open(sh("expView -gui user1View")[0]["url"])
    browser.sees("host1 thread 1")

    def time_to_new_data():
        began, before = time.monotonic(), (browser.ink(), browser.text())
        until(lambda: browser.ink() != before[0] and browser.text() != before[1], "new data")
        return time.monotonic() - began

    time_to_new_data()
    until(lambda: time_to_new_data() < 2, "a refresh within two seconds")
    assert browser.ink()[1] > 1000

    sh("setBreak wide")
    sh("wait")
    browser.press("1")
    browser.sees("paused", "header")
    browser.sees("#1\twide\thardware\t1")
    assert re.search(r"user1\s+on 0:1", browser.text())
    sh("expClose")
    browser.sees("Experiment 1 is not open")
    sh.end()
    browser.sees("expsh has exited", ".banner")


@pytest.mark.once
def test_selections_give_the_prompts_figures(sh, nests, browser):
    browser.open(sh("expView -gui -v functions")[0]["url"])
    whole = samples_shown(browser)
    assert whole == by(sh("expView"), "function", "samples")
    browser.sees("host2", ".axis")
    browser.drag(".axis .plot", (0.2, 0.5), (0.6, 0.5))
    browser.click("host2")
    span = re.search(r"-I \S+", browser.text("header"))[0]
    part = samples_shown(browser)
    assert whole != part == by(sh(f"expView -h host2 {span}"), "function", "samples")
    assert part == by(sh(browser.text("footer code")), "function", "samples")

    browser("await page.reload()")
    browser.settle()
    assert samples_shown(browser) == part
    browser("await page.goBack(); await page.goBack()")
    until(lambda: samples_shown(browser) == whole)
    browser.click("function")
    assert [row[-2] for row in browser.rows()][-2:] == ["wide", "work"]

    browser.press("2")
    browser.click("busiest first")
    browser.drag("main .plot", (0.5, 0.01), (0.5, 0.01))
    assert re.search(r"-h host\d -p \d+ -t 1$", browser.text("footer code"))
    browser.sees("1 thread with data")
    browser.press("Escape")
    browser("await page.locator('.axis').focus()")
    # While no answer comes, each key counts and the page says that it is busy.
    sh.process.send_signal(signal.SIGSTOP)
    browser("for (let i = 0; i < 3; i++) await page.keyboard.press('ArrowRight')")
    browser("await page.waitForSelector('main[aria-busy=true]')")
    sh.process.send_signal(signal.SIGCONT)
    browser.settle()
    # The step depends on how long the run took.
    begin, end = map(float, re.search(r"-I ([\d.]+)s:([\d.]+)s", browser.text("header")).groups())
    assert 0 < begin == pytest.approx(end / 3)


def test_flame_graph_tree_and_source(sh, nests, browser):
    browser.open(sh("expView -gui -v fullstack -h host1")[0]["url"])
    pictures = [browser.ink()]
    browser.click("Difference")
    browser.click("host2")
    browser.sees("larger than in experiment 1, -h host1")
    pictures.append(browser.ink())
    browser.press("Tab")
    browser("await page.locator('.flame').focus()")
    # To the first of plain's callees. random_percent is among them if a sample has hit it.
    browser.press(*["ArrowDown"] * 5, *["ArrowLeft"] * 3)
    assert re.search(r"late, .* \+\d\d\.\d points", browser.text())
    browser.press("Enter")
    assert "of late" in browser("return page.locator('.flame').getAttribute('aria-label')")
    pictures.append(browser.ink())
    browser.click("Invert")
    pictures.append(browser.ink())
    assert len({digest for digest, count in pictures if count > 10000}) == 4
    browser.press("/", *"late")
    share = by(sh("expView -h host2"), "function", "inclusive_percent")["late"]
    browser.sees(f"{share:.1f}%")

    browser.click("Call tree")
    assert "leaf" in browser.text() and browser.ink("td canvas")[1] > 100
    browser.click("▾")
    assert "leaf" not in browser.text()
    browser.click("Source")
    browser.sees("// the hot line")
    browser.click("wide")
    browser.sees("leaf(300000)")


def test_io_by_file(sh, browser):
    sh('expCreate -h host1 -f "dd if=/dev/zero of=/dev/null bs=5000 count=77 status=none" io')
    sh("expGo")
    browser.open(sh("expView -gui io")[0]["url"])
    browser.click("Files")
    browser.click("/dev/null")
    assert re.search(r"sizes \(calls\)\s+≥ 4 KiB\s+77\s+a histogram of lat", browser.text())


def test_names_stay_text_and_a_saved_page_needs_no_server(sh, start, host, browser, tmp_path):
    program = start(host, "crowd", 1)
    program.order(HOSTILE)
    program.order("</script><b>")
    sh(f"expCreate -v running {program.target} usertime sampling_rate=500")
    sh.collect(200, "usertime")
    sh("expDetach")
    browser.open(sh("expView -gui -v threads")[0]["url"])
    live = browser.rows()
    assert {HOSTILE, "</script><b>"} <= {row[-1] for row in live}
    sh("expExport -F html -o whole.html -v threads")
    sh("expExport -o part.html -t 1")
    sh.end()

    browser("await page.context().setOffline(true)")
    browser.open(f"file://{tmp_path}/whole.html")
    assert browser.rows() == live
    for tab, words in [
        ("Overview", "was on 0:2"),
        ("Threads", HOSTILE),
        ("Flame graph", "CPU time"),
        ("Call tree", "toil"),
        ("Source", "volatile long i"),
        ("vInclusive", "toil"),
    ]:
        browser.click(tab)
        browser.sees(words)
        assert not browser("return page.locator('img').count()")
    assert "1 thread," in (tmp_path / "part.html").read_text()
    assert "/script><b>" not in (tmp_path / "part.html").read_text()
    browser("await page.context().setOffline(false)")


def test_strangers_are_refused(sh, start, host, tmp_path):
    program = start(host, "nest")
    sh(f"expCreate -v running {program.target} pcsamp")
    url = urlsplit(sh("openGui")[0]["url"])

    def get(path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", url.port)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()

    for path in ["/", "/state", "/view", "/coverage"]:
        assert get(f"{path}?{url.query}")[0] == 200
        for query in ["", "token=", url.query[:-1], url.query + "0", "token=" + "0" * 32]:
            assert get(f"{path}?{query}")[0] == 403
    state = f"/state?{url.query}"
    assert get(state, Host="localhost:9")[0] == 200
    assert get(state, Host=f"localhost.example:{url.port}")[0] == 403
    assert get(state, Origin="http://127.0.0.1:9")[0] == get(state, Origin="null")[0] == 403
    assert get(state, "DELETE")[0] == 405
    (tmp_path / "hosts").write_text("secret\n")
    for arguments in ["> made", "\nexpPause", "; expPause", "-h @hosts", "-v live"]:
        assert "secret" not in get(f"/view?{url.query}&arguments={quote(arguments)}")[1]
    assert not Path("made").exists() and program.is_free()
    listening = subprocess.check_output(f"ss -Hltn sport = {url.port}".split(), text=True)
    assert listening.split()[3::5] == [f"127.0.0.1:{url.port}"]


def test_the_browser_gets_no_token_on_its_command_line(open_shell, monkeypatch, tmp_path):
    (tmp_path / "browse").write_text('#!/bin/sh\necho "$@" > asked.part; mv asked.part asked\n')
    (tmp_path / "browse").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(tmp_path / "browse"))
    monkeypatch.setenv("SSH_CONNECTION", "10.0.0.1 5 10.0.0.2 22")
    sh = open_shell()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in sh.fails(f"openGui --port {port}")
    reply = sh.ask(f"openGui --port {port}")
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in reply["messages"][1]
    until(Path("asked").exists)
    doorway = Path(Path("asked").read_text().strip())
    assert reply["rows"][0]["url"] in doorway.read_text() and "token=" not in str(doorway)
    assert stat.S_IMODE(doorway.stat().st_mode) == 0o600
    sh.end()
    assert not doorway.exists()
