"""What the benchmarks share. Each yields figures, measured in turn with a peer's."""

import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple, Sequence

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from harness import ROOT, Program, Shell  # noqa: E402

PROGRAMS = ROOT / "build/programs"
WITHOUT_PERF = [PROGRAMS / "refuse", "perf"]
WITHOUT_BPF = [PROGRAMS / "refuse", "bpf"]


class Figure(NamedTuple):
    what: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float = 0

    def row(self) -> str:
        beside = (
            f"{self.peer}: {self.theirs:.3g} {self.unit} | {self.ours / self.theirs:.3g}"
            if self.peer
            else " | "
        )
        return f"| {self.what} | {self.ours:.3g} {self.unit} | {beside} |"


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


def duration(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began
