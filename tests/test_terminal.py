"""The prompt, at a real terminal."""

import subprocess
from pathlib import Path

import pytest
from harness import until


def test_a_session(terminal, start, host):
    program = start(host, "counted")
    term = terminal()
    term.type("expCr", "Tab")
    term.type("-v run", "Tab")
    term.type("-h hos", "Tab")
    term.type("1 -n counted pc", "Tab")
    term.sees("expCreate -v running -h host1 -n counted pcsamp")
    term.type("", "Enter")
    term.sees("expsh [1 running]>")
    term.type("setBreak awk", "Tab", "Enter")
    term.sees("Breakpoint #1 defined\nexpsh [1 running]>")

    term.type("expView vT")
    term.sees("vT")
    program.send("go")
    term.sees("in awkward\nexpsh [1 paused]> expView vT")
    assert term.screen().count("expView") == 1
    term.type("", "Tab")
    term.sees("expView vTopN")
    term.type("", "C-c")
    term.sees("^C\nexpsh [1 paused]>")

    term.run("expGo", "expsh [1 running]>")
    term.type("wait", "Enter")
    until(lambda: "Ctrl-C ends the wait" in term.screen())
    term.type("", "C-c")
    term.sees("interrupted.\nexpsh [1 running]>")
    term.run("exit", "[y/N]")
    term.type("n", "Enter")
    term.sees("expsh [1 running]>")
    term.type("", "C-d")
    term.sees("[y/N]")
    term.type("y", "Enter")
    term.sees("status 0")
    assert program.line() and program.verdict() == "ok"

    term = terminal()
    term.type("", "Up", "Up")
    term.sees("expsh> wait")


@pytest.mark.parametrize("plain", [False, True])
def test_tables_fit_and_colour_can_be_refused(terminal, start, monkeypatch, plain):
    if plain:
        monkeypatch.setenv("NO_COLOR", "1")
    term = terminal()
    term.run(
        f"expCreate -v running {start(None, 'split', 1, 'x' * 200).target} pcsamp", "running]>"
    )
    until(lambda: term.run("expView -v processes", "running]>") or "█" in term.screen())
    assert "…" in term.screen() and term.screen() == term.screen("-J").replace(" \n", "\n")
    assert ("\x1b[" in term.screen("-e")) != plain


def test_ssh_asks_at_a_terminal(cluster, terminal, host):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "secret", "-f", "locked"], check=True
    )
    with open(host.folder / "authorized_keys", "a") as keys:
        keys.write(Path("locked.pub").read_text())
    Path("config").write_text(
        cluster.config.read_text()
        .replace(f"{cluster.folder}/id_ed25519", f"{Path.cwd()}/locked")
        .replace(f"{cluster.folder}/known_hosts", f"{Path.cwd()}/known")
    )
    term = terminal(config="config")
    term.run("expCreate -h host1", "[fingerprint])?")
    term.type("yes", "Enter")
    until(lambda: "passphrase" in term.screen())
    term.sees(":")
    term.type("secret", "Enter")
    term.sees("expsh [1 empty]>")
    term.type("", "C-c")
    term.run("list -v hosts", "empty]>")
    assert "connected" in term.screen() and Path("known").read_text()


def test_live_and_paged_views(terminal, start, host):
    program = start(host, "deadlock")
    screen = terminal()
    screen.run(f"expCreate -v running {program.target} wallclock", "running]>")
    screen.run("expView -v live,threads", "Any key ends this.")
    first = screen.screen()
    until(lambda: (now := screen.screen()) != first and now.endswith("this."), "the next frame")
    assert screen.screen().count("wallclock:") == 1 and len(screen.screen().splitlines()) <= 50
    screen.type("q")
    screen.sees("running]>")
    screen.run("expView wallclock0 -v threads", ":")
    screen.type("G")
    screen.sees("(END)")
    screen.type("q")
    screen.sees("running]>")
