"""Hundreds of hosts: connecting beside pdsh, and how the shell's costs grow."""

import os
import statistics
from pathlib import Path
from typing import Any, Iterator

from common import Figure, duration, medians, quietly, shell
from harness import EXPSH, Cluster, Program, Shell

HOSTS = 200


def connect() -> Iterator[Figure]:
    """All sshds and expsh share this machine's cores. The first time, the agent is copied too."""
    cluster = Cluster(Path("cluster").resolve(), HOSTS)
    programs = [Program(["/srv/bin/points"], cluster.host(n + 1)) for n in range(HOSTS)]
    os.environ["PDSH_SSH_ARGS"] = f"-F {cluster.config} %h"

    def ours() -> float:
        sh = Shell("--ssh-config", cluster.config)
        took = duration(lambda: sh(f"expCreate -v running -h host[1-{HOSTS}] -n points pcsamp"))
        assert len(sh("list -v pids")) == HOSTS
        sh.end()
        return took

    def theirs() -> float:
        return duration(lambda: quietly("pdsh", "-SR", "ssh", "-w", f"host[1-{HOSTS}]", "true"))

    try:
        first = ours()
        later, pdsh = medians(3, ours, theirs)
    finally:
        cluster.stop()
        del programs
    yield Figure(
        f"Connecting and attaching on {HOSTS} hosts", "s", later, "pdsh true", pdsh, goal=0.25
    )
    yield Figure("and the first time", "s", first, "pdsh true", pdsh, goal=0.6)
    size = (Path(EXPSH).parent / "hostd/payload").stat().st_size
    yield Figure("The agent's file", "MB", size / 1e6)


def memory(sh: Any) -> float:
    return (
        int(Path(f"/proc/{sh.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    )


def with_agents(count: int) -> list[float]:
    sh = Shell("--launcher", "env HOST=%h", "--heartbeat", "60s")
    sh(f"expCreate -v running -h n[1-{count}] -f 'sleep 1000' pcsamp")

    def pause() -> float:
        took = duration(lambda: sh("expPause"))
        sh("expGo &")
        return took

    sh("expStack")
    sh("wait 2s")
    figures = [*medians(9, pause, lambda: duration(lambda: sh("expStack"))), memory(sh)]
    before = shell_time(sh)
    for command in ["expPause", "expStack", "expGo &"] * 5:
        sh(command)
    figures.append((shell_time(sh) - before) / 5)
    sh.end()
    return figures


def agents() -> Iterator[Figure]:
    """Real agents, through a launcher on this machine, with `--heartbeat 60s`. Linear growth is a ratio of 10."""
    few, many = with_agents(100), with_agents(1000)
    yield Figure("expPause, with 1,000 agents", "s", many[0], "100 agents", few[0], goal=10)
    yield Figure("expStack", "s", many[1], "100 agents", few[1], goal=10)
    yield Figure("The shell's memory", "MB", many[2], "100 agents", few[2], goal=10)
    yield Figure("Its CPU time for a pause, a stack and a go", "s", many[3], "100 agents", few[3])


def shell_time(sh: Any) -> float:
    tasks = Path(f"/proc/{sh.process.pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def intake() -> Iterator[Figure]:
    """At 10 Hz, each sample of 700 threads is a row of its own, which is the dearest case."""
    program = Program([Path(__file__).resolve().parent.parent / "build/programs/deadlock"])
    names = [f"wallclock@{i}" for i in range(4)]
    with shell(f"expCreate -v running {program.target} {' '.join(names)}", "wait 2s") as sh:

        def rate() -> float:
            def rows() -> int:
                return sum(
                    sh(f"sql 'SELECT count(*) AS n FROM records_{i + 1}'")[0]["n"] for i in range(4)
                )

            before, began = rows(), shell_time(sh)
            sh("wait 5s")
            used = shell_time(sh) - began
            return (rows() - before) / used

        yield Figure(
            "Samples that the shell takes in, for each second of its CPU",
            "",
            statistics.median(rate() for _ in range(3)),
        )
    program.close()


BENCHMARKS = [connect, agents, intake]
