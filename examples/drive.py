#!/usr/bin/env python3
"""Drives expsh through --json: samples a process until 200 samples are in, and prints the top.

    drive.py EXPSH PID
"""

import json
import subprocess
import sys
from typing import Any


class Expsh:
    def __init__(self, program: str) -> None:
        # With --keep-going, an error is a reply like any other, and the shell stays.
        self.process = subprocess.Popen(
            [program, "--json", "--keep-going"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, command: str) -> list[dict[str, Any]]:
        """Each command has one reply. Events may come before it."""
        assert self.process.stdin and self.process.stdout
        print(command, file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            message = json.loads(line)
            for remark in [message] if "event" in message else message["warnings"]:
                print(remark, file=sys.stderr)
            if "event" in message:
                continue
            if not message["ok"]:
                raise RuntimeError(message["error"])
            return message["rows"]
        raise RuntimeError("expsh has ended")


def main(program: str, pid: str) -> None:
    expsh = Expsh(program)
    with expsh.process:  # the end of its input lets the application go
        expsh(f"expCreate -v running -p {int(pid)} pcsamp")
        while sum(row["samples"] for row in expsh("expView pcsamp")) < 200:
            if expsh("wait 500ms")[0]["reason"] != "timeout":
                break
        for row in expsh("expView pcsamp5"):
            print(f"{row['percent']:5.1f}% {row['function']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
