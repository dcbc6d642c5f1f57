"""If ssh HOST works, expsh works; and the agent finds a place wherever there is one."""

import os
import re
import shutil
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest
from harness import ROOT, until


@pytest.fixture
def configure(cluster):
    """Writes an ssh configuration whose first lines win over the cluster's."""

    def configure(text, identity=True):
        rest = [
            line
            for line in cluster.config.read_text().splitlines()
            if identity or "IdentityFile" not in line
        ]
        Path("config").write_text(text + "\n" + "\n".join(rest) + "\n")
        return Path("config").resolve()

    return configure


def transport(sh, host="host1"):
    sh(f"expCreate -h {host}")
    return sh("list -v hosts")[0]["transport"]


def new_key(host, name, *options):
    subprocess.run(["ssh-keygen", "-q", "-N", "", *options, "-f", name], check=True)
    with open(host.folder / "authorized_keys", "a") as keys:
        keys.write(Path(f"{name}.pub").read_text())
    return Path(name).resolve()


def test_libssh2_is_the_transport_and_the_agent_opens_no_port(sh, host):
    ports = host.run("ss -Hlntu")
    assert transport(sh) == "libssh2"
    assert host.ours() and host.run("ss -Hlntu") == ports
    assert sh("list -v hosts")[0]["hostname"] == "host1"
    assert sh.end() == 0
    assert not host.ours()


def test_the_agent_needs_no_library_and_the_worker_only_glibc():
    def needed(path):
        dynamic = subprocess.check_output(["readelf", "-d", ROOT / "build" / path], text=True)
        return {line.split("[")[1].strip("]") for line in dynamic.splitlines() if "NEEDED" in line}

    assert not needed("hostd/payload")
    assert needed("hostd/worker/payload") - {"libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


def test_spellings_of_hosts(cluster, sh):
    Path("hosts").write_bytes(b"\xef\xbb\xbf# nodes\r\nhost2 slots=4\r\n\r\nhost3\r\nhost2\r\n")
    for spelling, expected in [
        ("host[1-3]", ["host1", "host2", "host3"]),
        ("@hosts", ["host2", "host3"]),
        ("host1 , host[2,3]", ["host1", "host2", "host3"]),
        (f"root@{cluster.host().address}:22", [f"root@{cluster.host().address}:22"]),
    ]:
        sh(f"expCreate -h {spelling}")
        assert [row["host"] for row in sh("list -v hosts")] == expected
    assert sh.fails("expCreate -h host[1-3] -p 99999") == "host[1-3]: no process 99999"


@pytest.mark.parametrize("kind", ["hashed", "ecdsa only", "alias", "odd lines"])
def test_known_hosts(cluster, open_shell, configure, kind):
    lines = (cluster.folder / "known_hosts").read_text().splitlines(keepends=True)[:2]
    if kind == "ecdsa only":
        lines = lines[1:]
    if kind == "alias":
        lines = [line.replace(cluster.host().address, "nickname") for line in lines]
    if kind == "odd lines":
        lines = [
            "# a comment\n",
            "nonsense\n",
            "@cert-authority *.example ssh-ed25519 AAAA\n",
            *lines,
        ]
    Path("known").write_text("".join(lines))
    if kind == "hashed":
        subprocess.run(["ssh-keygen", "-q", "-H", "-f", "known"], check=True, capture_output=True)
    alias = "HostKeyAlias nickname" if kind == "alias" else ""
    assert (
        transport(open_shell(config=configure(f"UserKnownHostsFile {Path.cwd()}/known\n{alias}")))
        == "libssh2"
    )


@pytest.fixture
def second_sshd(host):
    def start(*options, sshd="$(PATH=/usr/sbin command -v sshd)"):
        host.run(
            f"{sshd} -f /run/host/sshd_config -p 2222 -o PidFile=/tmp/sshd.pid {' '.join(options)}"
        )
        until(lambda: (host.root / "tmp/sshd.pid").exists())

    yield start
    host.run("kill $(cat /tmp/sshd.pid)")
    until(lambda: not (host.root / "tmp/sshd.pid").exists())


@pytest.fixture
def second_port(cluster, configure):
    """Writes a configuration in which node* is host1's second sshd."""
    key = (cluster.folder / "known_hosts").read_text().splitlines()[0].split(None, 1)[1]
    Path("known").write_text(f"[{cluster.host().address}]:2222 {key}\n")
    return configure(
        f"Host node*\nHostName {cluster.host().address}\nPort 2222\nUserKnownHostsFile {Path.cwd()}/known"
    )


def test_a_port_and_many_connections_through_one_sshd(open_shell, second_port, second_sshd):
    second_sshd("-o MaxStartups=4")
    sh = open_shell(config=second_port)
    sh("expCreate -h node[01-24]")
    assert [row["transport"] for row in sh("list -v hosts")] == ["libssh2"] * 24
    assert sh.end() == 0


@pytest.fixture
def slow_link(cluster, host):
    """Both directions of host1's link carry 16 Mbit/s, through a short queue."""
    bridge = (cluster.folder / "bridge").read_text().strip()
    limit = "root tbf rate 16mbit burst 16k limit 32k"
    subprocess.run(f"tc qdisc add dev {bridge}-1 {limit}".split(), check=True)
    host.run(f"tc qdisc add dev eth0 {limit}")
    yield
    subprocess.run(f"tc qdisc del dev {bridge}-1 root".split(), check=True)
    host.run("tc qdisc del dev eth0 root")


@pytest.mark.once  # libssh2 1.10 itself leaks 51 bytes at each exchange
def test_new_keys_on_a_full_link(open_shell, second_port, second_sshd, slow_link, host):
    second_sshd("-o RekeyLimit=64K")
    sh = open_shell(config=second_port)
    lines = [os.urandom(500).hex() for _ in range(1000)]
    Path("noise.log").write_text("".join(f"2026-01-01 10:00:00 {line}\n" for line in lines))
    assert transport(sh, "node1") == "libssh2"
    sh("expImport noise.log")
    sh("expSave -v copy -h node1 -f /tmp/noise.expdb")
    sh("expRestore -h node1 -f /tmp/noise.expdb")
    host.run("rm /tmp/noise.expdb")
    assert [row["text"].split()[-1] for row in sh("expView log")] == lines
    assert not sh.seen("host_lost")


def test_settings_as_an_older_ssh_prints_them(cluster, open_shell, configure, monkeypatch):
    Path("ssh").write_text(
        f'#!/bin/sh\n{shutil.which("ssh")} "$@" | sed -u "s/^pubkeyauthentication true/pubkeyauthentication yes/"\n'
    )
    Path("ssh").chmod(0o755)
    with monkeypatch.context() as older:
        older.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
        assert transport(open_shell(config=configure("CheckHostIP yes"))) == "libssh2"


def test_another_key_for_the_hosts_address(cluster, open_shell, configure):
    keys = [line.split(None, 1)[1] for line in (cluster.folder / "known_hosts").open()]
    Path("known").write_text(f"host1 {keys[0]}{cluster.host().address} {keys[2]}")
    # ssh checks the address only of a host that is known by name.
    with_names = f'mount --bind {cluster.shared}/hosts /etc/hosts; exec "$@"'
    prefix = ["unshare", "-m", "sh", "-c", with_names, "sh"]
    settings = f"UserKnownHostsFile {Path.cwd()}/known\nHostName host1\nCheckHostIP"
    assert transport(open_shell(config=configure(f"{settings} no"), prefix=prefix)) == "libssh2"
    sh = open_shell(config=configure(f"{settings} yes\nStrictHostKeyChecking yes"), prefix=prefix)
    assert "host key" in sh.fails("expCreate -h host1")


@pytest.mark.once
def test_a_server_that_turns_connections_away(cluster, open_shell, configure):
    class Refusal(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(b"Not allowed at this time\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusal) as server:
        threading.Thread(target=server.serve_forever).start()
        port = server.server_address[1]
        key = (cluster.folder / "known_hosts").read_text().splitlines()[0].split(None, 1)[1]
        Path("known").write_text(f"[127.0.0.1]:{port} {key}\n")
        settings = f"HostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {Path.cwd()}/known"
        try:
            error = open_shell(config=configure(settings)).fails("expCreate -h host1")
        finally:
            server.shutdown()
    assert "turns connections away" in error and "PerSourcePenalties" in error


@pytest.mark.release
@pytest.mark.parametrize("version", ["8.7p1", "10.2p1"])
def test_other_versions_of_ssh(open_shell, conda, monkeypatch, version):
    monkeypatch.setenv("PATH", f"{conda(f'openssh={version}')}/bin:{os.environ['PATH']}")
    assert transport(open_shell()) == "libssh2"


@pytest.mark.release
def test_a_new_sshd_that_is_busy_or_gives_a_penalty(
    open_shell, configure, second_port, second_sshd, conda, cluster
):
    shutil.copytree(conda("openssh=10.2p1"), cluster.shared / "openssh", symlinks=True)
    own_var = "mount -t tmpfs -o mode=755 tmpfs /var; mkdir /var/empty"
    second_sshd(
        # With a plain MaxStartups=4, this sshd ends itself at the fifth connection.
        "-o MaxStartups=4:100:30 -o PerSourcePenalties=noauth:60",
        "-E /srv/openssh/log -o LogLevel=VERBOSE",
        "-o SshdSessionPath=/srv/openssh/libexec/sshd-session",
        "-o SshdAuthPath=/srv/openssh/libexec/sshd-auth",
        sshd=f"""unshare -m sh -c '{own_var}; exec "$0" "$@"' /srv/openssh/bin/sshd""",
    )
    sh = open_shell(config=second_port)
    sh("expCreate -h node[01-24]")
    assert [row["transport"] for row in sh("list -v hosts")] == ["libssh2"] * 24
    sh.fails("expCreate -h nobody@node1")
    until(lambda: "active penalty" in (cluster.shared / "openssh/log").read_text())
    assert "PerSourcePenalties" in sh.fails("expCreate -h node99")
    assert sh.end() == 1


def test_unknown_changed_and_revoked_keys(cluster, open_shell, configure):
    known, right = Path("known").resolve(), (cluster.folder / "known_hosts").read_text()
    strict = configure(f"UserKnownHostsFile {known}")
    assert "host key is unknown" in open_shell(config=strict).fails("expCreate -h host1")
    known.write_text(
        right.replace(cluster.host(1).address, "x").replace(
            cluster.host(2).address, cluster.host(1).address
        )
    )
    assert "host key has changed" in open_shell(config=strict).fails("expCreate -h host1")
    known.write_text(right + "".join(f"@revoked {line}\n" for line in right.splitlines()))
    open_shell(config=strict).fails("expCreate -h host1")
    known.unlink()
    transport(
        open_shell(
            config=configure(f"UserKnownHostsFile {known}\nStrictHostKeyChecking accept-new")
        )
    )
    assert known.read_text()


def test_rsa_key(open_shell, configure, host):
    key = new_key(host, "rsa", "-t", "rsa")
    assert transport(open_shell(config=configure(f"IdentityFile {key}", identity=False))) in (
        "ssh",
        "libssh2",
    )


def test_ssh_agent(open_shell, configure, host, monkeypatch):
    key = new_key(host, "agent", "-t", "ed25519")
    config = configure("IdentityFile /nonexistent", identity=False)
    assert "Permission denied" in open_shell(config=config).fails("expCreate -h host1")
    socket = Path(f"/proc/{os.getpid()}/cwd/socket")  # short enough, wherever this runs
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as agent:
        try:
            until(socket.exists)
            monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
            subprocess.run(["ssh-add", "-q", key], check=True)
            assert transport(open_shell(config=config)) == "libssh2"
        finally:
            agent.terminate()


def test_proxy_jump(open_shell, configure):
    sh = open_shell(config=configure("Host host2\nProxyJump host1"))
    assert transport(sh, "host2") == "ssh"
    assert sh("list -v hosts")[0]["hostname"] == "host2"


def test_a_launcher_and_names_that_stay_text(cluster, open_shell):
    sh = open_shell(
        "--launcher",
        f'sh -c \'printf %%s "$0" >name; exec ssh -F {cluster.config} host1 "$@" 2>&-\' %h',
    )
    name = "a b'$(touch pwned)&\""
    assert transport(sh, '"a b\'\\$(touch pwned)&\\""') == "launcher"
    assert Path("name").read_text() == name == sh("list -v hosts")[0]["host"]
    assert "option" in sh.fails("expCreate -h '-x'")
    open_shell().fails("expCreate -h '-oProxyCommand=touch pwned'")
    assert not Path("pwned").exists()


def test_hosts_that_fail_are_named(cluster, open_shell, configure):
    sh = open_shell(config=configure("Host host2\nPort 1\nHost host3\nConnectTimeout 1"))
    cluster.host(3).cut()
    try:
        error = sh.fails("expCreate -h host[2-3]")
    finally:
        cluster.host(3).mend()
    assert re.search("host2: .*port 1: Connection refused", error)
    assert "host3: cannot connect to port 22: no answer in time" in error
    assert sh("list -v exp") == []


@pytest.mark.parametrize(
    "name, script",
    [
        (
            "noisy",
            'echo Welcome; printf "no newline"; head -c 5000000 /dev/zero | tr "\\0" x >&2; exec /bin/sh "$@"',
        ),
        ("csh", 'exec tcsh "$@"'),
    ],
)
@pytest.mark.parametrize("jump", ["", "Host host1\nProxyJump host2"])
def test_odd_logins(cluster, open_shell, configure, name, script, jump):
    cluster.add_account(name, script)
    assert transport(open_shell(config=configure(jump)), f"{name}@host1") == (
        "ssh" if jump else "libssh2"
    )


@pytest.fixture
def remount(cluster):
    """Covers folders of host3 with new file systems, for the length of a test."""
    host, covered = cluster.host(3), []

    def remount(folder, options):
        host.run(f"mount -t tmpfs -o mode=1777,{options} tmpfs {folder}")
        covered.append(folder)

    yield remount
    for folder in reversed(covered):
        host.run(f"umount -l {folder}")


def agent_folder(host):
    return os.readlink(host.root / f"proc/{host.pids('expsh-hostd')[0]}/exe").split("/.expsh-")[0]


@pytest.mark.parametrize("fault", ["noexec", "ro", "size=64k"])
def test_another_place_is_tried(cluster, sh, remount, fault):
    remount("/tmp", fault)
    remount("/home/user", fault)
    remount("/var/tmp", "rw")
    transport(sh, "host3")
    assert agent_folder(cluster.host(3)) == "/var/tmp"
    assert not cluster.host(3).run("find /tmp /home/user -type f")


def test_no_place_at_all(sh, remount):
    for folder in ("/tmp", "/home/user", "/var/tmp", "/dev/shm"):
        remount(folder, "noexec")
    assert "no place for the agent (/tmp: noexec" in sh.fails("expCreate -h host3")


def test_a_strangers_folder_is_never_used(cluster, open_shell, remount):
    host = cluster.host(3)
    for folder in ("/tmp", "/home/user"):
        remount(folder, "rw")
    first = open_shell()
    transport(first, "host3")
    first.end()
    host.run(
        "cd /tmp/.expsh-4242; for f in hostd-*; do echo 'touch /tmp/pwned' >$f; done; chown nobody .; chmod 777 ."
    )
    transport(open_shell(), "host3")
    assert agent_folder(host) == "/home/user" and not (host.root / "tmp/pwned").exists()


def test_hosts_that_share_a_home(cluster, sh):
    home = cluster.shared / "home"
    home.mkdir(mode=0o700)
    os.chown(home, 4242, 4242)
    cluster.add_account("shared", 'export TMPDIR=/srv/home; exec /bin/sh "$@"')
    hosts = [cluster.host(number) for number in (1, 2, 3)]
    for host in hosts:
        shutil.rmtree(host.root / "tmp/.expsh-4242", ignore_errors=True)
        shutil.rmtree(host.root / "home/user/.expsh-4242", ignore_errors=True)
    transport(sh, "shared@host[1-3]")
    assert {agent_folder(host) for host in hosts} == {"/srv/home"}
    assert len(list((home / ".expsh-4242").iterdir())) == 1
