"""The limit on the different texts of one field, and that it is that field's alone."""

import pytest
from harness import by

LIMIT = 200_000


@pytest.mark.once
def test_a_flood_of_keys_is_reported_and_leaves_other_labels_alone(cluster, sh, start):
    program = start(cluster.host(1, "root"), "keys")
    sh(f"expCreate -v running {program.target}")
    # Each call makes ten keys, so that all calls fit in the kernel's buffer.
    actions = "; ".join(f"@flood[arg0 * 10 + {i}] = count()" for i in range(10))
    sh(f"setProbe max_cost=100 'target:entry {{ {actions} }}'")
    program.order(f"0 {LIMIT // 10}")
    sh("expView probe@1 --rows 1")
    assert not sh.warnings

    program.order(f"{LIMIT} 7")
    (row,) = sh("expView probe@1 --rows 1")
    assert (row["aggregation"], row["key"], row["value"]) == ("@flood", ["[others]"], 70)
    assert "probe@1 has reached the limit of 200,000 different values of 'key'" in sh.warnings

    sh("setProbe 'awkward:entry { @later[arg0, probefunc] = sum(arg0) }'")
    sh("expAttach io")
    program.order("-5 1")
    (row,) = sh("expView probe@2")
    assert (row["aggregation"], row["key"], row["value"]) == ("@later", [-5, "awkward"], -5)
    assert "limit" not in sh.warnings
    assert by(sh("expView io -v calls"), "call", "calls")["write"] == 1
    assert all(row["file"].startswith("pipe:") for row in sh("expView io -v files"))
    program.finish()
