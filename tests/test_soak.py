"""One round of the soak for each kind of breakpoint, state and victim."""

import pytest
from soak import all_cases, is_acceptable, soak


@pytest.mark.once
def test_soak(cluster):
    cases = all_cases()
    results = soak(cluster, cases, len(cases), seed=1)
    assert sum(results.values()) == len(cases) == 84
    assert [case for case in results if not is_acceptable(*case)] == []
