"""What differs between x86-64 and arm64. scripts/test-kernels runs most of this on arm64 too."""

import os
import socket
import subprocess
import time

import pytest
from harness import IS_ARM64, ROOT, Lines, by, until
from test_jumps import counts
from test_watchpoints import change, resume

OWN, OTHER = ("arm64", "x86-64") if IS_ARM64 else ("x86-64", "arm64")
OTHER_COMPILER = "x86_64-linux-gnu-gcc" if IS_ARM64 else "aarch64-linux-gnu-gcc"


def build_for_other(name, path):
    source = ROOT / "tests/plugins" / f"{name}.c"
    subprocess.run(
        [OTHER_COMPILER, "-shared", "-fPIC", f"-I{ROOT}/include", source, "-o", path], check=True
    )
    return path


def test_wide_and_atomic_stores_at_a_watchpoint(sh, start, either_host):
    program = start(either_host, "stores")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v write block.watched")
    program.order("neighbour")
    for order, expected in {"pair": (0, 0, 7), "atomic": (0, 7, 8), "clear": (0, 8, 0)}.items():
        program.send(order)
        assert change(sh) == expected
        resume(sh, program)
    assert len(sh.seen("breakpoint")) == 3
    program.finish()


def test_atomic_additions_go_on_under_watchpoints_and_probes(sh, start, host):
    program = start(host, "stores")
    program.order("count")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak -v write counter if counter < 0")
    program.assert_runs(50)
    sh("clearBreak 1")
    sh("setProbe max_cost=100 'add_one:entry { @[0] = count() }'")
    until(lambda: counts(sh).get(0, 0) > 50, "hits")
    sh("clearProbe 1")
    sh("expSetParam hooks=software")
    if IS_ARM64:
        assert "cannot be stepped over safely" in sh.fails("setBreak add_one if arg0 == 0")
    else:
        sh("setBreak add_one if arg0 == 0")
    program.assert_runs(50)
    sh("expDetach")
    program.finish()


def test_durations_agree_with_the_clock(sh, start, host):
    """The counter that hooks read has a frequency of its own."""
    program = start(host, "leaves")
    sh(f"expCreate -v running {program.target} user2 function=visit")
    began = time.monotonic()
    for _ in range(25):
        program.order("sleep")
    elapsed = time.monotonic() - began
    assert 25 * 0.02 <= sh("expView user2View")[0]["seconds"] <= elapsed


def test_a_plugin_for_the_other_processor(sh, tmp_path):
    error = sh.fails(f"loadCollector {build_for_other('sensors', tmp_path / 'sensors.so')}")
    assert f"it is built for {OTHER}, and this machine is {OWN}" in error


@pytest.mark.parametrize(
    "machine, answer",
    [
        ("x86_64" if IS_ARM64 else "aarch64", "the agent cannot run on this host: Linux"),
        ("riscv64", "whose processor is riscv64"),
    ],
)
def test_a_host_gets_the_agent_that_it_asks_for(open_shell, tmp_path, machine, answer):
    """This host gives a false name, so the agent that it gets cannot run."""
    uname = tmp_path / "uname"
    uname.write_text(f'#!/bin/sh\n[ "$1" = -m ] || printf "Linux "\necho {machine}\n')
    uname.chmod(0o755)
    launcher = f"env PATH={tmp_path}:/usr/bin:/bin"
    assert answer in open_shell("--launcher", launcher).fails("list -v pids -h far")


@pytest.fixture
def arm64_guest(cluster, started, tmp_path):
    """Boots the guest with an sshd and a running program. Gives an ssh_config that also has it, as
    "guest"."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    keys = cluster.folder / "host1"
    as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups"
    script = f"""
        set -e
        echo 0 >/proc/sys/kernel/yama/ptrace_scope
        ip address add 10.0.2.15/24 dev eth0
        ip link set eth0 up
        sed '/^nobody/s|:[^:]*:[^:]*$|:/tmp:/bin/sh|' /etc/passwd >/run/passwd
        mount --bind /run/passwd /etc/passwd
        mkdir /run/sshd
        echo '{(keys / "authorized_keys").read_text()}' >/run/keys
        (umask 077; echo '{(keys / "host_ed25519").read_text()}' >/run/host_key)
        /usr/sbin/sshd -f /dev/null -h /run/host_key -o AuthorizedKeysFile=/run/keys \\
            -o StrictModes=no
        sleep infinity | {as_nobody} build-arm64/programs/split
    """
    environment = {**os.environ, "GUEST_SSH_PORT": str(port)}
    command = [ROOT / "scripts/test-kernels", "--run", script, "arm64"]
    guest = Lines(command, env=environment, start_new_session=True)
    started.append(guest)
    while not (line := guest.line(patience=1800)).startswith("ready"):
        assert guest.process.poll() is None, line
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(keys / 'host_ed25519.pub').read_text()}")
    (tmp_path / "config").write_text(
        f"Host guest\nHostName 127.0.0.1\nPort {port}\nUser nobody\n"
        f"UserKnownHostsFile {tmp_path}/known\n{cluster.config.read_text()}"
    )
    yield tmp_path / "config"
    os.killpg(guest.process.pid, 15)


@pytest.mark.release
def test_both_processors_in_one_experiment(open_shell, start, host, plugin, arm64_guest, tmp_path):
    program = start(host, "split")
    sh = open_shell(config=arm64_guest)
    sh("expCreate -v running -h host1,guest -n split usertime")
    until(lambda: len([row for row in sh("expView usertime -v hosts") if row["samples"]]) == 2)

    for name in ("guest", "host1"):
        sh(f"setBreak -h {name} light")
        sh("wait")
        assert sh.seen("breakpoint")[-1]["host"] == name
        assert {row["state"] for row in sh("list -v threads")} <= {"paused", "breakpoint"}
        assert program.states() == {"t"}
        sh("clearBreak *")
        sh("expGo &")
    sh("setBreak heavy")
    sh("wait")
    (merged,) = sh("expStack -t 0")
    assert merged["who"] == "guest,host1: 0" and "main" in merged["stack"]
    sh("clearBreak *")
    sh("expGo &")

    sh(f"loadCollector {plugin('sensors')}")
    error = sh.fails("expAttach sensors")
    assert "guest" in error and f"built for {OWN}, and this host is {OTHER}" in error
    sh(f"loadCollector {build_for_other('sensors', tmp_path / 'other.so')}")
    sh("expAttach sensors")
    until(lambda: len(by(sh("expView sensors -v hosts"), "host", "readings")) == 2)
    sh("expDetach")
    program.finish()
