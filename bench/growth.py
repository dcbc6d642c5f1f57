"""Whether time and memory grow no faster than the job: each is measured at two sizes."""

import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple, Optional, Sequence

from common import Figure, running, shell
from harness import EXPSH, Shell

TURNS = 3
# Ten times the work may cost this much more. Linear growth is 10, and quadratic growth 100.
LINEAR = 13


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cost_of(*command: str) -> Cost:
    """Runs a command to its end. GNU time starts it, as a child of Python inherits its peak."""
    began = time.monotonic()
    subprocess.run(
        ["/usr/bin/time", "-f", "%M", "-o", "peak", *command], check=True, stdout=subprocess.DEVNULL
    )
    return Cost(time.monotonic() - began, int(Path("peak").read_text()) / 1000)


def median_cost(costs: Sequence[Cost]) -> Cost:
    seconds = statistics.median(cost.seconds for cost in costs)
    megabytes = statistics.median(cost.megabytes for cost in costs)
    return Cost(seconds, megabytes)


def median_costs(*measures: Callable[[], Cost]) -> list[Cost]:
    """The measures take turns."""
    turns = [[measure() for measure in measures] for _ in range(TURNS)]
    return [median_cost(costs) for costs in zip(*turns)]


def against(
    what: str, ours: Cost, peer: str, theirs: Cost, goal: Optional[float] = None
) -> Iterator[Figure]:
    """Two rows: time and memory. Against a tenth of the same job, the goal is LINEAR."""
    yield Figure(what, "s", ours.seconds, peer, theirs.seconds, goal)
    yield Figure("Its memory", "MB", ours.megabytes, peer, theirs.megabytes, goal)


def long_command() -> Iterator[Figure]:
    """A script whose one command, an echo, goes on over many lines. From the start of the tool to
    its exit. Linear growth is a ratio of 10."""
    for name, lines in (("small.script", 60_000), ("large.script", 600_000)):
        Path(name).write_text("echo " + "x\\\n" * lines + "\n")
    small, large, bash = median_costs(
        lambda: cost_of(EXPSH, "small.script"),
        lambda: cost_of(EXPSH, "large.script"),
        lambda: cost_of("bash", "large.script"),
    )
    yield from against("600,000 continued lines", large, "60,000", small, LINEAR)
    yield from against("The same", large, "bash", bash)


def shell_cost(script: str) -> Cost:
    """The CPU time of the shell alone, without that of its agent and the programs."""
    shell = Shell()
    for command in script.splitlines():
        shell(command)
    proc = Path(f"/proc/{shell.process.pid}")
    ticks = (proc / "stat").read_text().rsplit(")", 1)[1].split()[11:13]
    peak = (proc / "status").read_text().split("VmHWM:")[1].split()[0]
    shell.end()
    shell.close()
    return Cost(sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) / 1000)


def many_processes() -> Iterator[Figure]:
    """A launched script starts one child after another, and each joins the experiment. The CPU time
    and the memory are the shell's. Linear growth is a ratio of 10."""

    def launch(children: int) -> Cost:
        Path("forks.sh").write_text(f"for n in $(seq {children}); do (:); done")
        return shell_cost("expCreate -f 'sh forks.sh'\nexpGo &\nwait")

    small, large = median_costs(lambda: launch(3_000), lambda: launch(30_000))
    yield from against("30,000 processes", large, "3,000", small, LINEAR)


def write_table(path: str, rows: int) -> None:
    numbers = random.Random(1)
    with open(path, "w") as file:
        print("time", *(f"m{column}" for column in range(8)), sep=",", file=file)
        for row in range(rows):
            moment = time.strftime("%FT%TZ", time.gmtime(1773489600 + row))
            print(moment, *(f"{numbers.uniform(0, 100):.2f}" for _ in range(8)), sep=",", file=file)


def csv_import() -> Iterator[Figure]:
    """A time and eight numbers in each row, from the start of the tool to its exit. sqlite3 stores
    a row of texts for each line and reads no dates or numbers; expsh stores a row for each number.
    """
    write_table("small.csv", 78_000)
    write_table("large.csv", 780_000)

    def peer_cost() -> Cost:
        Path("peer.db").unlink(missing_ok=True)
        return cost_of("sqlite3", "peer.db", ".import --csv large.csv readings")

    small, large, peer = median_costs(
        lambda: cost_of(EXPSH, "-e", "expImport -f small.csv"),
        lambda: cost_of(EXPSH, "-e", "expImport -f large.csv"),
        peer_cost,
    )
    yield from against("Importing 53 MB of CSV", large, "5.3 MB", small, LINEAR)
    yield from against("The same", large, "sqlite3 .import", peer)


def record_keys(count: int, path: str) -> None:
    with running("keys") as program, shell(f"expCreate -v running {program.target}") as sh:
        sh("setProbe max_cost=100 'target:entry { @[arg0] = count() }'")
        program.order(f"0 {count}")
        assert sh("list -v probes")[0]["hits"] == count
        sh(f"expSave -f {path}")


def probe_keys() -> Iterator[Figure]:
    """expView probe on a saved aggregation, up to a probe's limit of keys on one host. From the
    start of the tool to its exit. Linear growth is a ratio of 10."""
    record_keys(20_000, "few.expdb")
    record_keys(200_000, "many.expdb")
    for what, command in (
        ("Printing 200,000 keys", ["-e", "expView probe"]),
        ("The first 20 of them", ["-e", "expView probe --rows 20"]),
        ("All of them as JSON", ["--json", "-e", "expView probe"]),
    ):
        few, many = median_costs(
            lambda: cost_of(EXPSH, *command, "few.expdb"),
            lambda: cost_of(EXPSH, *command, "many.expdb"),
        )
        yield from against(what, many, "20,000", few, LINEAR)


BENCHMARKS = [many_processes, long_command, csv_import, probe_keys]
