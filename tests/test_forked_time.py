"""The CPU time of a launched program includes all of its children's, from birth to death."""

import json

import pytest
from harness import until


@pytest.mark.parametrize("way, count", [("fork", 400), ("spawn", 400), ("vfork", 2000)])
@pytest.mark.matrix
def test_the_total_is_the_programs_own_count(expsh, user_host, way, count):
    result = expsh(
        "--json",
        "-e",
        f"expCreate -h {user_host.login} -f '/srv/bin/brood {way} {count}' pcsamp",
        "-e",
        "expGo",
        "-e",
        "expView",
    )
    own_count = float(result.stderr)
    rows = json.loads(result.stdout.splitlines()[-1])["rows"]
    assert sum(row["seconds"] for row in rows) == pytest.approx(own_count, rel=0.01)


def test_pauses_and_a_detach_among_dying_children(sh, host):
    """Children stay traced until they are dead, which must hold up neither them nor a pause."""
    sh("""expCreate -h host1 -f "sh -c '/srv/bin/brood fork 1500; echo $? >/tmp/brood'" pcsamp""")
    for _ in range(30):
        sh("expGo &")
        sh("wait 5ms")
        sh("expPause")
        assert not sh.warnings
    sh("expGo &")
    sh("expDetach")
    assert until(lambda: host.run("cat /tmp/brood 2>/dev/null", check=False)) == "0\n"
    host.run("rm -f /tmp/brood /tmp/.expsh-*/std*")
