"""What the one-shot form does with a launched program that outlasts --for."""

import os
import subprocess
from pathlib import Path

from harness import EXPSH, PATIENCE, until


def test_ending_the_program_is_said(expsh):
    result = expsh("--for", "200ms", "pcsamp", "--", "sleep", "600")
    assert "expsh has ended it" in result.stderr and "--leave-running" in result.stderr
    assert "ended it" in expsh("--json", "--for", "200ms", "pcsamp", "--", "sleep", "600").stderr
    assert "running" not in expsh("--for", "600s", "pcsamp", "--", "true").stderr


def test_the_program_can_be_left_running():
    reading, writing = os.pipe()
    script = 'read word; echo "$word" $(grep TracerPid /proc/$$/status) > new; mv new heard'
    with open("errors", "w") as errors, open(reading) as input_, open(writing, "w") as words:
        subprocess.run(
            [EXPSH, "--leave-running", "--for", "200ms", "pcsamp", "--", "sh", "-c", script],
            stdin=input_,
            stderr=errors,
            timeout=PATIENCE,
            check=True,
        )
        words.write("afterwards\n")
    until(Path("heard").exists)
    assert Path("heard").read_text() == "afterwards TracerPid: 0\n"
    assert "runs on by itself" in Path("errors").read_text()


def test_it_belongs_to_the_one_shot_form(expsh):
    assert "one-shot" in expsh("--leave-running", "-e", "help", status=2).stderr
    assert "'--leave-running'" in expsh("--leave-runing", "pcsamp", status=2).stderr
