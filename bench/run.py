#!/usr/bin/python3
"""Runs the benchmarks, or those that are named, and prints a table. It needs root, perf and gdb."""

import os
import sys
import tempfile

import common  # noqa: F401: it puts the tests' harness on the path
import calls
import control
import hosts
import page
import probes
import queries
import sampling
import scale
import stacks
from harness import build_programs


def main(names: list[str]) -> None:
    build_programs()
    print("| What | expsh | Peer | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(HOME=folder, EXPSH_DB_DIR=folder)
        modules = [sampling, control, calls, probes, stacks, queries, page, hosts, scale]
        for benchmark in (each for module in modules for each in module.BENCHMARKS):
            if not names or benchmark.__name__ in names:
                for figure in benchmark():
                    print(figure.row(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
