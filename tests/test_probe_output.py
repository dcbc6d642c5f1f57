"""Aggregations at the terminal: headings, source lines and pointers. Programs get none of them."""

import re

from harness import ROOT


def line_of(comment):
    lines = (ROOT / "tests/programs/callers.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(comment))


def test_headings_lines_and_pointers(sh, expsh, start, host):
    program = start(host, "callers")
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe 'note:entry { @flat[ufunc(ucaller), arg0, 6 * 7] = count(); "
        "@top = max(arg0); @total = sum(arg0); @stacks[ustack(3)] = count(); "
        "@when[timestamp * 0 + arg0] = count(); @sizes[probefunc] = quantize(5) }'"
    )
    address = program.order("go")[0]
    (row,) = sh('expView probe where aggregation == "@flat"')
    assert (row["key"], row["value"]) == (["visit", address, 42], 2)
    assert sh('expView probe where aggregation == "@flat" && count == 2') == [row]
    sh("expSave -f p.expdb")

    def shown(name, options=""):
        command = f'expView probe {options} where aggregation == "{name}"'
        lines = expsh("-e", command, "p.expdb").stdout.split("probe #1: ")[1].strip().splitlines()
        return [re.split("  +", line.strip()) for line in lines]

    visit = f"visit at callers.c:{line_of('first call')}, {line_of('second call')}"
    assert shown("@flat") == [
        ["@flat = count()"],
        ["ufunc(ucaller)", "arg0", "6 * 7", "count()"],
        [visit, hex(address), "42", "2"],
    ]
    assert shown("@top", "-v hosts")[1:] == [["host", "max(arg0)"], ["host1", hex(address)]]
    assert shown("@total")[2] == [str(2 * address)]
    assert shown("@when")[2] == [str(address), "2"]
    assert shown("@stacks")[2:] == [
        [visit],
        [f"obey at callers.c:{line_of('outer call')}"],
        ["count() = 2"],
    ]
    assert shown("@sizes")[:2] == [["@sizes = quantize(5)"], ["probefunc = note"]]
    assert str(address) in expsh("-e", "expView probe -F csv", "p.expdb").stdout
