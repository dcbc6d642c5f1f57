"""What the docs show is run."""

import re
import subprocess

import pytest
from harness import ROOT, Program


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
