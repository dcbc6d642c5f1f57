"""examples/scenario, from its first line to its last."""

import shutil
import sqlite3
import subprocess

import pytest

from harness import ROOT, Program, by, until

EXAMPLE = ROOT / "examples/scenario"
EVERYONE = {("host1", n) for n in range(300)} | {("host2", n) for n in range(400)}
ALGORITHM = {("host2", n) for n in range(12, 97)}


def start_application(cluster, account, lead, seconds):
    new = cluster.host(2, account)
    second = Program(["/srv/new/a.out", 7000, lead, seconds], new, greets=False)
    first = Program(["/srv/old/a.out", 7000, new.address], cluster.host(1, account))
    second.greet()
    return first, second


@pytest.fixture(scope="module")
def undisturbed(cluster):
    """Installs the example, and gives its results."""
    for name, flags in ("old", []), ("new", ["-DNEW"]):
        (cluster.shared / name).mkdir()
        output = cluster.shared / name / "a.out"
        command = ["cc", "-O2", "-g", "-pthread", *flags, EXAMPLE / "app.c", "-o", output]
        subprocess.run(command, check=True)
    (cluster.host(3).root / "reports").mkdir()
    shutil.copy(EXAMPLE / "report.script", cluster.host(3).root / "reports/fe-fi&fo.script")
    return [program.verdict() for program in start_application(cluster, "user", 0, 0)]


@pytest.fixture
def config(cluster, account, tmp_path):
    path = tmp_path / "config"
    path.write_text(cluster.config.read_text().replace("User user", f"User {account}"))
    yield path
    cluster.host(1).run("rm -f /root/my.data /home/user/my.data")


def check_spans(path):
    """Each collector's records lie within the spans in which it was on their threads."""
    db = sqlite3.connect(path)
    for (id,) in db.execute("SELECT id FROM collectors").fetchall():
        assert not db.execute(
            f"SELECT * FROM records_{id} AS r WHERE NOT EXISTS (SELECT * FROM coverage AS c "
            f"WHERE c.thread = r.thread AND collector = {id} "
            "AND slice BETWEEN began / 100000000 - 1 AND ended / 100000000 + 1)"
        ).fetchall()
    hits = [time for (time,) in db.execute("SELECT time FROM events WHERE kind = 'breakpoint'")]
    spans = db.execute(
        "SELECT DISTINCT collectors.name, began, coverage.ended FROM coverage "
        "JOIN collectors ON collector = collectors.id JOIN threads ON thread = threads.id "
        "WHERE process = 2 AND number IN (12, 200, 399)"
    ).fetchall()

    def phase(time):
        return sum(hit < time for hit in hits)

    assert len(hits) == 5
    assert {(name, phase(began), phase(ended)) for name, began, ended in spans} == {
        ("pcsamp", 1, 1),
        ("pcsamp", 1, 3),
        ("pcsamp", 4, 4),
        ("user1", 1, 5),
        ("io", 3, 4),
        ("user2", 4, 5),
    }


@pytest.mark.parametrize("account", ["user", "root"])
@pytest.mark.once
@pytest.mark.matrix
def test_as_a_script(cluster, undisturbed, started, open_shell, expsh, config, account, tmp_path):
    started.extend(programs := start_application(cluster, account, 600, 8))
    script = (EXAMPLE / "scenario.expsh").read_text().replace("\nexit", "\nexpSave -f all.expdb")
    (tmp_path / "script").write_text(script)
    result = expsh("--ssh-config", config, "script", *(program.pid for program in programs))
    assert "by a script from host3" in result.stdout
    until(lambda: not any(cluster.host(n).ours() for n in (1, 2, 3)), "the agents to go")
    assert [program.verdict() for program in programs] == undisturbed

    def threads(view):
        rows = sh(f"expView {view} -v threads")
        return {(row["host"], row["thread"]) for row in rows if row["thread"] is not None}

    sh = open_shell("all.expdb", config=config)
    assert threads("io") == {("host1", 299), ("host2", 399)}
    assert threads("user1") == EVERYONE - {("host1", 299), ("host2", 399)}
    assert threads("user2") == ALGORITHM
    assert threads("pcsamp") >= EVERYONE - {("host1", 0), ("host2", 0)}
    io = sh("expView vIO")
    assert by(io, "call", "bytes")["write"] == 50 * 4096
    check_spans("all.expdb")
    samples = sh.total()
    sh("expRestore -h host1 my.data")
    assert sh("expView vIO") == io and 0 < sh.total() <= samples
    assert "no view 'user2'" in sh.fails("expView user2")


@pytest.mark.parametrize("account", ["user", "root"])
@pytest.mark.once
@pytest.mark.matrix
def test_typed_at_a_terminal(cluster, undisturbed, started, terminal, config, account, tmp_path):
    started.extend(programs := start_application(cluster, account, 600, 8))
    term = terminal(config=config)
    term.run("log -f log", "expsh>")
    hits = 0
    for line in (EXAMPLE / "scenario.expsh").read_text().splitlines()[2:-1]:
        if line.startswith("wait"):
            continue
        command = line.replace("$1", str(programs[0].pid)).replace("$2", str(programs[1].pid))
        term.run(command.rstrip(" &"), ">")
        hits += line.startswith("expGo ") and "#" in line
        until(lambda: (tmp_path / "log").read_text().count("encountered") == hits, "the hit")
    assert hits == 5 and "error: " not in (tmp_path / "log").read_text()
    term.run("exit", "[y/N]")
    term.type("y", "Enter")
    assert [program.verdict() for program in programs] == undisturbed


@pytest.mark.once
@pytest.mark.release
def test_the_command_that_sets_it_all_up(undisturbed):
    output = subprocess.check_output([ROOT / "scripts/scenario"], text=True)
    assert output.endswith(f"host1: {undisturbed[0]}; host2: {undisturbed[1]}\n")
