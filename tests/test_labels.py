"""The limits on the texts of one field: how many there are, and how long each is."""

import pytest
from harness import by

LIMIT = 200_000


@pytest.mark.once
@pytest.mark.release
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


@pytest.mark.once
def test_a_text_that_is_cut_is_reported(sh, plugin, start, host):
    program = start(host, "keys")
    sh(f"loadCollector {plugin('verbose')}")
    sh(f"expCreate -v running {program.target} verbose")
    program.order("4094 1")
    assert by(sh("expView verbose -v text"), "text", "calls") == {"x" * 4094 + "é": 1}
    assert not sh.warnings

    program.order("4095 3")
    calls = by(sh("expView verbose -v text"), "text", "calls")
    assert calls == {"x" * 4094 + "é": 1, "x" * 4095: 1, "x" * 4096: 2}
    assert "verbose has values of 'text' over the limit of 4,096 bytes; they are cut" in sh.warnings


@pytest.mark.once
def test_a_text_that_is_cut_in_a_probes_key_is_reported(sh, start, host):
    program = start(host, "keys")
    sh(f"expCreate -v running {program.target}")
    for length in (255, 256):
        sh(f"""setProbe 'target:entry {{ @["{"x" * length}"] = count() }}'""")
    program.order("0 3")
    assert sh("expView probe@1")[0]["key"] == ["x" * 255] and not sh.warnings
    assert sh("expView probe@2")[0]["key"] == ["x" * 255]
    assert "3 texts in keys were cut at 255 bytes" in sh.warnings
