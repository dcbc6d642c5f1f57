"""The page while the experiment runs and changes, and what it says has happened."""

import os
import re
import shutil
import signal
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import USER_ID, Lines, Shell, until
from page_agreement import check_every_tab
from page_data import two_phases

pytestmark = pytest.mark.once

MARK_ROWS = "() => document.querySelectorAll('main tr').forEach((row) => (row.wasHere = true))"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_a_page_from_before_the_experiment_follows_it(sh, start, host, page):
    program = start(host, "nest")
    page.open(sh("openGui")[0]["url"])
    page.sees("There is no experiment yet")
    sh(f"expCreate -v running {program.target} usertime sampling_rate=500")
    page.sees("leaf")
    page.sees("not saved", "header")

    def refresh():
        before = page.text()
        until(lambda: page.text() != before, "new data")

    page.click("Table")
    page.evaluate(MARK_ROWS)
    refresh()
    assert page.each("main tr[data-name^=leaf]", "element.wasHere") == [True]

    # Neither a selected text nor a pressed button gives way to new data.
    cell = "document.querySelector('main td.seconds')"
    page.evaluate(f"() => getSelection().selectAllChildren({cell})")
    selected = page.evaluate("() => getSelection().toString()")
    page.sees("Held while text is selected", ".held:not([hidden])")
    assert selected and page.evaluate("() => getSelection().toString()") == selected
    page.mouse(page.point("main tr[data-name^=leaf] button", 0.5, 0.5), "down")
    pressed, version = page.text(), sh.total("usertime")
    sh.collect(version + 300, "usertime")
    assert page.text() == pressed
    page.mouse("up")
    page.sees("// the hot line")

    sh("expSave -f run.expdb")
    page.sees("saved in run.expdb", "header")
    sh("expSave copy -f copy.expdb")
    page.sees("A copy of the experiment was saved in copy.expdb", ".notices")
    sh("setBreak wide")
    sh("wait")
    stop = f"Breakpoint #1 stopped the job: host1 pid {program.pid} thread 1 in wide at nest.c"
    page.sees(stop, ".notices")
    sh.process.send_signal(signal.SIGSTOP)
    try:
        page.sees("suspended", ".banner")
    finally:
        sh.process.send_signal(signal.SIGCONT)
    until(lambda: not page.text(".banner:not([hidden])"), "the banner to go")


@pytest.mark.release
def test_settings_go_with_what_they_were_about(sh, page, tmp_path):
    for name in ("first", "second"):
        sh(f"expRestore {two_phases(tmp_path / name, has_pause=name == 'first')}")
    page.open(sh("expView -gui -x 1 usertime -v calltrees")[0]["url"])
    page.click("▾")
    page.click("Theme")
    theme = page.each("html", "element.dataset.theme")
    page.click("Threads")
    page.click("io")
    assert page.open_tab() == "Threads"
    page.click("Files")
    page.evaluate("() => scrollTo(0, 900)")
    page.click("Table")
    page.click("Files")
    assert page.evaluate("() => scrollY") == 900
    page.click("usertime")
    assert page.open_tab() == "vInclusive"
    page.click("Call tree")
    page.open(page.address())
    assert len(page.rows()) == 1 and page.each("html", "element.dataset.theme") == theme

    page.go(collector="io", tab="files", file="/data/1", span="1s:2s", detail="1s:1.1s")
    assert "Paused for 1.00 s" in page.hover(".axis .plot", 0.5, 0.5)
    page.click("Experiment 2")
    assert "Paused" not in page.hover(".axis .plot", 0.5, 0.5)
    assert page.address().endswith("#x=2") and page.open_tab() == "Overview"
    page.go(tab="table", by="nonsense")
    page.click("Show the first table")
    assert not page.text("main .error")
    page.click("Theme")


def test_a_bookmark_asks_for_the_new_address(open_shell, page, tmp_path):
    file, port = two_phases(tmp_path / "run.expdb"), free_port()
    first = open_shell(file)
    first(f"openGui --port {port}")
    bookmark = first("expView -gui usertime -v statements -I 1s:2s")[0]["url"]
    first.end()
    second = open_shell(file)
    address = second(f"openGui --port {port}")[0]["url"]

    page.open(bookmark)
    page.sees("paste its address", ".banner")
    source = page.evaluate("() => document.documentElement.outerHTML")
    assert urlsplit(address).query not in source and "node1" not in source
    for typed in ("http://example.org/?token=00", address):
        page.evaluate("(text) => { document.querySelector('.banner input').value = text; }", typed)
        page.mouse(page.point(".banner input", 0.5, 0.5), "down", "up")
        page.key("Enter")
        if typed != address:
            page.sees("not an address from openGui", ".banner")
    until(lambda: urlsplit(address).query in page.address())
    page.settle()
    page.sees("app.c:12")
    assert page.command().endswith("-v statements --rows 500 -I 1s:2s")


@pytest.mark.release
def test_open_gui_starts_the_users_browser(open_shell, monkeypatch, tmp_path):
    """As the desktop's opener, and then as $BROWSER. Chromium writes down what it has shown."""
    sandbox = "--no-sandbox" if os.geteuid() == 0 else ""
    quiet = "--disable-gpu --disable-quic --disable-background-networking --no-first-run"
    opener = tmp_path / "bin/xdg-open"
    opener.parent.mkdir()
    opener.write_text(
        f"#!/bin/sh\nchromium --headless {sandbox} {quiet} --user-data-dir={tmp_path}/profile"
        ' --virtual-time-budget=3000 --dump-dom "$1" >part 2>/dev/null; mv part shown\n'
    )
    opener.chmod(0o755)
    monkeypatch.setenv("PATH", f"{opener.parent}:{os.environ['PATH']}")
    file = two_phases(tmp_path / "run.expdb")
    for variable, value in (("DISPLAY", ":77"), ("BROWSER", str(opener))):
        monkeypatch.setenv(variable, value)
        sh = open_shell(file)
        sh("expView -gui usertime -v statements")
        until(Path("shown").exists, "the browser")
        assert ">app.c:12<" in Path("shown").read_text()
        Path("shown").unlink()
        sh.end()


@pytest.fixture
def remote_shell(cluster, host, folder, started):
    """expsh on host1, as a user without root who can log in to all hosts."""
    home = host.root / folder[1:]
    config = cluster.config.read_text().replace(str(cluster.folder), folder)
    (home / "config").write_text(config)
    for name in ("id_ed25519", "known_hosts"):
        shutil.copy(cluster.folder / name, home)
    for name in ("config", "id_ed25519", "known_hosts"):
        os.chown(home / name, USER_ID, USER_ID)
    variables = ["PATH=/usr/bin:/bin", f"HOME={folder}", "SSH_CONNECTION=10.0.0.1 5 10.0.0.2 22"]
    prefix = host.command("env", f"-iC{folder}", *variables)
    sh = Shell("--ssh-config", "config", prefix=prefix)
    started.append(sh)
    yield sh
    sh.end()


@pytest.mark.release
def test_a_user_on_a_login_node_through_ssh(cluster, remote_shell, start, started, page):
    sh, near = remote_shell, free_port()
    for number in (2, 3):
        start(cluster.host(number), "nest")
    sh("expCreate -v running -h host2,host3 -n nest usertime")
    reply = sh.ask("expView -gui -v hosts")
    far = re.search(r"ssh -N -L \d+:(127.0.0.1:\d+) host1", reply["messages"][1])[1]
    tunnel = ["ssh", "-F", cluster.config, "-L", f"{near}:{far}", "host1", "echo up; cat"]
    started.append(Lines(tunnel))
    assert started[-1].line() == "up"
    page.open(reply["rows"][0]["url"].replace(far, f"localhost:{near}"))
    until(lambda: sorted(row[-1] for row in page.rows()) == ["host2", "host3"])
    before = page.rows()
    until(lambda: page.rows() != before, "new data")
    started[-1].close()
    page.sees("can no longer be reached", ".banner")


@pytest.mark.release
@pytest.mark.parametrize("is_saved", [False, True], ids=["live", "saved"])
def test_every_tab_of_every_collector_and_selection(
    cluster, sh, start, job, folder, page, tmp_path, is_saved
):
    one, two, three = (cluster.host(number) for number in (1, 2, 3))
    nest, heap, locks = start(two, "nest"), start(two, "heap"), start(three, "contends")
    points, crashes = start(three, "points"), start(one, "crashes")
    ranks = job("mpich", 4, "/srv/bin/traffic.mpich", folder)
    sh(f"expCreate -v running {nest.target} pcsamp usertime wallclock user1")
    sh(f"expAttach {heap.target} mem sample_bytes=1")
    sh(f"expAttach {heap.target} hwc event=page-faults")
    sh(f"expAttach {locks.target} locks io")
    sh(f"expAttach {points.target} trace")
    sh(f"expAttach {ranks.target} mpit mpi")
    sh(f"expAttach {crashes.target} crash")
    sh(f"setProbe {points.target} 'step:entry {{ @n[arg0] = count(); @q = quantize(arg0) }}'")
    one.run(f"touch {folder}/log")
    sh(f"expAttach -h host1 log file={folder}/log match='took (\\d+)ms'")
    sh("expAttach -h host1,host2 metrics sockets interval=0.2")
    sh("expAttach -h host2 status command='cat /proc/self/io' interval=0.2")
    page.open(sh("openGui")[0]["url"])
    ranks.touch("hang")
    ranks.touch("go")
    heap.order("all")
    for count, order in enumerate(("mutex", "rwlock", "condition"), 1):
        locks.order(order)
        points.order(f"step {count}")
        one.run(f"echo took {count}ms >> {folder}/log")
    ranks.read(3)
    until(lambda: sh("expView mpi"), "a sample in MPI")
    sh.collect(50, "usertime")
    sh(f"expStack -v locals {nest.target}")
    crashes.send("fault")
    until(lambda: sh("expView crash"), "the crash")
    sh("expDetach")
    sh("expSave copy -f all.expdb")

    end = sh.ask("expView usertime")["about"]["to"]
    owners = {"mem": heap, "locks": locks, "io": locks, "trace": points, "probe@1": points}
    owners.update({"crash": crashes, "mpit": ranks, "mpi": ranks, "hwc": heap, "log": crashes})
    if is_saved:
        sh("expExport -o all.html")
        page.open(f"file://{tmp_path}/all.html")
    for collector in page.each("[aria-label=Collector] button"):
        owner = owners.get(collector, nest)
        host = f"-h {owner.host.name}"
        pid = ranks.pids[0] if owner is ranks else owner.pid
        thread = 1 if owner in (nest, locks) else 0
        selections = [
            ("", ""),
            (host, f"0.2s:{end - 0.3:.1f}s"),
            (f"{host} -p {pid} -t {thread}", ""),
        ]
        for targets, span in selections:
            page.go(collector=collector, targets=targets, span=span, tab="overview", by="")
            # A saved page scales a selection's samples by row, and the prompt does by stack.
            is_rounded = is_saved and targets and collector in ("pcsamp", "usertime")
            compared = check_every_tab(page, "all.expdb", is_rounded=is_rounded)
            assert targets or all(compared[tab] for tab in ("Overview", "Table")), collector
