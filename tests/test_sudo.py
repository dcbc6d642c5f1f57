"""sudo=1 runs the agents as root, through the real sudo."""

import pytest
from harness import by

RULES = "Defaults !pam_session, !pam_acct_mgmt, !pam_setcred\nuser ALL=(ALL) NOPASSWD: ALL\n"


@pytest.fixture
def sudoer(host):
    """On host1 alone, the user may use sudo."""
    (host.root / "run/sudoers").write_text(RULES)
    host.run("chmod 440 /run/sudoers; mount --bind /run/sudoers /etc/sudoers")
    yield host
    host.run("umount /etc/sudoers")


def uses_sudo(sh):
    return by(sh("list -v params"), "name", "value")["sudo"]


def agents_owner(host):
    (pid,) = host.pids("expsh-hostd")
    return (host.root / f"proc/{pid}").stat().st_uid


def test_another_users_process(cluster, sh, start, sudoer):
    theirs = start(cluster.host(1, "root"), "split")
    create = f"expCreate -v running -h host1 -p {theirs.pid} pcsamp"
    assert "sudo=1" in sh.fails(create)
    sh("expSetParam sudo=1")
    sh(f"{create} sockets")
    assert sh.collect(30)[0]["function"] == "heavy"
    sh.end()
    assert theirs.is_free()
    theirs.finish()


def test_the_one_shot_form_and_doctor(cluster, expsh, start, sudoer):
    theirs = start(cluster.host(1, "root"), "split")
    assert (
        "heavy" in expsh("-h", "host1", "-p", theirs.pid, "--for", "1s", "pcsamp", "sudo=1").stdout
    )
    assert "reached by libssh2 as root" in expsh("doctor", "-h", "host1", "sudo=1").stdout
    assert "password" in expsh("doctor", "-h", "host2", "sudo=1", status=1).stdout


def test_a_running_experiment_changes_its_agents(sh, start, sudoer):
    program = start(sudoer, "split")
    sh(f"expCreate -v running {program.target} pcsamp metrics")
    sh("setBreak light if 0")
    samples = 0
    for sudo in (1, 0):
        samples = sum(row["samples"] for row in sh.collect(samples + 30))
        sh(f"expSetParam sudo={sudo}")
        assert uses_sudo(sh) == sudo and (agents_owner(sudoer) == 0) == sudo
        assert sh.total() >= samples
    sh.collect(samples + 30)
    assert len(sh("list -v breaks")) == 1 and not sh.seen("host_lost")
    sh("expDetach")
    program.finish()


def test_a_refusal_on_one_host_changes_nothing(cluster, sh, start, sudoer):
    first, second = start(sudoer, "split"), start(cluster.host(2), "split")
    sh(f"expCreate -v running {first.target} {second.target} pcsamp")
    error = sh.fails("expSetParam sudo=1")
    assert error.startswith("host2: the agent cannot start through sudo") and "password" in error
    assert not uses_sudo(sh) and agents_owner(sudoer) != 0
    for name in ("host1", "host2"):
        sh.collect(sh.total(f"-h {name}") + 20, f"-h {name}")
    assert "0 or 1" in sh.fails("expSetParam sudo=yes")


def test_nothing_is_launched_as_root_and_no_pause_ends(sh, start, sudoer):
    assert "would run as root" in sh.fails("expCreate -h host1 -f true sudo=1")
    sh("expCreate -h host1 -f 'sleep 1000'")
    assert "has launched" in sh.fails("expSetParam sudo=1")
    sh("expClose -v kill")
    program = start(sudoer, "split")
    sh(f"expCreate {program.target}")
    assert "would end the pause" in sh.fails("expSetParam sudo=1")
    assert program.states() == {"t"}
