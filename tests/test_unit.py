"""The C unit tests, so that they are counted with the rest."""

import subprocess
from pathlib import Path

from harness import EXPSH


def test_unit_tests():
    result = subprocess.run([Path(EXPSH).with_name("unit-tests")], capture_output=True, text=True)
    assert result.returncode == 0 and "PASSED" in result.stderr, result.stdout + result.stderr
