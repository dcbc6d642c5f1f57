"""Views as people read them. JSON and CSV keep their rows, numbers and names."""

import random
import re

import pytest
from made_up import MadeUp


@pytest.fixture
def made(tmp_path):
    return MadeUp(tmp_path / "made.expdb")


@pytest.fixture
def text(expsh, made):
    return lambda command: expsh("-e", command, made.path).stdout


def add_seconds(made, collector, thread, frame, seconds, **keys):
    """At 100 samples a second."""
    values = {"samples": round(seconds * 100), "seconds": round(seconds * 1e6), **keys}
    made.add(collector, 0, thread, frame, **values)


def line_with(word, output):
    (line,) = [line for line in output.splitlines() if word in line]
    return line


def test_the_top_rows_end_before_those_of_no_share(made, text, sh):
    thread, main = made.thread(), made.frame("main")
    add_seconds(made, "usertime", thread, made.frame("solve", main), 100)
    add_seconds(made, "usertime", thread, made.frame("halo", main), 0.06)
    add_seconds(made, "usertime", thread, made.frame("tiny", main), 0.01)
    for i in range(3000):
        add_seconds(made, "pcsamp", thread, made.frame(f"flat{i}"), 0.01)
    sh(f"expRestore {made.save()}")

    top = text("expView usertime20")
    assert "halo" in top and "tiny" not in top and "main" not in top
    assert "2 more rows with 0.0%; usertime0 shows all" in top
    assert "main" in text("expView usertime20 -m inclusive_time")
    for view in ("usertime0", "usertime20 -f tiny", "usertime20 -F csv"):
        assert "tiny" in text(f"expView {view}")
    assert len(sh("expView usertime20")) == 4
    assert text("expView pcsamp20").count("flat") == 20


def test_mpi_shows_its_calling_lines_and_says_that_a_caller_is_one_of_several(made, text, sh):
    thread = made.thread()
    for function, caller, line, seconds in [
        ("MPI_Allreduce", "agree", 42, 6),
        ("MPI_Allreduce", "finish", 77, 2),
        ("MPI_Barrier", "finish", 80, 1),
        ("MPI_Send", "stripped", 0, 1),
    ]:
        site = made.frame(caller, file="/src/app.c" if line else "", line=line)
        frame = made.frame(function, site, "libmpi.so")
        add_seconds(made, "mpi", thread, frame, seconds, caller=caller)
    sh(f"expRestore {made.save()}")

    lines = text("expView mpi20 -v statements")
    assert re.match(r" *60.0% .* from app.c:42 +MPI_Allreduce", line_with(":42", lines))
    assert re.match(r" *20.0% .* from app.c:77 +MPI_Allreduce", line_with(":77", lines))
    assert "[no lines]" in line_with("MPI_Send", lines) and "without -g" in lines
    assert " - " not in lines
    row = sh("expView mpi -v statements")[0]
    assert (row["function"], row["statement"], row["seconds"]) == ("MPI_Allreduce", "", 8)

    functions = text("expView mpi20")
    assert "agree (75%)" in line_with("MPI_Allreduce", functions)
    assert "(" not in line_with("MPI_Barrier", functions)
    assert "largest caller of several; -v functions,caller shows each" in functions
    assert sh("expView mpi")[0]["caller"] == "agree" and "%" not in text("expView mpi -F csv")


@pytest.mark.parametrize(
    "solve, halo, marks",
    [
        (30.2, 9.9, (True, True)),  # the same
        (60, 20, (False, True)),  # slower throughout
        (30, 40, (True, False)),  # only the other function is slower
        (60, 10, (False, False)),
    ],
)
def test_seconds_and_shares_each_have_their_mark_of_noise(made, text, sh, solve, halo, marks):
    for rank, times in enumerate([(30, 10), (solve, halo)]):
        thread = made.thread(rank=rank)
        for function, seconds in zip(("solve", "halo"), times):
            add_seconds(made, "pcsamp", thread, made.frame(function), seconds)
    sh(f"expRestore {made.save()}")
    line = line_with("solve", text("expCompare -r 0,1"))
    found = re.search(r"s( ~)? +[-+][\d.]+( ~)? +solve", line)
    assert tuple(map(bool, found.groups())) == marks
    (row,) = sh("expCompare -r 0,1 -f solve")
    assert row["noise"] == marks[1]


def shown_names(made, terminal, names):
    """The function column of a view at a terminal, in the order of the names."""
    thread = made.thread()
    for i, name in enumerate(names):
        add_seconds(made, "pcsamp", thread, made.frame(name), 100 - i)
    screen = terminal()
    screen.run(f"expRestore {made.save().name}", "restored]>")
    screen.run("expView pcsamp0", "app\nexpsh [1 restored]>")
    header, *rows = screen.screen().splitlines()[2:-1]
    assert len(rows) == len(names) and all(len(row) <= 100 for row in rows)
    return [row[header.index("function") : header.index("object")].rstrip() for row in rows]


def test_a_long_name_is_folded_and_keeps_what_tells_it_apart(made, terminal):
    long = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    plain = "a_very_long_prefix_" * 5
    shown = shown_names(
        made,
        terminal,
        [
            f"std::vector<{long}, std::allocator<{long} > >::push_back(int)",
            f"Table<{long}, {long}>::insert({long})",
            f"Table<{long}, {long}>::erase({long})",
            f"operator<< <{long}, {long}>(Stream&)",
            f"(anonymous namespace)::run({', '.join(['unsigned long'] * 9)})",
            f"Grid<{long}, float>::step()",
            f"Grid<{long}, double>::step()",
            f"{plain}alpha_{plain}",
            f"{plain}omega_{plain}",
        ],
    )
    assert shown[0] == "std::vector<…>::push_back(int)"
    assert shown[1] == "Table<…>::insert(std::basic_string<…>)"
    assert shown[2] == "Table<…>::erase(std::basic_string<…>)"
    assert shown[3] == "operator<< <…>(Stream&)"
    assert shown[4] == "(anonymous namespace)::run(…)"
    for name, word in zip(shown[5:], ("float", "double", "alpha", "omega"), strict=True):
        assert word in name


def test_names_that_differ_are_shown_to_differ(made, terminal):
    chance = random.Random(1)
    filler = "é_común::Détail<int, long>::" * 3
    names = {
        filler.join(["", *chance.choices(["x", "y", "Big<a<b>, c>", "ñ"], k=3), "()"])
        for _ in range(40)
    }
    assert len(set(shown_names(made, terminal, sorted(names)))) == len(names)


def test_characters_that_reorder_or_hide_are_escaped(made, text, sh):
    codes = [0x061C, 0x200B, 0x200E, 0x200F, 0x2028, *range(0x202A, 0x202F), 0x2066, 0x2069, 0xFEFF]
    name = "safe" + "".join(map(chr, codes)) + "\U000e0041שלום\u200d"
    add_seconds(made, "usertime", made.thread(), made.frame(name), 1)
    sh(f"expRestore {made.save()}")
    escaped = "safe" + "".join(f"\\u{code:04x}" for code in codes) + "\\U000e0041שלום\u200d"
    for view in (
        "expView usertime",
        "expView usertime -v calltrees",
        "expCompare usertime -I :1,:2",
    ):
        assert escaped in text(view)
    assert sh("expView usertime")[0]["function"] == name
    assert "\u202e" in text("expView usertime -F csv")
    sh("expExport usertime -F folded -o out.folded")
    assert "\u202e" in open("out.folded").read()


def test_csv_is_escaped_only_on_a_terminal(made, terminal, sh):
    add_seconds(made, "pcsamp", made.thread(), made.frame("a\u202eb"), 1)
    screen = terminal()
    screen.run(f"expRestore {made.save().name}", "restored]>")
    screen.run("expView -F csv", "restored]>")
    assert "a\\u202eb" in screen.screen()
    screen.run("expView -F csv > out.csv", "restored]>")
    assert "a\u202eb" in open("out.csv").read()
    sh(f"expRestore {made.path}")
    assert sh('sql "SELECT 1 AS [a\u202eb]"') == [{"a\u202eb": 1}]
