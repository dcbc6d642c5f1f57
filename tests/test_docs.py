"""What the docs show is run."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path


import pytest
from harness import ROOT, Program, until


def test_the_tutorial_and_the_formats_query(expsh, started):
    subprocess.run(
        ["cc", "-O2", "-g", "-pthread", ROOT / "examples/busy.c", "-o", "busy"], check=True
    )
    started.append(Program(["./busy"]))
    commands = re.findall(r"^    expsh> (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M)
    script = (
        "\n".join(commands)
        .replace("expGo", "expGo &")
        .replace("-n busy", f"-n busy -p {started[0].pid}")
    )
    result = expsh(input=script)
    assert re.search(r"Breakpoint #1 encountered: .* thread 1 in light", result.stdout)
    query = (ROOT / "docs/format.md").read_text().split("```sql")[1].split("```")[0]
    assert subprocess.check_output(["sqlite3", "busy.expdb", query], text=True).startswith("heavy|")


@pytest.mark.once
def test_the_demo():
    output = subprocess.check_output([ROOT / "scripts/demo"], text=True)
    assert re.search(r"% .* heavy +busy\n.*% .* light +busy\n", output)


@pytest.mark.once
def test_the_readmes_session(expsh, cluster, serve):
    for number in (1, 2):
        serve(cluster.host(number), "redis-server", "--save", "", "--hz", 500, port=6379)
    commands = re.findall(r"^    expsh.*> (.*)", (ROOT / "README.md").read_text(), re.M)
    assert "2 processes on host1,host2" in expsh(input="\n".join(commands)).stdout
    assert "redis" in expsh("-e", "expView -v processes", "redis.expdb").stdout


def test_the_manuals_plugin(sh, start, host, plugin, tmp_path):
    source = (ROOT / "docs/plugins.md").read_text().split("```c")[1].split("```")[0]
    (tmp_path / "allocs.c").write_text(source)
    sh(f"loadCollector {plugin(tmp_path / 'allocs')}")
    sh(f'expCreate -h {host.login} -f "sort /etc/passwd -o /dev/null" allocs')
    sh("expGo")
    assert sh.total("allocs", "size") > 1000


def test_the_questions_of_the_views_page(cluster, sh, start):
    for number in (1, 2):
        start(cluster.host(number), "nest", "vdso")
    sh("expCreate -v running -h host1,host2 -n nest pcsamp sampling_rate=1000")
    sh.collect(600)
    commands = re.findall(r"\? \| `(.*)` \|", (ROOT / "docs/views.md").read_text())
    assert len(commands) > 5 and all(sh(command) for command in commands)


def test_the_comparison_of_two_builds(expsh):
    for name in "old", "new":
        source = (
            f"void {name}() {{ for (long i = 0; i < 300000000; i++); }} int main() {{ {name}(); }}"
        )
        subprocess.run(["cc", "-xc", "-", "-o", name], input=source, text=True, check=True)
    for command in examples("views.md", r"\$ expsh"):
        output = expsh(*shlex.split(command)[2:]).stdout
    assert re.search(r" -\d.* old$", output, re.M) and re.search(r" new$", output, re.M), output


def examples(page, start):
    return re.findall(rf"^    ((?:{start}).*)", (ROOT / "docs" / page).read_text(), re.M)


@pytest.fixture
def servers(cluster, start):
    """They have the names, threads and functions that the examples speak of."""
    shutil.copy(cluster.shared / "bin/bustle", cluster.shared / "bin/redis-server")
    return [start(cluster.host(number), "redis-server", 300) for number in (1, 2)]


@pytest.mark.parametrize("page", ["io.md", "probes.md", "trace.md"])
@pytest.mark.once
@pytest.mark.matrix
def test_a_collectors_page(sh, servers, page):
    sh(f"expCreate -v running {servers[0].target}")
    for command in examples(page, "exp|set|list|clear"):
        if "-v functions" in command:
            sh("expAttach -t 299 io stacks=1")
        sh(command.replace("db1", "host1").replace("2s:3s", "%0:100"))
        if command.startswith("expView") and "errors" not in command and "@" not in command:
            until(lambda: sh(command.replace("2s:3s", "%0:100")), command)


@pytest.mark.parametrize("page", ["slow.md", "leaks.md", "scaling.md"])
@pytest.mark.once
def test_the_page_of_a_question(cluster, sh, start, page):
    shutil.copy(cluster.shared / "bin/bustle", cluster.shared / "bin/asked")
    programs = [start(cluster.host(number), "asked", 4) for number in (1, 2)]
    text = (ROOT / "docs" / page).read_text()
    commands = re.findall(r"^    ((?:exp[A-Z]|set|wait).*)|\? \| `(.*)` \|", text, re.M)
    assert len(commands) > 5
    for example, answer in commands:
        sh(re.sub("-n (solver|server)", "-n asked", example or answer))
    sh("expClose")
    for program in programs:
        program.finish()


def test_links_lead_to_pages_and_headings():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\(([^)#: ]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


@pytest.mark.once
def test_the_references_examples(cluster, sh, servers, plugin, started):
    """In the reference's order, but that what undoes a command comes last."""
    shown = {row["command"]: row["example"] for row in sh("help")}
    plugin("sensors", file="allocs.so")
    Path("app.log").write_text("2026-03-14 12:00:00 took 5ms\n")
    cluster.host(3).run("mkdir -p /tmp/reports; echo 'echo $1' >/tmp/reports/nightly.script")
    shown["playBack"] = shown["playBack"].replace("/reports", "/tmp/reports")
    shown["expAttach"] += "\nexpAttach usertime trace"
    shown["setStyle"] += "\nexpDetach trace"
    shown["expSetArgs"] = f"expCreate -f true\n{shown['expSetArgs']}\nexpClose"
    shown["cViewCreate"] += "\ncViewCreate pcsamp"
    shown["expImport"] = f"expFocus -x 1\n{shown['expImport']}"
    rank = Program(["env", "PMI_RANK=3", "/srv/bin/inside"], cluster.host(3))
    started.append(rank)
    in_solve = f"expCreate {rank.target}\nsetBreak solve\nexpGo"
    shown["expPrint"] = f"{in_solve}\n{shown['expPrint']}\nexpClose\nexpFocus -x 1"
    debug = shown.pop("expDebug")  # test_debug.py has the terminal that it needs
    for name in ("expDetach", "expClose", "exit"):
        shown[name] = shown.pop(name)
    for command in "\n".join(shown.values()).splitlines():
        if command == "setBreak solve":
            rank.send("c 1000000")
        if command == shown["expDetach"]:
            assert "needs a terminal" in sh.fails(debug)
        sh(command)
    assert Path("report.txt").read_text() == "after the warm-up\n" and Path("cpu.pb.gz").exists()


@pytest.mark.parametrize("line", examples("clusters.md", "expsh --launcher"))
def test_the_launchers_of_containers(cluster, expsh, servers, line, monkeypatch):
    """Stand-ins check the words that kubectl and docker would get, and enter a test host."""
    hosts = {"web-0": 1, "web-1": 2, "db": 1}
    cases = "".join(
        f"{name}) exec {shlex.join(cluster.host(n).command('sh'))};;" for name, n in hosts.items()
    )
    for name, last in ("kubectl", "-- sh"), ("docker", "sh"):
        Path(name).write_text(
            f'#!/bin/sh\n[ "$*" = "exec -i $3 {last}" ] && case $3 in {cases} esac'
        )
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    words = shlex.split(re.sub("nginx|postgres", "redis-server", line).replace("5s", "200ms"))
    assert "Saved in" in expsh(*words[1:]).stderr


@pytest.mark.once
def test_the_pages_about_variables_and_hangs(cluster, sh, start):
    shutil.copy(cluster.shared / "bin/inside", cluster.shared / "bin/solver")
    programs = [start(cluster.host(number), "solver") for number in (1, 2)]
    questions = re.findall(r"\? \| `(.*)` \|", (ROOT / "docs/hangs.md").read_text())
    commands = examples("hangs.md", "expCreate") + examples("variables.md", "exp|set") + questions
    assert len(commands) > 15
    for command in commands:
        sh(command)
    sh("expClose")
    for program in programs:
        program.finish()
