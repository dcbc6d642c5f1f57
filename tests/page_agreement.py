"""Holds what the page shows against what the commands at its foot print at a terminal."""

import fcntl
import itertools
import os
import pty
import re
import struct
import subprocess
import termios

from harness import EXPSH, PATIENCE

FIGURE = r"-?\d[\d.]*(?: (?:[nµm]?s|[KMGT]?i?B)\b|%)?"


def printed(command, *files, status=0):
    """Gives the lines that expsh prints on a terminal that is too large to shorten any."""
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 30000, 3000, 0, 0))
    expsh = subprocess.Popen(
        [EXPSH, "-e", command, *files],
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
        env={**os.environ, "NO_COLOR": "1"},
    )
    os.close(terminal)
    output = b""
    with open(reader, "rb", buffering=0) as screen:
        try:
            while more := screen.read(1 << 16):
                output += more
        except OSError:  # as a terminal reads once its last user has gone
            pass
    text = output.decode(errors="replace")
    assert expsh.wait(PATIENCE) == status, f"{command}: {text}"
    return [" ".join(line.split()) for line in text.splitlines()]


def pattern_of(text, is_rounded):
    """An ellipsis in a text stands for anything, as in a name that the page has shortened."""
    figure = re.fullmatch(r"(\d+(?:\.(\d+))?)( m?s|%)", text)
    if not (is_rounded and figure):
        return ".*".join(map(re.escape, " ".join(text.split()).split("…")))
    decimals = len(figure[2] or "")
    near = [f"{float(figure[1]) + step / 10**decimals:.{decimals}f}" for step in (-1, 0, 1)]
    return f"(?:{'|'.join(map(re.escape, near))}){figure[3]}"


def has_in_order(line, texts, is_rounded):
    patterns = [rf"(?<![\w.-]){pattern_of(text, is_rounded)}(?![\w.])" for text in texts]
    return re.search(".*?".join(patterns), line)


def cells_of(row):
    """The prompt joins a stack by >, and draws a tree's branches in its own way."""
    return [cell.replace(" › ", " > ") for cell in row if cell.strip()]


def check_table(page, lines, is_rounded):
    """The same rows in the same order, apart from ties. The prompt leaves out a tail of rows that
    have 0.0% each, and gives their sum."""
    rows = [cells_of(row) for row in page.rows("main table.data:not(.tree,.annotated,.stacks)")]
    tail = re.search(r"(\d+) more rows? with [\d.]+%", "\n".join(lines))
    start, missing = 0, []
    for _, tied in itertools.groupby(rows, lambda row: row[0]):
        end = start
        for row in tied:
            numbers = range(start, len(lines))
            found = next((n for n in numbers if has_in_order(lines[n], row, is_rounded)), None)
            if found is None:
                missing.append(row)
            else:
                end = max(end, found + 1)
        start = end
    last_rows = rows[-int(tail[1]) :] if tail else []
    may_be_missing = [row for row in last_rows if row[0] == "0.0%" or "%" not in row[0]]
    assert all(row in may_be_missing for row in missing), (missing, lines)
    return len(rows)


def list_facts(page):
    """Gives each group of texts that belong together, apart from the rows of plain tables."""
    figures = "[...element.cells].filter((cell) => !cell.matches('.text,.source'))"
    texts = f"{figures}.map((cell) => cell.textContent)"
    facts = page.each(".tree tbody tr", f"[...{texts}, element.lastChild.title]")
    facts += [line for line in page.each(".annotated tbody tr:not(.note)", texts) if line[0]]
    facts += page.each(".stacks tbody tr", f"[...{texts}, element.cells[1].title]")
    listed = page.each(".list > div", "[element.firstChild.textContent, element.title]")
    facts += [item for item in listed if item[0] != "0.0%"]
    bars = page.each(".histogram > div", "element.lastChild.textContent")
    facts += [[figure] for figure in bars if not re.fullmatch(r"0( [sB])?", figure)]
    for name, extent in page.each(".named", "[element.title, element.lastChild.textContent]"):
        facts.append([name.split(" (")[0], extent.split("up to ")[1]])
    for text in page.each("main .tools .dim, main .tools b, main .tools.dim, .card h2"):
        if re.match(r"[\w@]+: .* s to [\d.]+ s", text):
            facts.append([re.split(r"(?<= s)\. ", text)[0]])
        elif text.startswith("Snapshot "):
            facts.append([text])
        elif text.startswith("min "):
            facts.append(re.findall(rf"(?:min|mean|max) ({FIGURE})", text))
    return [cells_of(fact) for fact in facts]


def walk_flame(page):
    """Gives the figures of the widest boxes, as the arrow keys show them."""
    page.key("Tab")
    page.evaluate("() => document.querySelector('.flame').focus({focusVisible: true})")
    facts = []
    for _ in range(3):
        page.key("ArrowDown")
        found = re.match(rf"(.*), ({FIGURE}), ({FIGURE}), (.*)", page.text("main .one-line"))
        if found and found[1] != found[4]:  # an object's box has no row of its own
            facts.append([found[2], found[1]])
    page.evaluate("() => document.activeElement.blur()")
    return facts


def check_agreement(page, *files, is_rounded=False):
    """Takes the files of the page's experiments, in order. Gives how much it has compared.
    With is_rounded, a time or a percentage may be off by one in its last digit."""
    assert not page.text(".banner:not([hidden])")
    if error := page.text("main .error"):
        assert error.split("\n")[0] in printed(page.command(), *files, status=1)[0]
        return 0
    commands = [page.command(), *page.each("footer samp", "element.textContent")]
    lines = [line for command in commands for line in printed(command, *files)]
    facts = list_facts(page)
    if page.each(".flame", "element.height > 0") == [True]:
        facts += walk_flame(page)
    for fact in facts:
        assert any(has_in_order(line, fact, is_rounded) for line in lines), (fact, commands, lines)
    return check_table(page, lines, is_rounded) + len(facts)


def check_every_tab(page, *files, is_rounded=False):
    """Opens each tab and each of its tables. Gives how much it has compared in each."""
    compared = {}
    for tab in page.each(".tabs button"):
        page.click(tab, ".tabs")
        compared[tab] = check_agreement(page, *files, is_rounded=is_rounded)
        for grouping in page.each("main [aria-label='A row for each'] [aria-pressed=false]"):
            page.click(grouping, "main")
            compared[tab] += check_agreement(page, *files, is_rounded=is_rounded)
    return compared
