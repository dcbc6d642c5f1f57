"""Each refusal has its own message and remedy, and whatever needs no ptrace still works."""

import subprocess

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


def test_yama(cluster, sh, start, host):
    # LeakSanitizer needs ptrace too.
    cluster.add_account(
        "yama", 'ASAN_OPTIONS=detect_leaks=0 exec /srv/bin/refuse ptrace /bin/sh "$@"'
    )
    host.run(
        "mount -t tmpfs tmpfs /proc/sys/kernel; cd /proc/sys/kernel; mkdir yama; echo 1 >yama/ptrace_scope"
    )
    try:
        pauses = {row["check"]: row for row in sh("doctor -h yama@host1")}["pauses"]
        assert pauses["state"] == "no" and "sysctl kernel.yama.ptrace_scope=0" in pauses["remedy"]
        sampling_still_works(
            sh,
            start(cluster.host(1, "yama"), "split"),
            start(cluster.host(2), "hammer", 1, 1000),
            "kernel.yama.ptrace_scope is 1\n  Launch the program with expCreate -f",
        )
    finally:
        host.run("umount /proc/sys/kernel")
