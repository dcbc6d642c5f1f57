"""The metrics collector beside sysstat's sadc."""

import subprocess
import time
from pathlib import Path
from typing import Iterator

from common import Figure, descendants, shell


def cpu_time(pids: list[int]) -> float:
    tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def metrics() -> Iterator[Figure]:
    """Both run at once for 30 s. Ours is the agent's three processes, with their heartbeat."""
    sadc = ["/usr/lib/sysstat/sadc", "-S", "DISK", "1", "60", "sadc.data"]
    with shell("expCreate metrics") as sh, subprocess.Popen(sadc) as peer:
        time.sleep(2)
        groups = descendants(sh.process.pid), [peer.pid]
        before = [cpu_time(pids) for pids in groups]
        time.sleep(30)
        ours, theirs = ((cpu_time(pids) - was) / 30 * 1e6 for pids, was in zip(groups, before))
        peer.terminate()
    yield Figure("CPU time of the default metrics, each second", "µs", ours, "sadc", theirs, goal=1)


BENCHMARKS = [metrics]
