"""The linter of the project's structure finds each kind of fault that it is there for."""

import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.once
CLEAN = {
    "collectors/log.c": 'EXPSH_COLLECTOR(.name = "log");\nint a = strcmp(type->name, "log");\n',
    "cli/commands/a.c": '#include "cli/views/a.h"\n#include "collectors/builtin.h"\n',
    "cli/views/a.c": '#include "cli/views/shapes/a.h"\nint a = strcmp(modifier, "log");\n',
    "base/a.c": "\t" + "x" * 102 + "\n",
}


def check(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    return subprocess.run([ROOT / "scripts/structure.py", tree], capture_output=True, text=True)


def test_a_clean_tree_passes(tmp_path):
    assert check(tmp_path, CLEAN).returncode == 0


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("cli/fleet/b.c", '#include "cli/experiment/a.h"', "against the layers"),
        ("cli/export/b.c", '#include "cli/import/a.h"', "against the layers"),
        ("cli/views/b.c", '#include "hostd/arch/a.h"', "against the layers"),
        ("hostd/sources/cpu/b.c", '#include "hostd/collect/a.h"', "against the layers"),
        ("collectors/b.c", '#include "protocol/a.h"', "against the layers"),
        ("db/b.c", '#include "collectors/builtin.h"', "against the layers"),
        ("cli/views/shapes/b.c", '#include "cli/views/a.h"', "include each other"),
        ("db/b.c", 'int b = !strcmp(collector->type,\n"log");', "the name log"),
        ("cli/b.c", 'int b = types_find(fleet, "log", &found);', "the name log"),
        ("cli/gui/page/b.ts", 'const b = each.type === "log";', "the name log"),
        ("base/b.h", "\t" + "x" * 103, "111 columns"),
    ],
)
def test_a_fault_is_found(tmp_path, name, text, message):
    result = check(tmp_path, CLEAN | {name: text})
    assert result.returncode == 1 and message in result.stderr
