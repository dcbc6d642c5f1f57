"""expsh at a real terminal."""

import shlex
import subprocess

import pytest
from harness import EXPSH, until


class Terminal:
    def __init__(self, *arguments):
        command = shlex.join([EXPSH, *map(str, arguments)])
        self.tmux(
            "new-session",
            "-d",
            "-x",
            100,
            "-y",
            50,
            f"trap : INT; {command}; echo status $?; sleep 600",
        )
        self.sees("expsh>")

    def tmux(self, *words):
        return subprocess.check_output(
            ["tmux", "-u", "-S", "tmux", "-f", "/dev/null", *map(str, words)], text=True
        )

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options).rstrip()

    def type(self, text, *keys):
        self.tmux("send-keys", "-l", "--", text)
        if keys:
            self.tmux("send-keys", *keys)

    def sees(self, ending):
        """Waits until the screen ends with this."""
        try:
            until(lambda: self.screen().endswith(ending), patience=20)
        except AssertionError:
            pytest.fail(f"no {ending!r} at the end of:\n{self.screen()}")

    def run(self, command, ending):
        self.type("", "C-l")
        until(lambda: "\n" not in self.screen())
        self.type(command, "Enter")
        until(lambda: "\n" in self.screen())
        self.sees(ending)
