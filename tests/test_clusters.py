"""Real Slurm and MPI, with host1 as the login node."""

import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from harness import ROOT, Cluster, Lines, Shell, by, until

MPI = ["OMPI_MCA_mpi_yield_when_idle=1", "OMPI_MCA_btl=self,tcp", "OMPI_MCA_pml=ob1", "UCX_TLS=tcp"]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("slurm") / "cluster", 4)
    try:
        cluster.script("slurm")
        yield cluster
    finally:
        cluster.stop()


def as_user(slurm, *words):
    options = "log_path=/srv/sanitizers/report"
    variables = [f"ASAN_OPTIONS={options}", f"UBSAN_OPTIONS={options}", *MPI, "HOME=/home/user"]
    return slurm.host(1).command("env", "-iC/tmp", "PATH=/usr/bin:/bin", *variables, *words)


@pytest.fixture
def login(slurm, started):
    def login(*arguments, variables=(), **options):
        started.append(Shell(*arguments, prefix=as_user(slurm, *variables), **options))
        return started[-1]

    yield login
    for shell in started:
        if isinstance(shell, Shell) and shell.process.poll() is None:
            shell.end()
    slurm.host(1).run("scancel -s KILL -f -u user; scancel -u user", check=False)
    until(lambda: not slurm.host(1).run("squeue -h"), "the jobs to end")
    until(lambda: not any(slurm.host(n).ours() for n in (1, 2, 3, 4)), "the agents to go")
    assert not [(path.read_text(), path.unlink())[0] for path in slurm.reports.iterdir()]


@contextmanager
def ssh_refused(slurm, *numbers):
    keys = [slurm.host(number).folder / "authorized_keys" for number in numbers]
    allowed = keys[0].read_text()
    for path in keys:
        path.write_text("")
    try:
        yield
    finally:
        for path in keys:
            path.write_text(allowed)


def submit(slurm, options, script, program, count):
    command = as_user(slurm, "sbatch", "--parsable", *options.split(), "--wrap", script)
    job = subprocess.check_output(command, text=True).strip()

    def is_up():
        maps = f"for p in $(pgrep -x {program}); do grep -q libmpi /proc/$p/maps && echo; done"
        return sum(len(slurm.host(n).run(maps, check=False)) for n in (1, 2, 3, 4)) == count

    until(is_up, "the job to start")
    return job


@pytest.mark.once
@pytest.mark.release
def test_lammps(slurm, login):
    rank = slurm.shared / "rank.sh"
    rank.write_text(
        "[ $OMPI_COMM_WORLD_RANK != 2 ] || export LD_PRELOAD=/srv/bin/hinder.so\n"
        "lmp -in /srv/melt -log none -screen none; exit $?\n"
    )
    melt = (ROOT / "tests/programs/melt.lammps").read_text().replace("12", "6")
    (slurm.shared / "melt").write_text(melt.replace("run", "thermo 1\nrun"))
    job = submit(slurm, "-N4 -n4", "mpirun sh /srv/rank.sh", "lmp", 4)
    sh = login()
    sh(f"expCreate -v running -j {job} usertime mpi")
    assert by(sh("list -v ranks"), "rank", "host") == {n: f"host{n + 1}" for n in range(4)}
    assert {row["name"] for row in sh("list -v pids")} == {"lmp"}

    sh("setBreak -r 1 LAMMPS_NS::PairLJCut::compute")
    assert sh("wait")[0]["host"] == "host2"
    assert {row["state"] for row in sh("list -v threads")} == {"paused"}
    sh("clearBreak 1")
    sh("expGo &")

    until(lambda: sh("wait 200ms") and sh.total("usertime -f planted_delay") > 10)
    assert sh.collect(300, "mpi")[0]["function"] == "MPI_Allreduce"
    (row,) = sh("expView usertime -m loadbalance -f planted_delay")
    assert row["max_at"]["rank"] == 2 and row["min"] == 0

    for command in re.findall(
        r"^    expsh> (expView.*|expStack)", (ROOT / "docs/clusters.md").read_text(), re.M
    ):
        assert sh(command)

    slurm.host(3).run("touch /tmp/hang")

    def stacks():
        found = {"planted_hang": set(), "MPI_Allreduce": set()}
        for row in sh("expStack -t 0"):
            name = "planted_hang" if "planted_hang" in row["stack"] else "MPI_Allreduce"
            found[name] |= {each["rank"] for each in row["members"] if name in row["stack"]}
        return found

    until(lambda: stacks() == {"planted_hang": {2}, "MPI_Allreduce": {0, 1, 3}}, "the hang")
    slurm.host(3).run("rm /tmp/hang")


@pytest.mark.once
def test_slurm_starts_the_agents_where_ssh_is_refused(slurm, login):
    job = submit(
        slurm, "-N2 -n3 -w host[2-3]", "srun --mpi=pmi2 /srv/bin/ranks.mpich -1", "ranks.mpich", 3
    )
    with ssh_refused(slurm, 2, 3):
        sh = login()
        assert "no process in job" in sh.fails(f"expCreate -j {job}.7")
        assert "job 99999" in sh.fails("expCreate -j 99999")
        assert sorted(row["rank"] for row in sh(f"list -v pids -j {job}")) == [0, 1, 2]
        sh(f"expCreate -v running -j {job}.0 mpi")
        assert by(sh("list -v hosts"), "host", "transport") == {"host2": "srun", "host3": "srun"}
        top = sh.collect(60, f"mpi -j {job}")[0]
        assert top["function"].endswith("MPI_Allreduce") and top["caller"] == "agree"
        sh("expSave -f job.expdb")

        sh.close()
        slurm.host(1).run("pkill -KILL -u user -x expsh; true")
        until(lambda: not slurm.host(2).ours() and not slurm.host(3).ours())
        sh = login()
        sh("expRestore job.expdb")
        before = sh.total("mpi")
        sh("expEnable")
        sh.collect(before + 20, "mpi")
        sh("expDetach -r 0:1 mpi")
        assert [row["thread"] for row in sh("list -v threads -r 2") if row["collectors"]][0] == 0


def running(slurm, name):
    return sum(len(slurm.host(n).pids(name)) for n in (1, 2, 3, 4))


@pytest.mark.parametrize(
    "allocation",
    [
        "salloc -w host[2-3] -N2 -O",
        "srun -w host[2-3] -N2 -O --pty bash",
        "srun --mpi=pmi2 -w host[2-3] -N2 -O --pty bash",
    ],
    ids=["salloc", "srun", "pmi"],
)
@pytest.mark.matrix
def test_an_interactive_shell_is_no_rank(slurm, login, started, allocation):
    sh = login()
    terminal = Lines(as_user(slurm, "SHELL=/bin/bash", "script", "-qc", allocation, "/dev/null"))
    started.append(terminal)
    step = "srun --overlap -O -N1 -n2 -w host3 --mpi=none sleep 1000"
    terminal.send(f"tail -f /dev/null & {step}; kill $!; exit")
    until(lambda: len(slurm.host(3).run("pgrep -u user -x sleep; true").split()) == 2)
    job = slurm.host(1).run("squeue -h -o %A").strip()
    rows = sh(f"list -v pids -j {job}")
    ranked = [(row["rank"], row["host"], row["name"]) for row in rows if row["rank"] is not None]
    assert sorted(ranked) == [(0, "host3", "sleep"), (1, "host3", "sleep")]
    assert "bash" not in by(rows, "name", "pid")
    slurm.host(3).kill(*(row["pid"] for row in rows if row["name"] == "sleep"))


@pytest.mark.parametrize(
    "options, script",
    [
        ("--array=1-2 -x host1,host4 --exclusive", "srun -n1 tail -f /dev/null"),
        ("-w host2 : -w host3", "srun tail -f /dev/null : tail -f /dev/null"),
    ],
    ids=["array", "heterogeneous"],
)
@pytest.mark.matrix
def test_each_node_is_reached_through_its_own_job(slurm, login, options, script):
    sh = login()
    command = as_user(slurm, "sbatch", "--parsable", *options.split(), "--wrap", script)
    job = subprocess.check_output(command, text=True).strip()
    until(lambda: running(slurm, "tail") == 2, "the job to start")
    through_slurm = {"host2": "srun", "host3": "srun"}
    with ssh_refused(slurm, 2, 3):
        sh(f"expCreate -v running -j {job}")
        assert by(sh("list -v hosts"), "host", "transport") == through_slurm
        assert by(sh("list -v pids"), "host", "name") == {"host2": "tail", "host3": "tail"}
        part = slurm.host(1).run("squeue -h -o %i -w host3").strip()
        assert [row["host"] for row in sh(f"list -v pids -j {part}")] == ["host3"]
        sh("expSave -v force -f parts.expdb")
        assert sh.end() == 0
        sh = login()
        sh("expRestore parts.expdb")
        sh("expEnable")
        assert by(sh("list -v hosts"), "host", "transport") == through_slurm


@pytest.mark.parametrize("ending", ["agent", "step", "shell", "silence"])
def test_the_end_of_our_step_leaves_no_trap(slurm, login, started, ending):
    node = slurm.host(2)
    node.run("rm -f /tmp/orders /tmp/said; mkfifo -m 666 /tmp/orders")
    script = "srun sh -c 'exec /srv/bin/hammer 2 100 </tmp/orders >/tmp/said'"
    command = as_user(slurm, "sbatch", "--parsable", "-w", "host2", "--wrap", script)
    job = subprocess.check_output(command, text=True).strip()
    orders = Lines(node.command("sh", "-c", "exec cat >/tmp/orders"))
    started.append(orders)
    until(lambda: node.run("cat /tmp/said 2>/dev/null", check=False), "the job to start")

    with ssh_refused(slurm, 2):
        sh = login("--heartbeat", "3s" if ending == "silence" else "20s")
        sh(f"expCreate -v running -j {job} hooks=kernel")
    for function in ("main", "_start", "_init", "_fini"):  # these use up the hardware's four
        sh(f"setBreak hammer:{function}")
    assert sh("setBreak target if arg0 < 0")[0]["kind"] == "software"
    assert "Slurm step" in sh.warnings
    (agent,) = node.pids("expsh-hostd")
    (tracer,) = node.pids("expsh-tracer")
    first = min(node.ours())
    node.kill(agent, tracer, signal="STOP")
    if ending == "agent":
        node.kill(agent)
    elif ending == "step":
        slurm.host(1).run(f"scancel -s TERM {job}.1")
        until(lambda: "ShdPnd:\t0000000000004000" in node.run(f"cat /proc/{agent}/status"))
        node.kill(agent, signal="CONT", check=False)
    elif ending == "shell":
        slurm.host(1).kill(*slurm.host(1).pids("expsh"))
    else:
        sh.event("host_lost")
    if ending in ("agent", "step"):
        until(lambda: agent not in node.ours())
    # The test hosts' Slurm loses track of orphans. With cgroups, as on real clusters, it kills them
    # as soon as the step's first process has gone.
    left = node.ours()
    if left and first not in left:
        node.kill(*left, check=False)
    node.kill(agent, tracer, signal="CONT", check=False)
    until(lambda: not node.ours())
    orders.process.stdin.close()
    until(lambda: not node.pids("hammer"))
    assert node.run("cat /tmp/said").split()[-1] == "ok"


@pytest.mark.parametrize(
    "launch",
    [
        "mpirun.openmpi --mca plm_rsh_agent ssh -H host1,host2:2 -np 3 /srv/bin/ranks.openmpi",
        # MPICH's MPI_Finalize often hangs over TCP by itself, so its ranks share a host.
        "mpirun.mpich -hosts host2 -genv UCX_TLS self,sm -np 2 /srv/bin/ranks.mpich 25 : -np 1 /srv/bin/ranks.mpich",
        "srun -J sh -N2 -n3 --mpi=pmix /srv/bin/ranks.openmpi",
    ],
    ids=["openmpi", "mpich", "srun"],
)
@pytest.mark.matrix
def test_a_launcher_gives_its_ranks(slurm, login, launch, tmp_path):
    with open(tmp_path / "output", "w") as output:
        sh = login(stderr=output)
    sh(f"expCreate -f '{launch} 25' mpi")
    assert sorted(row["rank"] for row in sh("list -v ranks")) == [0, 1, 2]
    assert sh("list -v ranks -r 2")[0]["host"] == "host2"
    assert {(row["name"][:6], row["state"]) for row in sh("list -v pids")} == {("ranks.", "paused")}
    sh("setBreak -r 2 main")
    assert sh("expGo")[0]["function"] == "main"
    assert sh("expGo")[0] == {"reason": "exited", "experiment": 1, "status": 0}
    waits = by(sh('expView mpi -v ranks where caller == "agree"'), "rank", "seconds")
    assert min(waits[0], waits[1]) > waits.get(2, 0)
    assert by(sh("expView vMPI0"), "function", "caller")["_start"] == ""
    printed = (tmp_path / "output").read_text()
    assert "ok\n" in printed and "expsh-rank" not in printed


def test_a_node_name_that_the_launcher_has_carried_along(slurm, login):
    """In a batch script, MPICH hands the first node's variables to the ranks on all nodes."""
    sh = login()
    launch = "env SLURMD_NODENAME=host1 mpirun.mpich"
    (slurm.shared / "mpirun").write_text(f'#!/bin/sh\nexec {launch} "$@"\n')
    (slurm.shared / "mpirun").chmod(0o755)
    sh("expCreate -f '/srv/mpirun -hosts host2,host3 -np 2 sleep 0'")
    assert by(sh("list -v ranks"), "rank", "host") == {0: "host2", 1: "host3"}
    assert sh("expGo")[0]["status"] == 0


@pytest.mark.release
def test_intel_mpi(slurm, login, conda):
    intel = conda("impi_rt")
    shutil.copytree(intel, slurm.shared / "intel", symlinks=True)
    variables = ["I_MPI_ROOT=/srv/intel", "FI_PROVIDER=tcp", "LD_LIBRARY_PATH=/srv/intel/lib"]
    subprocess.run(
        ["mpicc.mpich", "-c", "-D_GNU_SOURCE", ROOT / "tests/programs/ranks.c"], check=True
    )
    program = slurm.shared / "bin/ranks.intel"
    subprocess.run(["cc", "ranks.o", intel / "lib/libmpi.so.12", "-o", program], check=True)
    launch = "/srv/intel/bin/mpiexec -hosts host2,host3 -n 3 -ppn 2 /srv/bin/ranks.intel"
    hosts = {0: "host2", 1: "host2", 2: "host3"}

    sh = login(variables=variables)
    sh(f"expCreate -f '{launch} 25' mpi")
    assert by(sh("list -v ranks"), "rank", "host") == hosts
    assert sh("expGo")[0]["status"] == 0
    assert sh('expView mpi where caller == "agree"')[0]["function"].endswith("MPI_Allreduce")

    script = f"env {' '.join(variables)} {launch} -1"
    job = submit(slurm, "-N2 -n4 -w host[2-3]", script, "ranks.intel", 3)
    sh(f"expCreate -v running -j {job} mpi")
    assert by(sh("list -v ranks"), "rank", "host") == hosts
    assert {row["name"] for row in sh("list -v pids")} == {"ranks.intel"}


def test_a_launcher_that_fails(slurm, login):
    sh = login()
    assert "no word after mpirun is a program" in sh.fails("expCreate -f 'mpirun -np 2 absent'")
    assert "status 1 before all its ranks" in sh.fails("expCreate -f 'srun -p none true'")
    assert sh("list -v exp") == []
