"""Launched programs: their start, output, children and end."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import until


def test_held_until_go_with_output_and_status(expsh, any_host):
    result = expsh(
        "-e",
        f"""expCreate -h {any_host.login} -f "sh -c 'echo out; echo err >&2; exit 3'" pcsamp""",
        "-e",
        "echo held",
        "-e",
        "expGo",
    )
    assert (
        result.stdout.index("held")
        < result.stdout.index("out\n")
        < result.stdout.index("exited with status 3")
    )
    assert "err\n" in result.stderr
    assert not any_host.run("find /tmp/.expsh-* -name 'std*'")


def test_json_keeps_output_aside_and_gives_the_signal(expsh):
    result = expsh(
        "--json", "-e", """expCreate -f 'sh -c "echo out; kill -SEGV $$"'""", "-e", "expGo"
    )
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert lines[-2].items() >= {"event": "exited", "signal": signal.SIGSEGV}.items()
    assert lines[-1]["rows"][0].items() >= {"reason": "exited", "signal": signal.SIGSEGV}.items()
    assert result.stderr == "out\n"


def test_break_at_main_and_in_libc_from_the_start(sh, any_host):
    sh(f"expCreate -h {any_host.login} -f '/srv/bin/counted 1 1'")
    sh("setBreak main")
    sh("setBreak libc:fgets")
    assert sh("expGo")[0]["function"] == "main"
    assert sh("expGo")[0]["id"] == 2
    assert sh("expGo")[0].items() >= {"reason": "exited", "status": 0}.items()


@pytest.mark.matrix
def test_children_join(sh, any_host):
    sh(
        f"""expCreate -h {any_host.login} -f "sh -c 'sleep 600 | /srv/bin/split & /srv/bin/counted; wait'" """
        "pcsamp sampling_rate=500"
    )
    sh("setBreak light if hits == 3000")
    stop = sh("expGo")[0]
    processes = {row["name"]: row for row in sh("list -v pids")}
    assert stop["pid"] == processes["split"]["pid"]
    assert processes["sleep"]["state"] == "paused" and "counted" in processes
    assert next(row for row in sh("expView") if row["samples"])["function"] == "heavy"
    assert sh.end() == 0
    until(lambda: not any_host.pids("split", "counted"), "the launched programs to be ended")


def test_many_short_children(sh, host):
    sh("""expCreate -h host1 -f 'sh -c "for i in $(seq 100); do /bin/true; done; exit 7"' pcsamp""")
    assert sh("expGo")[0]["status"] == 7
    assert len(sh.seen("forked")) == 101 == len(sh.seen("exited")) - 1


def test_set_args_and_clone(sh):
    sh("""expCreate -f "sh -c 'exit 1'" pcsamp""")
    sh("""expSetArgs -a "-c 'exit 2'" """)
    assert len(sh("list -v pids")) == 1
    assert sh("expGo")[0]["status"] == 2
    sh("expClone")
    assert sh("expGo")[0]["status"] == 2
    sh("""expSetArgs -a "-c 'sleep 600'" """)
    sh("expGo &")
    assert "has begun to run" in sh.fails("expSetArgs -a x")


def test_launch_failures(sh):
    assert "cannot run nonesuch: No such file" in sh.fails("expCreate -h host1 -f nonesuch")
    assert "Permission denied" in sh.fails("expCreate -h host1 -f /etc/passwd")
    assert sh("expCreate")[0]["id"] == 1


@pytest.mark.parametrize("how", ["expDetach", "error", "killed"])
def test_a_program_that_is_let_go_runs_on_and_can_print(open_shell, expsh, host, how):
    launch = (
        """expCreate -h host1 -f 'sh -c "until [ -e /tmp/go ]; do echo x; sleep 0.02; done; """
        """echo x; mv /tmp/go /tmp/done"'"""
    )
    if how == "killed":
        sh = open_shell()
        sh(launch)
        sh.process.kill()
    else:
        expsh("-e", launch, "-e", how, status=int(how == "error"))
    until(lambda: not host.ours())
    (host.root / "tmp/go").touch()
    os.chown(host.root / "tmp/go", 4242, 4242)
    until((host.root / "tmp/done").exists)
    host.run("rm /tmp/done /tmp/.expsh-*/std*")


def test_one_shot_launch(expsh):
    result = expsh(
        "pcsamp",
        "-o",
        "a.expdb",
        "--",
        "sh",
        "-c",
        'read x; echo "got $x $0"; exit 5',
        "it's",
        input="input\n",
        status=5,
    )
    assert result.stdout.startswith("got input it's\n") and "pcsamp:" in result.stdout
    expsh("a.expdb", input="expView\n")
    expsh("pcsamp", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)
    assert len(list(Path().glob("expsh-*.expdb"))) == 1
    assert "exists" in expsh("pcsamp", "-o", "a.expdb", "--", "touch", "ran", status=1).stderr
    assert not Path("ran").exists()


def test_one_shot_attach(expsh, start, host):
    program = start(host, "split")
    reply = json.loads(
        expsh(
            "--json",
            *program.target.split(),
            "--for",
            "500ms",
            "-o",
            "a.expdb",
            "pcsamp",
            "sampling_rate=1000",
        ).stdout
    )
    assert reply["rows"][0]["function"] == "heavy"
    assert json.loads(expsh("--json", "-e", "expView", "a.expdb").stdout)["rows"] == reply["rows"]
    assert "pause" not in expsh("-e", "list -v events", "a.expdb").stdout
    program.finish()


def test_a_launched_programs_surroundings_are_its_own(expsh):
    probe = (
        "ls /proc/self/fd | wc -l; grep -E 'Sig(Blk|Ign)' /proc/self/status; pwd; umask; ulimit -n"
    )
    assert expsh("pcsamp", "--", "bash", "-c", probe).stdout.startswith(
        os.popen(f'env --default-signal bash -c "{probe}"').read()
    )
