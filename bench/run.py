#!/usr/bin/python3
"""Runs the benchmarks, or those that are named, and writes their sections of docs/performance.md
and docs/scale.md. It needs root, and `scripts/install-packages release`."""

import os
import sys
import tempfile
import textwrap
from typing import Any

import common  # noqa: F401: it puts the tests' harness on the path
import calls
import control
import growth
import hosts
import interpreters
import libraries
import page
import probes
import queries
import sampling
import scale
import stacks
from harness import ROOT, build_programs

ON_SCALE_PAGE = ["fan_out", "busy_hosts"]
MODULES = [
    sampling,
    control,
    calls,
    probes,
    libraries,
    stacks,
    interpreters,
    queries,
    page,
    hosts,
    scale,
    growth,
]
BENCHMARKS = {each.__name__: each for module in MODULES for each in module.BENCHMARKS}


def measure(benchmark: Any) -> str:
    """A benchmark's docstring is its method."""
    method = textwrap.fill(" ".join(benchmark.__doc__.split()), 100)
    rows = "\n".join(figure.row() for figure in benchmark())
    return f"{method}\n\n| What | expsh | Peer | Ratio | Goal |\n|---|---|---|---|---|\n{rows}\n"


def publish(name: str, text: str) -> None:
    page = ROOT / "docs" / ("scale.md" if name in ON_SCALE_PAGE else "performance.md")
    head, *parts = page.read_text().split("\n### ")
    sections = dict(part.split("\n\n", 1) for part in parts) | {name: text}
    page.write_text(
        head + "".join(f"\n### {key}\n\n{sections[key]}" for key in BENCHMARKS if key in sections)
    )


def main(names: list[str]) -> None:
    if not set(names) <= set(BENCHMARKS):
        sys.exit(f"The benchmarks are: {' '.join(BENCHMARKS)}")
    build_programs()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, EXPSH_DB_DIR=folder)
        for name in names or BENCHMARKS:
            text = measure(BENCHMARKS[name])
            print(f"{name}: {text}", flush=True)
            publish(name, text)


if __name__ == "__main__":
    main(sys.argv[1:])
