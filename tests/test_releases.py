"""What worked with a release still works. The files of tests/releases are never changed."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, Program

RELEASES = sorted((ROOT / "tests/releases").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def replies(text):
    return [line["rows"] for line in map(json.loads, text.splitlines()) if "ok" in line]


def assert_includes(new, old):
    """New columns may have been added."""
    if isinstance(old, dict):
        for key in old:
            assert_includes(new[key], old[key])
    elif isinstance(old, list):
        assert len(new) == len(old)
        for pair in zip(new, old):
            assert_includes(*pair)
    else:
        assert new == pytest.approx(old)


def kinds(row):
    return {key: float if type(value) is int else type(value) for key, value in row.items()}


def run_live(release, cluster, host, started, expsh):
    """traced.c is the program, and the other sources are plugins."""

    def build(compiler, *arguments):
        flags = ["-O2", "-g", f"-ffile-prefix-map={release}=.", "-I."]
        subprocess.run([compiler, *flags, *arguments], cwd=release, check=True)

    for source in set(release.glob("*.c")) - {release / "traced.c"}:
        build("cc", "-shared", "-fPIC", source.name, "-o", Path.cwd() / f"{source.stem}.so")
    uses_mpi = "<mpi.h>" in (release / "traced.c").read_text()
    build("mpicc.mpich" if uses_mpi else "cc", "traced.c", "-o", cluster.shared / "traced")
    started.append(Program(["/srv/traced"], host))
    return expsh("--json", release / "live.expsh", started[-1].pid).stdout


def test_its_experiment_gives_the_same_replies(expsh, release):
    shutil.copy(release / "saved.expdb", ".")
    now = replies(expsh("--json", release / "views.expsh").stdout)
    assert_includes(now, replies((release / "views.jsonl").read_text()))


def test_its_script_plugins_and_trace_points_work(cluster, host, started, expsh, release):
    now = replies(run_live(release, cluster, host, started, expsh))
    then = replies((release / "live.jsonl").read_text())
    for new, old in zip(now, then, strict=True):
        assert not old or kinds(old[0]).items() <= kinds(new[0]).items()
