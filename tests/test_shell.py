"""The launch line, scripts, and the words of commands."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import EXPSH, ROOT, until


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--jsno"], "did you mean '--json'"),
        (["--js"], "unknown option --js"),
        (["--json=1"], "unknown option --json=1"),
        (["-xyz"], "unknown option -xyz"),
        (["-e"], "needs a value"),
        (["--for"], "--for needs a value"),
        (["missing.script"], "cannot open"),
        (["pcsamp"], "name a process"),
        (["-p", "1"], "name a collector"),
        (["-p", "x", "pcsamp"], "not a number"),
        (["-p", "1", "pcsmap"], "did you mean 'pcsamp'"),
        (["--for", "soon", "pcsamp"], "not a duration"),
        (["pcsamp", "--"], "no program"),
        (["--ssh-config", "missing"], "cannot read"),
    ],
)
def test_wrong_launch_lines(expsh, arguments, message):
    assert message in expsh(*arguments, status=2).stderr


def test_help_and_version(expsh):
    assert expsh("--help").stdout == expsh("-h").stdout and "Usage" in expsh("-h").stdout
    assert expsh("--version").stdout.startswith("expsh 0.")
    assert expsh("-cli", "-batch", input="echo hi").stdout == "hi\n"


def test_every_command_has_an_example(sh):
    commands = sh("help")
    assert len(commands) > 20
    for command in commands:
        assert sh(f"help {command['command'].upper()}")[0]["example"].startswith(command["command"])


def test_the_reference_is_up_to_date():
    subprocess.run(
        [ROOT / "scripts/reference", "."],
        env={**os.environ, "EXPSH_BUILD": str(Path(EXPSH).parent)},
        check=True,
    )
    for name in ("commands.md", "man/expsh-commands.7"):
        assert Path(name).read_text() == (ROOT / "docs" / name).read_text(), "run scripts/reference"


def test_words(expsh, monkeypatch):
    monkeypatch.setenv("PLACE", "a > b # c")
    Path("script").write_bytes(
        b"\xef\xbb\xbf# comment\r\n\r\n\tECHO one \\  \r\n two # three\r\n"
        b"echo '$1 #' \"$1 $PLACE\" ${2}x a#b \\' $PLACE\r\n"
        b"echo first > 'out file'\r\necho second>>'out file'\r\n!cat 'out file'; echo $2\r\nquit\r\necho never"
    )
    assert (
        expsh("script", "it's", "2").stdout
        == "one two\n$1 # it's a > b # c 2x a#b ' a > b # c\nfirst\nsecond\n2\n"
    )


def test_shebang():
    Path("script").write_text(f"#!{EXPSH}\necho $1\n")
    os.chmod("script", 0o755)
    assert subprocess.check_output(["./script", "--json"]) == b"--json\n"


def test_a_script_stops_at_its_first_error(expsh, start):
    program = start(None, "split")
    Path("script").write_text(f"expCreate {program.target}\n\n  expVeiw pcsamp\necho after\n")
    result = expsh("script", status=1)
    assert result.stderr.splitlines()[:3] == [
        "script:3: unknown command 'expVeiw' (did you mean 'expView'?)",
        "      expVeiw pcsamp",
        "      ^ column 3",
    ]
    assert "after" not in result.stdout and program.is_free()
    assert "after" in expsh("--keep-going", "script", status=1).stdout


@pytest.mark.parametrize(
    "line, message, column",
    [
        ("expCreate pcsmap", "did you mean 'pcsamp'", 11),
        ("expCreate -v runing", "did you mean 'running'", 14),
        ("expCreate pcsamp sampling_rat=1", "did you mean 'sampling_rate'", 18),
        ("list -v thread", "'threads'", 9),
        ("expCreate -t 1, 5:2", "backwards", 17),
        ("expCreate -t 1-5", "colon", 14),
        ("expCreate -p", "needs a value", 11),
        ("expCreate -p ''", "needs a value", 11),
        ("expCreate -q", "no option -q", 11),
        ("echo 'open", "never closed", 6),
        ("echo $NOT_SET", "not set", 6),
        ("echo $3", "no argument $3", 6),
        ("wait soon", "not a duration", 6),
        ("expCreate -h n[1-", "lacks a ']'", 14),
        ("expCreate -h n[0-999999]", "limit", 14),
        ("exit now", "unexpected", 6),
        ("echo >", "needs one file", 6),
        ("expStatus; exit", "one command a line", 10),
    ],
)
def test_mistakes_get_a_position(sh, line, message, column):
    sh.send(line)
    reply = sh.reply()
    assert message in reply["error"] and reply["column"] == column
    assert sh("list -v exp") == []


def test_limits(expsh):
    assert "longer than the limit" in expsh(input="echo " + "x" * (1 << 21), status=1).stderr
    assert "NUL" in expsh(input="e\0c\0h\0o\0", status=1).stderr


def test_targets(cluster, sh, start):
    one, two, other = (
        start(cluster.host(1), "crowd", 5),
        start(cluster.host(2), "crowd", 3),
        start(cluster.host(2), "split"),
    )
    assert [(row["host"], row["pid"]) for row in sh("list -v pids -h host1, host2 -f 'cro*'")] == [
        ("host1", one.pid),
        ("host2", two.pid),
    ]
    assert sh("listPids -hhost2 -n split")[0]["command"] == "/srv/bin/split"
    for wrong in [
        "-h host1,host2 -n split",
        f"-h host1 -p {one.pid},99999",
        "-h host1 -n crowd,nonesuch",
        "-h host1 pcsamp",
    ]:
        assert "no process" in sh.fails(f"expCreate {wrong}")
    assert one.is_free()
    for separator in (",", " ;", ";", ""):
        sh(
            f"expCreate -v running -h host1 -p {one.pid}{separator} -h host2 -p{two.pid} -t 1 ,2 pcsamp"
        )
        assert [row["thread"] for row in sh("listThreads") if row["collectors"]] == [
            0,
            1,
            2,
            3,
            4,
            1,
            2,
        ]
    for wrong in [
        "expView -h host3",
        "expDetach -p 99999",
        "expDetach -h host3 pcsamp",
        "setBreak -n split main",
        "expAttach -h host1 -p 99999 pcsamp",
        "expView -r 3",
    ]:
        assert "no process" in sh.fails(wrong)

    sh("expAttach pcsamp")
    sh("expPause")
    sh(f"expAttach {other.target}")
    assert other.states() == {"t"} and sh("list -v threads -n split")[0]["collectors"] == ["pcsamp"]
    sh("expDetach -v release -n split")
    assert other.is_free() and one.states() == {"t"}
    sh("expDetach -h host1")
    assert one.states() == {"t"} and not any(
        row["collectors"] for row in sh("list -v threads -h host1")
    )


def test_several_experiments_and_instances(sh, start):
    program = start(None, "split")
    assert [sh(f"expCreate -v running {program.target} pcsamp")[0]["id"] for _ in range(2)] == [
        1,
        2,
    ]
    sh("expAttach pcsamp@fine sampling_rate=1000")
    sh.collect(300, "pcsamp@fine")
    assert sh.total("pcsamp") < 200 and len(sh("expView stats1")) == len(sh("expView VTOPN1")) == 1
    assert sh("expFocus -x 1")[0]["id"] == 1 == sh("expStatus")[0]["id"]
    assert len(sh("expStatus all")) == 2
    assert "did you mean 'pcsamp'" in sh.fails("expView pcsmap5")
    assert "no experiment 7" in sh.fails("expView -x 7")
    assert {row["name"] for row in sh("expGetMetrics")} == {"samples", "seconds"}
    assert "pcsamp" in {row["name"] for row in sh("listTypes")}
    assert [row["function"] for row in sh("list -v functions 'heav*'")] == ["heavy"]
    assert sh("list -v src split.c") and any(
        row["object"].startswith("libc") for row in sh("list -v obj")
    )


def test_json_is_all_that_is_printed(expsh):
    result = expsh(
        "--json",
        "--keep-going",
        input="!echo noise\n# nothing\n\nbad\necho x > out\nwait 1ms\n",
        status=1,
    )
    assert [json.loads(line)["ok"] for line in result.stdout.splitlines()] == [
        True,
        False,
        True,
        True,
    ]
    assert Path("out").read_text() == "x\n"


def test_signals(sh, start):
    program = start(None, "split")
    sh(f"expCreate -v running {program.target} pcsamp")
    sh.send("wait")
    until(lambda: sh.process.send_signal(signal.SIGINT) or sh.has_spoken())
    assert sh.reply()["rows"] == [{"reason": "interrupted"}]
    sh("expPause")
    sh.process.terminate()
    assert sh.process.wait() == 128 + signal.SIGTERM
    assert program.is_free() and os.listdir("unsaved")
