"""Many hosts, hosts that fail, and more data than the shell can write.

EXPSH_TEST_HOSTS=200 runs these at full size: with that many sshds, and five times as many agents.
"""

import os
import queue
import re
import socket
import sqlite3
import threading
import time

import pytest
from harness import Cluster, by, until

HOSTS = int(os.environ.get("EXPSH_TEST_HOSTS", 12))


@pytest.fixture
def delayed():
    """A relay on loopback that holds all bytes for 50 ms each way. It gives its port."""
    listener = socket.create_server(("127.0.0.1", 0))

    def in_background(work, *arguments):
        threading.Thread(target=work, args=arguments, daemon=True).start()

    def take(source, waiting):
        while data := source.recv(1 << 16):
            waiting.put((time.monotonic() + 0.05, data))
        waiting.put((0, b""))

    def give(waiting, sink):
        while (item := waiting.get())[1]:
            time.sleep(max(item[0] - time.monotonic(), 0))
            sink.sendall(item[1])
        sink.shutdown(socket.SHUT_WR)

    def serve(address):
        near, far = listener.accept()[0], socket.create_connection((address, 22))
        for source, sink in ((near, far), (far, near)):
            in_background(take, source, waiting := queue.Queue())
            in_background(give, waiting, sink)

    def delayed(address):
        in_background(serve, address)
        return listener.getsockname()[1]

    yield delayed
    listener.close()


@pytest.fixture
def many(tmp_path):
    cluster = Cluster(tmp_path / "many", HOSTS)
    yield cluster
    cluster.stop()


@pytest.mark.once
@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.release
def test_partitions_and_delay_cost_the_others_nothing(many, open_shell, start, delayed, tmp_path):
    hosts = [many.host(n + 1) for n in range(HOSTS)]
    programs = [start(host, "points") for host in hosts]
    (tmp_path / "config").write_text(
        f"Host host1\nHostName 127.0.0.1\nPort {delayed(hosts[0].address)}\n"
        f"HostKeyAlias {hosts[0].address}\n{many.config.read_text()}"
    )
    sh = open_shell("--heartbeat", "8s", config=tmp_path / "config")
    sh(f"expCreate -v running -h host[1-{HOSTS}] -n points trace classes=STEPS")
    cut = {host.name for host in hosts[-10:]}

    def step():
        for program in programs:
            program.order("step 10")
        return by(sh("expView trace -v hosts"), "host", "events")

    assert step() == {host.name: 10 for host in hosts}
    for host in hosts[-10:]:
        host.cut()
    assert step() == {host.name: 10 if host.name in cut else 20 for host in hosts}
    assert f"host[{HOSTS - 9}-{HOSTS}]" in sh.warnings
    until(lambda: sh("wait 100ms") and {event["host"] for event in sh.seen("host_lost")} == cut)
    sh("expPause")
    assert all((p.states() == {"t"}) == (p.host.name not in cut) for p in programs)
    sh("expGo &")
    assert len(sh("expStack")[0]["members"]) == HOSTS - 10

    for host in hosts[-10:]:
        host.mend()
    until(lambda: not any(host.ours() for host in hosts[-10:]), "the silent agents to go")
    sh("expEnable")
    assert step() == {host.name: 20 if host.name in cut else 30 for host in hosts}
    assert "until it was back" in sh.warnings
    assert {row["host"] for row in sh("expView -v timeline") if row["state"] == "gap"} == cut
    sh.end()


def test_a_host_that_is_down_is_named_and_can_join_later(cluster, open_shell, start, tmp_path):
    for number in (1, 2):
        start(cluster.host(number), "split")
    sh = open_shell()
    cluster.host(2).run(
        "nft 'add table inet cut; add chain inet cut in { type filter hook input "
        "priority 0; }; add rule inet cut in tcp dport 22 reject with tcp reset'"
    )
    try:
        sh("expCreate -v running -h host1,host2 -n split pcsamp")
        assert re.search("host2: .*Connection refused", sh.warnings)
        sh.collect(1)
        assert "host2: it could not be reached" in sh.warnings
        assert "host2" in sh.fails("expCreate -h host2 -n split")
        assert "host2" in sh.fails("expCreate -h host1,host2 -f true")
    finally:
        cluster.host(2).mend()
    sh("expAttach -h host2 -n split")
    sh.collect(1, "pcsamp -h host2")
    sh("expView pcsamp")
    assert not sh.warnings


@pytest.mark.once
def test_many_agents_fit_on_one_screen(terminal):
    count = 5 * HOSTS
    screen = terminal("--launcher", "env HOST=%h")
    screen.run(f"expCreate -h n[1-{count}] -f 'sleep 1' wallclock", "paused]>")
    assert screen.screen().count("interrupts threads") == 1
    for command in ("list -v hosts", "list -v pids", "list -v threads", "expStatus", "expStack"):
        screen.run(command, "paused]>")
        assert f"n[1-{count}]" in screen.screen() and screen.screen().count("\n") < 15
    screen.run("expGo", "exited]>")
    until(lambda: "like this" in screen.screen())
    assert screen.screen().count("\n") < 20


@pytest.mark.once
def test_a_shell_that_cannot_keep_up(cluster, sh, start, host):
    late = start(cluster.host(2), "split")
    programs = [start(host, name) for name in ("split", "points")]
    sh(f"expCreate -v running {programs[0].target} pcsamp")
    sh(f"expAttach {programs[1].target} trace")
    sh("expSave -f slow.expdb")
    reader = sqlite3.connect("slow.expdb", isolation_level=None)
    reader.execute("BEGIN EXCLUSIVE")
    programs[1].order("flood")
    until(lambda: sh("wait 100ms") and "now sum it over 1s" in str(sh.seen("warning")))
    sh("expPause")
    assert programs[0].states() == {"t"}
    sh("expGo &")
    sh(f"expAttach {late.target} pcsamp")
    before = programs[0].order()[1], late.order()[1]
    until(lambda: programs[0].order()[1] > before[0] + 0.5 and late.order()[1] > before[1] + 0.5)
    reader.close()
    until(lambda: sh("expView pcsamp") and "summed over coarser time slices" in sh.warnings)
    sh("expView pcsamp -h host2")
    assert "summed over coarser time slices" in sh.warnings
