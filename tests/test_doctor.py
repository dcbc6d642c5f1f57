"""What the doctor says is what the collectors then do."""

import json

from harness import by


def test_the_doctor_foretells_the_mechanisms(sh, start, any_host):
    rows = sh(f"doctor -h {any_host.login}")
    said = by(rows, "check", "mechanism")
    assert all(bool(row["remedy"]) == (row["state"] != "ok") for row in rows)
    program = start(any_host, "hammer", 1, 1000)
    sh(f"expCreate -v running {program.target} pcsamp io")
    sh("setProbe 'target:entry { @ = count() }'")
    sh("wait 300ms")
    used = by(sh("sql 'SELECT * FROM all_coverage'"), "collector", "mechanism")
    assert used.pop("pcsamp").startswith(said["sampling"]) and used.pop("io") == said["io"]
    assert list(used.values()) == [said["probes"]]
    sh("setBreak main")
    assert sh("list -v breaks")[0]["kind"] == said["breakpoints"]
    program.finish()


def test_equal_hosts_fold_and_a_dead_one_fails(expsh):
    text = expsh("doctor", "-h", "host[1-3],root@host1").stdout
    assert text.count("sampling") == 2 and "host[1-3]: reached by libssh2 as user" in text
    assert text.count("jumps in the process") == 3  # root's io has BPF
    rows = json.loads(expsh("--json", "-h", "host1,nobody@host2", "doctor", status=1).stdout)[
        "rows"
    ]
    assert (rows[-1]["check"], rows[-1]["state"]) == ("connection", "no") and rows[-1]["remedy"]
    assert "localhost: reached by local" in expsh("doctor").stdout
    assert "takes only" in expsh("doctor", "--for", "1s", status=2).stderr
