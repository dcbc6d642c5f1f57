"""Each refusal has its own message and remedy, and whatever needs no ptrace still works."""

import subprocess

import pytest
from harness import until


def test_another_users_process(cluster, sh, start, host):
    theirs = start(cluster.host(1, "root"), "split")
    error = sh.fails(f"expCreate -h host1 -p {theirs.pid} pcsamp")
    assert "belongs to another user, root" in error and "root@HOST" in error
    ours = start(host, "split")
    sh("expCreate -v running -h host1 -n split pcsamp")
    assert f"pid {theirs.pid}" in sh.warnings
    assert [row["pid"] for row in sh("list -v pids")] == [ours.pid]


def test_not_dumpable(sh, start, host):
    program = start(host, "loader")
    program.order("hide")
    error = sh.fails(f"expCreate {program.target}")
    assert "not dumpable" in error and "PR_SET_DUMPABLE" in error
    sh(f"expCreate -h root@host1 -p {program.pid}")


def sampling_still_works(sh, program, bystander, cause):
    assert cause in sh.fails(f"expCreate {bystander.target} {program.target} pcsamp")
    assert bystander.is_free()
    sh(f"expCreate -v running {bystander.target} {program.target} pcsamp")
    for command in ("expPause", "setBreak light"):
        assert cause in sh.fails(command)
        bystander.assert_runs()
    assert sh.collect(100, f"-h {program.host.login}")[0]["function"] == "heavy"
    assert sh("list -v breaks") == [] and sh("expStatus")[0]["state"] == "running"


def test_already_traced(cluster, sh, start, host):
    program = start(host, "split")
    with subprocess.Popen(host.command("strace", "-qqf", "-o", "/dev/null", "-p", program.pid)):
        try:
            until(lambda: all(tracer for _, tracer in program.threads().values()))
            sampling_still_works(
                sh, program, start(cluster.host(2), "hammer", 1, 1000), "(strace)\n  Detach"
            )
        finally:
            host.kill(*host.pids("strace"), signal="TERM")


@pytest.fixture
def refusing(cluster, host):
    """Gives an account for which calls are refused, on a host that blames Ubuntu's settings."""

    def refusing(*calls):
        refuse = " ".join(f"/srv/bin/refuse {call}" for call in calls)
        name = "no" + "".join(calls) + "yama"
        # LeakSanitizer needs ptrace too.
        cluster.add_account(name, f'ASAN_OPTIONS=detect_leaks=0 exec {refuse} /bin/sh "$@"')
        return cluster.host(1, name)

    host.run(
        "mount -t tmpfs tmpfs /proc/sys/kernel; cd /proc/sys/kernel; mkdir yama; "
        "echo 1 >yama/ptrace_scope; echo 4 >perf_event_paranoid"
    )
    yield refusing
    host.run("umount /proc/sys/kernel; rm -f /.dockerenv")


def test_yama(cluster, sh, start, refusing):
    host = refusing("ptrace")
    pauses = {row["check"]: row for row in sh(f"doctor -h {host.login}")}["pauses"]
    assert pauses["state"] == "no" and "sysctl kernel.yama.ptrace_scope=0" in pauses["remedy"]
    sampling_still_works(
        sh,
        start(host, "split"),
        start(cluster.host(2), "hammer", 1, 1000),
        "kernel.yama.ptrace_scope is 1\n  Launch the program with expCreate -f",
    )


def test_a_collector_that_can_get_no_data_fails_once(sh, expsh, start, refusing):
    host = refusing("ptrace", "perf")
    first, second = start(host, "split"), start(host, "split")
    targets = f"-h {host.login} -p {first.pid},{second.pid}"
    result = expsh(*targets.split(), "--for", "1s", "pcsamp", status=1)
    for remedy in ("expCreate -f", "PR_SET_PTRACER,", "sudo=1", "scope=0", "paranoid=2"):
        assert result.stderr.count(remedy) == 1
    assert "interrupts" not in result.stderr and "SYS_PTRACE" not in result.stderr
    assert "-v running" not in sh.fails(f"expCreate {targets} pcsamp")

    host.run("touch /.dockerenv")
    sh(f"expCreate -v running {targets}")
    for command in (
        "expAttach pcsamp",
        "expAttach usertime",
        "expAttach io",
        "setProbe 'heavy:entry { @ = count() }'",
    ):
        assert sh.fails(command).count("SYS_PTRACE") == 1
    assert not sh("sql 'SELECT * FROM all_coverage WHERE mechanism LIKE \"%interrupts%\"'")
