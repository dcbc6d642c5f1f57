#!/usr/bin/python3
"""hour.py [MINUTES]: all collectors on 700 threads, half with root, and on four MPI ranks. Memory and
descriptors must stay level."""

import os
import statistics
import sys
import tempfile

from contextlib import closing
from pathlib import Path

from harness import Cluster, Program, Shell
from mpi_job import Job

COMMANDS = [
    "expAttach wallclock mpi sampling_rate=1",
    "expAttach pcsamp usertime io trace user1 user2 sockets metrics function=awkward",
    "expAttach mem locks crash sample_bytes=1000",
    "expAttach hwc event=cpu-clock period=10000000",
    "expAttach status command='cat /proc/meminfo'",
    r"expAttach log file=/tmp/bustle.log match='(?<turns>\d+)'",
    "setProbe max_cost=100 'target:entry { @[tid % 7] = quantize(arg0) }'",
]
VIEWS = ["usertime10", "io", "mem", "locks", "mpit"]
EACH_MINUTE = [*(f"expView {view}" for view in VIEWS), "expPause", "expStack", "expGo &"]


def usage(folders):
    """Resident megabytes, and descriptors."""
    pages = sum(int((folder / "statm").read_text().split()[1]) for folder in folders)
    return pages * 4096 / 1e6, sum(len(os.listdir(folder / "fd")) for folder in folders)


def agent_of(host):
    return [host.root / f"proc/{pid}" for pid in host.ours()]


def watch(cluster, minutes):
    hosts = cluster.host(1), cluster.host(2, "root")
    programs = [Program(["/srv/bin/bustle", 350], host) for host in hosts]
    folder = "/tmp/job"
    hosts[0].run(f"mkdir -m 777 {folder}")
    job = Job(hosts[0], folder, "openmpi", 4, "/srv/bin/traffic.openmpi", folder, "repeat", 1)
    with closing(Shell("--ssh-config", cluster.config)) as sh:
        for command in f"expCreate -v running {programs[0].target} {programs[1].target}", *COMMANDS:
            sh(command)
        sh(f"expAttach {job.target} mpi mpit")
        for minute in range(1, minutes + 1):
            for command in "wait 30s", "wait 30s", *EACH_MINUTE:
                sh(command)
            groups = [Path(f"/proc/{sh.process.pid}")], *map(agent_of, hosts)
            figures = [figure for group in groups for figure in usage(group)]
            print(f"{minute:6}", *(f"{figure:9.1f}" for figure in figures), flush=True)
            yield figures
        assert not sh.seen("host_lost") and sh.end() == 0
    for program in *programs, job:
        program.finish()


def main(minutes=60):
    print(
        "minute",
        *(f"{who + what:>9}" for who in ("shell", "user", "root") for what in (" MB", " fds")),
    )
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EXPSH_DB_DIR"] = folder
        cluster = Cluster(f"{folder}/cluster", 2)
        try:
            columns = list(zip(*watch(cluster, int(minutes))))
        finally:
            cluster.stop()
    quarter = max(1, int(minutes) // 4)
    growths = [
        statistics.median(each[-quarter:]) / statistics.median(each[quarter:][:quarter])
        for each in columns
    ]
    print(
        "growth", *(f"{growth:9.3f}" for growth in growths), "from the second quarter to the last"
    )
    return max(growths) > 1.1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
