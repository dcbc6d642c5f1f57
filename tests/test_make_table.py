"""The tables of descriptors that the build generates."""

import re
import subprocess

from harness import ROOT


def test_descriptors_are_ordered_by_position_and_then_by_name(tmp_path):
    sources = {
        "a.c": "const struct thing unplaced = { .name = 1 };\nstruct other x = { .position = 1 };\n",
        "b.c": "const struct thing late = {\n\t.position = 100,\n};\nconst struct other y = {\n};\n",
        "c.c": "const struct thing early = { .position = 20 };\nconst struct thing also = {\n};\n",
    }
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    command = [ROOT / "scripts/make-table", "things.h", "thing", "all_things", *sources]
    table = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.findall(r"&(\w+),", table) == ["early", "late", "also", "unplaced"]


def test_collectors_keep_the_order_of_their_files(tmp_path):
    (tmp_path / "b.c").write_text("#define EXPSH_COLLECTOR_SYMBOL second\n" + "\n" * 9)
    (tmp_path / "a.c").write_text("#define EXPSH_COLLECTOR_SYMBOL last\n")
    (tmp_path / "c.c").write_text("\n#define EXPSH_COLLECTOR_SYMBOL top\n")
    command = [ROOT / "scripts/make-table", "all.h", "expsh_collector", "all", "c.c", "b.c", "a.c"]
    table = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert re.findall(r"&(\w+),", table) == ["top", "second", "last"]


def test_every_file_of_commands_is_a_command(sh):
    files = [path.stem.replace("_", "") for path in (ROOT / "cli/commands").glob("*.c")]
    assert sorted(row["command"].lower() for row in sh("help")) == sorted(files)
