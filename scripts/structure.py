#!/usr/bin/python3
"""Checks the rules of docs/architecture.md that no compiler knows, in the given tree or this one:
includes follow the layers, only collectors/ knows collectors by name, and C lines are short."""

import graphlib
import re
import sys
from pathlib import Path
from typing import Iterator

LONGEST_LINE = 110
TAB_WIDTH = 8

# Each stack is listed from the top. A folder may include its own files and those of the layers
# below it. Folders in one layer may not include each other. A subfolder that is not listed belongs
# to its parent's layer.
STACKS = [
    [
        ["hostd/agent", "hostd/worker", "hostd/encoder"],
        ["hostd/collect", "hostd/slurm"],
        ["hostd/spool"],
        ["hostd/sources"],
        ["hostd/inspect"],
        ["hostd/process", "hostd/stacks"],
        ["hostd/control"],
        ["hostd/code"],
        ["hostd/symbols"],
        ["hostd/kernel", "hostd/channel", "hostd/runtime"],
        ["hostd/arch"],
        ["protocol"],
        ["base"],
    ],
    [
        ["cli"],
        ["cli/commands"],
        ["cli/lists"],
        ["cli/gui"],
        ["cli/actions"],
        ["cli/shell"],
        ["cli/export", "cli/import"],
        ["cli/views"],
        ["cli/experiment"],
        ["cli/fleet"],
        ["cli/common"],
        ["db", "protocol"],
        ["base"],
    ],
    [["collectors"], ["base"]],
]
# The shell and the agent both find the built-in collectors through this header.
LIST_OF_COLLECTORS = "collectors/builtin.h"
PRODUCT = ["base", "cli", "collectors", "db", "hostd", "protocol"]
OTHER_C = ["bench", "examples", "include", "tests"]

# A call that compares a name, or finds a collector by it. Its arguments may hold further calls.
LOOKUP = re.compile(
    r"\b(strn?(?:case)?cmp|starts_with|\w*(?:collector|type)s?(?:_find|_get)?)"
    r"\(((?:[^()]|\([^()]*\))*)\)"
)
# What holds a collector's name, as opposed to a modifier or a file that is spelled the same.
NAME_OF_COLLECTOR = re.compile(r"collector|[.>]type\b|builtin|\btypes_")
SCRIPT_COMPARISON = re.compile(r"\.(?:type|collector)\s*[!=]==\s*\"\w+\"")


def files_in(root: Path, folders: list[str], suffixes: set[str]) -> Iterator[Path]:
    for folder in folders:
        for path in sorted((root / folder).rglob("*")):
            if path.suffix in suffixes and "releases" not in path.parts:
                yield path.relative_to(root)


def layer_of(path: Path) -> str:
    listed = {folder for stack in STACKS for layer in stack for folder in layer}
    return next((str(parent) for parent in path.parents if str(parent) in listed), "")


def may_include(including: Path, included: Path) -> bool:
    upper, lower = layer_of(including), layer_of(included)
    if str(included) == LIST_OF_COLLECTORS and including.parts[0] in ("cli", "hostd"):
        return True
    for stack in STACKS:
        depth = {folder: index for index, layer in enumerate(stack) for folder in layer}
        if upper in depth and lower in depth and (upper == lower or depth[upper] < depth[lower]):
            return True
    return False


def check_includes(root: Path) -> Iterator[str]:
    included_folders: dict[Path, set[Path]] = {}
    for path in files_in(root, PRODUCT, {".c", ".h"}):
        for number, line in enumerate((root / path).read_text().splitlines(), 1):
            match = re.match(r'#include "(.+/.+)"', line)
            if not match:
                continue
            included = Path(match[1])
            if not may_include(path, included):
                yield f"{path}:{number}: including {included} goes against the layers"
            elif included.parent != path.parent:
                included_folders.setdefault(path.parent, set()).add(included.parent)
    try:
        graphlib.TopologicalSorter(included_folders).prepare()
    except graphlib.CycleError as cycle:
        yield "these folders include each other: " + ", ".join(map(str, cycle.args[1][1:]))


def collector_names(root: Path) -> set[str]:
    """The examples are left out: they are plugins, which the product does not know of at all."""
    names = set()
    for path in files_in(root, ["collectors"], {".c"}):
        if "examples" not in path.parts:
            names.update(
                re.findall(r'EXPSH_COLLECTOR\(\s*\.name = "(\w+)"', (root / path).read_text())
            )
    return names


def check_collector_names(root: Path) -> Iterator[str]:
    literal = re.compile('"(%s)@?"' % "|".join(collector_names(root)))
    for path in files_in(root, PRODUCT, {".c", ".h", ".ts"}):
        if path.parts[0] == "collectors":
            continue
        text = (root / path).read_text()
        for match in (SCRIPT_COMPARISON if path.suffix == ".ts" else LOOKUP).finditer(text):
            name = literal.search(match[0])
            if name and NAME_OF_COLLECTOR.search(match[0]):
                number = text.count("\n", 0, match.start()) + 1
                yield f"{path}:{number}: only collectors/ may know the name {name[1]}"


def check_line_lengths(root: Path) -> Iterator[str]:
    for path in files_in(root, PRODUCT + OTHER_C, {".c", ".h"}):
        for number, line in enumerate((root / path).read_text().splitlines(), 1):
            width = len(line.expandtabs(TAB_WIDTH))
            if width > LONGEST_LINE:
                yield f"{path}:{number}: the line has {width} columns, and the limit is {LONGEST_LINE}"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent
    faults = [*check_includes(root), *check_collector_names(root), *check_line_lengths(root)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
