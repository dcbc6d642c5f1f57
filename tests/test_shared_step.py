"""One srun step that starts and carries the agents of many nodes."""

import subprocess

import pytest
import test_clusters
from harness import Lines, by, until
from test_clusters import as_user, running, ssh_refused

slurm, login = test_clusters.slurm, test_clusters.login
NODES = ["host2", "host3", "host4"]
THROUGH_SLURM = dict.fromkeys(NODES, "srun")


def sbatch(slurm, nodes, script):
    options = ["--parsable", "-w", ",".join(nodes), f"-N{len(nodes)}"]
    command = as_user(slurm, "sbatch", *options, "--wrap", script)
    return subprocess.check_output(command, text=True).strip()


@pytest.fixture
def idle_job(slurm, login):
    """A job with one task on each of NODES, which refuse SSH."""
    job = sbatch(slurm, NODES, "srun tail -f /dev/null")
    until(lambda: running(slurm, "tail") == 3, "the job to start")
    with ssh_refused(slurm, 2, 3, 4):
        yield job


def our_steps(slurm):
    lines = slurm.host(1).run("squeue -h -s -o '%j %N'").splitlines()
    return sorted(line.split()[1] for line in lines if line.startswith("expsh "))


def answering(sh):
    return {member["host"] for row in sh("expStack") for member in row["members"]}


@pytest.mark.once
def test_the_nodes_share_one_step(slurm, login, idle_job, tmp_path):
    # host2 has the agent already, and must skip the copy that the others receive.
    assert login()(f"list -v pids -j {idle_job}")
    for number in (3, 4):
        slurm.host(number).run("rm -r /tmp/.expsh-*")
    sh = login(variables=["SLURM_LABELIO=1", "SLURM_KILL_BAD_EXIT=1"])
    sh(f"expCreate -v running -j {idle_job} wallclock")
    assert by(sh("list -v hosts"), "host", "transport") == THROUGH_SLURM
    assert our_steps(slurm) == ["host[2-4]"] * 2
    assert answering(sh) == set(NODES)

    # A file of every byte value goes to one node and back, past the others.
    sh("expDetach")
    sh("expSave -f /srv/sent.expdb")
    sh("expClose")
    fill = "CREATE TABLE filler AS SELECT randomblob(3000000) AS bytes"
    subprocess.run(["sqlite3", slurm.shared / "sent.expdb", fill], check=True)
    sh("expRestore /srv/sent.expdb")
    sent = sh('sql "SELECT hex(bytes) FROM filler"')
    sh("expSave -h host3 -f /tmp/copy.expdb")
    sh("expRestore -h host3 -f /tmp/copy.expdb")
    assert sh('sql "SELECT hex(bytes) FROM filler"') == sent
    assert [slurm.host(n).run("ls /tmp").count("copy") for n in (2, 3, 4)] == [0, 1, 0]


@pytest.mark.release
def test_nodes_that_talk_at_once_are_kept_apart(slurm, login, idle_job):
    for number in (2, 3, 4):
        slurm.host(number).run(": >/tmp/app.log")
    sh = login()
    sh(f"expCreate -v running -j {idle_job} log file=/tmp/app.log")
    write = 'seq -f "$(hostname) %01500g" 1000 >>/tmp/app.log'
    writers = [
        subprocess.Popen(slurm.host(n).command("sh", "-c", write, as_root=True)) for n in (2, 3, 4)
    ]
    assert not any([writer.wait() for writer in writers])
    until(lambda: sh("wait 100ms") and len(sh("expView log0 -v trace")) == 3000, "all lines")
    lines = {(row["host"], row["text"]) for row in sh("expView log0 -v trace")}
    assert lines == {(node, f"{node} {n + 1:01500}") for node in NODES for n in range(1000)}


def test_the_step_ends_with_the_shell_and_the_job_runs_on(slurm, login, idle_job):
    sh = login()
    sh(f"expCreate -j {idle_job}")
    assert sh.end() == 0
    until(lambda: not our_steps(slurm) and not running(slurm, "expsh-relay"), "the step to end")
    assert running(slurm, "tail") == 3


@pytest.mark.parametrize("victim", ["expsh-hostd", "expsh-relay"])
@pytest.mark.matrix
def test_a_death_on_one_node_leaves_the_others(slurm, login, idle_job, victim):
    sh = login(variables=["SLURM_KILL_BAD_EXIT=1"])
    sh(f"expCreate -v running -j {idle_job} wallclock")
    slurm.host(3).kill(*slurm.host(3).pids(victim))
    lost = sh.event("host_lost")
    cause = "killed by signal 9" if victim == "expsh-hostd" else "relay"
    assert lost["host"] == "host3" and cause in str(lost)
    until(lambda: not slurm.host(3).ours(but="relay"), "the agent to go")
    assert answering(sh) == {"host2", "host4"}
    sh("expEnable")
    assert answering(sh) == set(NODES)
    assert our_steps(slurm) == ["host3", "host[2-4]"]
    assert len(sh.seen("host_lost")) == 1 and running(slurm, "tail") == 3


@pytest.mark.release
def test_a_node_with_no_place_for_the_agent_fails_alone(slurm, login, idle_job):
    node = slurm.host(3)
    folders = " ".join(
        f"{place}/.expsh-4242" for place in "/tmp /home/user /var/tmp /dev/shm".split()
    )
    node.run(f"rm -rf {folders}; touch {folders}")
    try:
        sh = login()
        sh(f"expCreate -v running -j {idle_job}")
    finally:
        node.run(f"rm {folders}")
    assert "host3" in sh.warnings and "found no place" in sh.warnings
    assert answering(sh) == {"host2", "host4"}
    assert our_steps(slurm) == ["host[2-4]"]


def test_the_step_does_not_hold_up_the_end_of_the_job(slurm, login, idle_job):
    sh = login()
    sh(f"expCreate -v running -j {idle_job}")
    slurm.host(1).run(f"scancel {idle_job}")
    # Slurm would wait 30 s for a step that ignores SIGTERM.
    until(lambda: not slurm.host(1).run("squeue -h"), "the job to end", patience=25)


def test_srun_runs_on_the_login_host(slurm, open_shell, idle_job):
    """This machine is no part of the test's Slurm, and the nodes refuse it."""
    sh = open_shell(config=slurm.config)
    sh(f"expCreate -v running -j {idle_job}@host1")
    assert by(sh("list -v hosts"), "host", "transport") == THROUGH_SLURM
    assert our_steps(slurm) == ["host[2-4]"]
    slurm.host(3).kill(*slurm.host(3).pids("expsh-hostd"))
    sh.event("host_lost")
    sh("expEnable")
    assert answering(sh) == set(NODES)
    assert sh.end() == 0
    until(lambda: not our_steps(slurm), "the steps to end")
    assert running(slurm, "tail") == 3


@pytest.mark.release
@pytest.mark.parametrize("ending", ["relay", "step", "shell"])
def test_the_end_of_a_shared_step_leaves_no_trap(slurm, login, started, ending):
    node = slurm.host(2)
    node.run("rm -f /tmp/orders /tmp/said; mkfifo -m 666 /tmp/orders")
    hammer = "exec /srv/bin/hammer 2 100 </tmp/orders >/tmp/said"
    script = f"srun sh -c '[ $SLURM_PROCID = 0 ] && {hammer}; exec tail -f /dev/null'"
    job = sbatch(slurm, NODES[:2], script)
    orders = Lines(node.command("sh", "-c", "exec cat >/tmp/orders"))
    started.append(orders)
    until(lambda: node.run("cat /tmp/said 2>/dev/null", check=False), "the job to start")
    until(lambda: running(slurm, "tail"), "the job to start")

    with ssh_refused(slurm, 2, 3):
        sh = login()
        sh(f"expCreate -v running -j {job} hooks=kernel")
    for function in ("main", "_start", "_init", "_fini"):  # these use up the hardware's four
        sh(f"setBreak -h host2 hammer:{function}")
    assert sh("setBreak -h host2 target if arg0 < 0")[0]["kind"] == "software"
    assert "Slurm step" in sh.warnings
    (relay,) = node.pids("expsh-relay")
    task = node.run(f"ps -o ppid= -p {relay}").strip()
    held = node.pids("expsh-hostd", "expsh-tracer")
    node.kill(*held, signal="STOP")
    if ending == "relay":
        node.kill(relay)
        until(lambda: node.run(f"ps -o comm= -p {task}").strip() == "cat")
    elif ending == "step":
        slurm.host(1).run(f"scancel -s TERM {job}.1")
    else:
        slurm.host(1).kill(*slurm.host(1).pids("expsh"))
    if ending != "relay":
        until(lambda: not slurm.host(3).ours(), "the other node's agent to go")
    # With cgroups, Slurm kills the tracer as soon as the task's first process has gone.
    assert node.run(f"ps -o state= -p {task}").strip() in ("R", "S")
    node.kill(*held, signal="CONT")
    until(lambda: not node.ours())
    orders.process.stdin.close()
    until(lambda: not node.pids("hammer"))
    assert node.run("cat /tmp/said").split()[-1] == "ok"
