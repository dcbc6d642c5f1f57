"""playBack, record and log."""

import subprocess
from pathlib import Path

import pytest

from harness import EXPSH, ROOT, Program


def test_play_back_nests_with_arguments(expsh):
    Path("outer").write_text("echo outer $1\nplayBack inner $2 -x\necho back $1\n")
    Path("inner").write_text("echo inner $1 $2\n")
    assert expsh("-e", "playBack -f outer a 'b c'").stdout == "outer a\ninner b c -x\nback a\n"
    assert expsh("-e", "playBack outer 1 2 > out", "-e", "echo after").stdout == "after\n"
    assert Path("out").read_text() == "outer 1\ninner 2 -x\nback 1\n"


def test_an_error_names_each_script_on_the_way(expsh):
    Path("outer").write_text("\nplayBack inner\necho after\n")
    Path("inner").write_text("echo one\necho two\nexpVeiw\necho three\n")
    result = expsh("outer", status=1)
    assert result.stderr.startswith("outer:2: inner:3: unknown command 'expVeiw'")
    assert result.stdout == "one\ntwo\n"
    result = expsh("--keep-going", "outer", status=1)
    assert result.stdout == "one\ntwo\nthree\nafter\n" and "1 command failed" in result.stderr


def test_the_depth_is_limited(expsh):
    Path("self").write_text("echo again\nplayBack self\n")
    result = expsh("self", status=1)
    assert "limit of 16" in result.stderr and result.stdout == "again\n" * 17


def test_it_has_one_reply_in_json(sh, host):
    host.run("printf 'echo $1\\nhistory\\n' >'/tmp/a&b $(c)'")
    assert sh("playBack -h host1 -f '/tmp/a&b $(c)' word") == []
    first, second = sh.seen("reply")
    assert (first["rows"], first["line"], second["command"]) == ([{"text": "word"}], 1, "history")
    assert sh.fails("playBack -f /absent -h host1").startswith("host1: cannot open /absent")


@pytest.mark.parametrize(
    "text",
    [
        b"echo a\r\necho \\\r\n b\r\n",
        b"\xef\xbb\xbfecho a\necho b",
        b"\techo\ta \t\n\n \nECHO \\ \n\tb  \n",
    ],
)
def test_scripts_as_people_save_them(expsh, text):
    Path("script").write_bytes(text)
    assert expsh("script").stdout == expsh("-e", "playBack script").stdout == "a\nb\n"


def test_a_record_replays(expsh, monkeypatch):
    monkeypatch.setenv("WORD", "it's $HOME, > x")
    Path("inner").write_text("echo inner\n")
    script = "record -f r\necho $WORD '' # why\nnonsense\nplayBack inner\n!echo hi\nrecord\necho no"
    first = expsh("--keep-going", input=script, status=1).stdout.splitlines()
    monkeypatch.delenv("WORD")
    assert expsh("r").stdout.splitlines() == first[1:4] == ["it's $HOME, > x ", "inner", "hi"]
    assert "-v force" in expsh("-e", "record -f r", status=1).stderr
    expsh("-e", "record -v force -f r", "-e", "echo new")
    assert Path("r").read_text() == "echo new\n"


def test_a_log_has_commands_output_and_errors(expsh):
    expsh("--keep-going", input="log -f l\necho one\nnonsense\nlog\necho two\n", status=1)
    text = Path("l").read_text()
    assert "expsh> echo one\none\nexpsh> nonsense\n" in text and "unknown command" in text
    assert "two" not in text


def test_the_python_example(started, cluster):
    started.append(Program([cluster.shared / "bin/split"]))
    command = ["/usr/bin/python3", ROOT / "examples/drive.py", EXPSH, str(started[0].pid)]
    assert subprocess.check_output(command, text=True).split()[1] == "heavy"
