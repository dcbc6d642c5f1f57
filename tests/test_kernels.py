"""One short boot of a kernel with Yama. scripts/test-kernels has the rest."""

import subprocess

import pytest
from harness import ROOT


@pytest.mark.once
def test_stock_debian():
    result = subprocess.run(
        [ROOT / "scripts/test-kernels", "--short"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
