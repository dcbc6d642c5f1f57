"""What the benchmarks share. Each yields figures, measured in turn with a peer's."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Optional, Sequence

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import ROOT, Program, Shell  # noqa: E402

PROGRAMS = ROOT / "build/programs"
WITHOUT_PERF = [PROGRAMS / "refuse", "perf"]
WITHOUT_ROOT = ["setpriv", "--bounding-set", "-all", "--inh-caps", "-all"]


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"


class Figure(NamedTuple):
    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0
    goal: Optional[float] = None  # the most that the ratio should be, or with no peer, the figure

    def verdict(self, result: float) -> str:
        if self.goal is None:
            return ""
        return f"≤ {self.goal:g}{', **missed**' * (result > self.goal * 1.005)}"

    def row(self) -> str:
        result = self.ours / self.theirs if self.peer else self.ours
        cells = [
            self.what,
            f"{rounded(self.ours)} {self.unit}",
            f"{self.peer}: {rounded(self.theirs)} {self.unit}" if self.peer else "",
            rounded(result) if self.peer else "",
            self.verdict(result),
        ]
        return f"| {' | '.join(cell.strip() for cell in cells)} |"


@contextmanager
def running(name: str, *arguments: object) -> Iterator[Any]:
    program = Program([PROGRAMS / name, *arguments])
    try:
        yield program
    finally:
        program.close()


@contextmanager
def shell(*commands: str, prefix: Sequence[Any] = ()) -> Iterator[Any]:
    sh = Shell(prefix=prefix)
    try:
        for command in commands:
            sh(command)
        yield sh
    finally:
        sh.end()


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a change in the machine's mood hits all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results)]


def step_time(program: Any, seconds: float = 1) -> float:
    """How long the program takes for one step of its progress."""
    before, began = program.order()[0], time.monotonic()
    time.sleep(seconds)
    return (time.monotonic() - began) / (program.order()[0] - before)


def longest_gap(program: Any, disturb: Callable[[], object]) -> float:
    """The longest time, in ms, that the test program "stall" has stood still meanwhile."""
    program.order("reset")
    disturb()
    time.sleep(0.1)
    return program.order()[0] / 1000


def duration(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def quietly(*command: str) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


@contextmanager
def started(command: Sequence[Any]) -> Iterator[int]:
    """A real program, which is given two seconds to get going."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(2)
            yield process.pid
        finally:
            process.kill()


def descendants(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(word) for path in lists for word in path.read_text().split()]
    return children + [descendant for child in children for descendant in descendants(child)]


def agent_memory(sh: Any) -> float:
    """The peak resident sizes of the agent, its tracer and its guardian, added up."""
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in descendants(sh.process.pid)]
    return sum(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1000
