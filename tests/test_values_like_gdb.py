"""Compares the variables that expsh shows with gdb's, for each compiler, optimization and DWARF."""

import json
import math
import struct
import subprocess

import pytest
from harness import ROOT, until

COMPILERS = ["gcc", "clang", "g++", "clang++", "gfortran"]


def ask_gdb(pid):
    command = ["gdb", "-batch", "-nx", "-iex", "set debug-file-directory /nowhere", "-p", str(pid)]
    command += ["-x", ROOT / "tests/gdb_values.py"]
    said = subprocess.run(command, capture_output=True, text=True)
    assert "VALUES" in said.stdout, said.stderr
    return json.loads(said.stdout.split("VALUES")[1].splitlines()[0])


def as_float(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def is_same(ours, theirs):
    """expsh writes a float with the fewest digits that tell it from its neighbours."""
    if isinstance(theirs, float) and isinstance(ours, float):
        is_equal = ours == theirs or (abs(ours) < 1e38 and as_float(ours) == theirs)
        return is_equal and math.copysign(1, ours) == math.copysign(1, theirs)
    return ours == theirs


class Tally:
    """Counts the numbers and texts that gdb shows, by what expsh has for them."""

    def __init__(self):
        self.equal, self.missing, self.different = 0, [], []

    def compare(self, path, ours, theirs):
        is_missing = ours is None or (isinstance(ours, str) and ours.startswith("<"))
        if isinstance(theirs, dict) and (is_missing or isinstance(ours, dict)):
            for name, member in theirs.items():
                self.compare(f"{path}.{name}", None if is_missing else ours.get(name), member)
        elif isinstance(theirs, list) and (is_missing or len(ours) == len(theirs)):
            for index, element in enumerate(theirs):
                self.compare(f"{path}[{index}]", None if is_missing else ours[index], element)
        elif theirs is not None and is_missing:
            self.missing.append((path, ours, theirs))
        elif theirs is not None and is_same(ours, theirs):
            self.equal += 1
        elif theirs is not None:
            self.different.append((path, ours, theirs))


def print_value(sh, thread, expression):
    sh.send(f"expPrint -t {thread} {expression}")
    reply = sh.reply()
    return reply["rows"][0]["value"] if reply["ok"] else None


def compare_frames(sh, tally, thread, theirs):
    [member] = sh(f"expStack -t {thread} -v locals")[0]["members"]
    frames = [frame for frame in reversed(member["frames"]) if "values/" in frame["file"]]
    assert len(frames) == len(theirs)
    for index, (frame, variables) in enumerate(zip(frames, theirs)):
        function = frame["function"].split("(")[0].split()[-1]
        is_innermost = frame["function"] not in [each["function"] for each in frames[:index]]
        for name, value in variables.items():
            ours = {**frame["arguments"], **frame["locals"]}.get(name)
            # A stack shows only the start of a large value.
            if is_innermost and "{" not in frame["function"] and "$" not in frame["function"]:
                ours = print_value(sh, thread, f"-f '{function}' `{name}")
            tally.compare(f"{function}::{name}", ours, value)


@pytest.mark.once
@pytest.mark.parametrize("build", ["O0-4", "O0-5", "O2-4", "O2-5"])
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.matrix
def test_no_value_differs_and_nearly_all_are_shown(sh, start, compiler, build):
    program = start(None, f"values-{compiler}-{build}")
    until(lambda: program.states() == {"S"}, "every thread to stand still")
    theirs = ask_gdb(program.pid)
    sh(f"expCreate {program.target}")
    tally = Tally()
    for thread in sh("list -v threads"):
        seen = theirs[str(thread["tid"])]
        compare_frames(sh, tally, thread["thread"], seen["frames"])
        for name, value in seen["globals"].items():
            tally.compare(name, print_value(sh, thread["thread"], f"::{name}"), value)

    print(f"{tally.equal} equal, {len(tally.missing)} missing: {tally.missing}")
    assert not tally.different
    assert tally.equal >= 70
    assert len(tally.missing) <= 0.05 * (tally.equal + len(tally.missing)), tally.missing
