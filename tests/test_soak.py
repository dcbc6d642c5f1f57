"""One round of the soak for each kind of breakpoint, state and victim."""

import pytest
from soak import COLLECTORS, all_cases, is_acceptable, soak


@pytest.mark.once
def test_soak(cluster):
    cases = all_cases()
    results = soak(cluster, cases, len(cases), seed=1)
    assert sum(results.values()) == len(cases) == 84
    assert [case for case in results if not is_acceptable(*case)] == []


@pytest.mark.once
def test_soak_of_collectors(cluster):
    cases = [(kind, "patching", victim) for kind in COLLECTORS for victim in ("agent", "tracer")]
    assert soak(cluster, cases, len(cases), seed=1) == {(*case, "ok"): 1 for case in cases}
