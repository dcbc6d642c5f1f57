"""One round of the soak for each kind of breakpoint, state and victim."""

import pytest
from soak import is_acceptable, soak


@pytest.mark.once
def test_soak(cluster):
    results = soak(cluster, 48, seed=1)
    assert sum(results.values()) == 48
    assert [case for case in results if not is_acceptable(*case)] == []
