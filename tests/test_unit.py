"""The C unit tests, so that they are counted with the rest."""

import subprocess
from pathlib import Path

from harness import EXPSH, ROOT


def test_unit_tests():
    result = subprocess.run(
        [Path(EXPSH).with_name("unit-tests")], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 0 and "PASSED" in result.stderr, result.stdout + result.stderr
