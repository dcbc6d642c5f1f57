"""A Slurm job as a rule: its steps join as they start, with or without a shell."""

import re
import subprocess

import pytest
import test_clusters
from harness import EXPSH, PATIENCE, ROOT, by, until
from test_clusters import as_user, running, ssh_refused

slurm, login = test_clusters.slurm, test_clusters.login
USED = "/srv/used"
# A task's total is exact but for its last sample's period, which must be small beside the task.
USERTIME = ["usertime", "sampling_rate=200"]
THREE_STEPS = (
    f"srun -N2 -n2 /srv/bin/shift 1 {USED}; srun -N1 -n1 /srv/bin/shift 1.5 {USED}; "
    f"srun -N2 -n2 /srv/bin/shift 1 {USED}"
)


@pytest.fixture(autouse=True)
def clean_slate(slurm):
    yield
    slurm.host(1).run(f"rm -rf {USED}* /srv/spools /srv/*.expdb* /srv/go /tmp/*.expdb*")


@pytest.fixture
def laptop(slurm, login, open_shell):
    """Opens a shell on a machine that has no Slurm."""
    return lambda *arguments: open_shell(*arguments, config=slurm.config)


def sbatch(slurm, script, *options):
    command = as_user(slurm, "sbatch", "--parsable", "-w", "host[2-3]", *options, "--wrap", script)
    return subprocess.check_output(command, text=True).strip()


def release(slurm, job):
    slurm.host(1).run(f"scontrol release {job}")


def release_attended(slurm, sh, job):
    """Lets a job start, and holds its first step until the agents have found both its tasks."""
    (slurm.shared / "used.hold").touch()
    release(slurm, job)
    until(lambda: sh("wait 100ms") and len(sh("list -v ranks")) == 2, "the tasks to join")
    (slurm.shared / "used.hold").unlink()


def release_unattended(slurm, job):
    (slurm.shared / "used.hold").touch()
    release(slurm, job)
    until(lambda: spools_with(slurm, b"shift") == 2, "the agents to find the tasks")
    (slurm.shared / "used.hold").unlink()


def spools_with(slurm, text):
    return sum(text in path.read_bytes() for path in slurm.shared.glob("spools/*/*.spool"))


def await_end(slurm):
    until(lambda: not slurm.host(1).run("squeue -h"), "the job to end")


def own_counts(slurm):
    """The CPU time of each step, as its tasks have counted it."""
    used = {}
    for line in (slurm.shared / "used").read_text().splitlines():
        step, seconds = line.split()
        used[step] = used.get(step, 0) + float(seconds)
    return used


def assert_all_is_counted(slurm, sh, steps, view="pcsamp"):
    used = own_counts(slurm)
    assert len(used) == steps
    measured = by(sh(f"expView {view} -v steps -n shift"), "step", "seconds")
    assert measured == pytest.approx(used, rel=0.02)


@pytest.mark.once
def test_steps_join_as_they_start(slurm, login):
    job = sbatch(slurm, THREE_STEPS, "--hold")
    sh = login()
    assert sh(f"expCreate -j {job} pcsamp")[0]["state"] == "waiting"
    assert sh("expStatus")[0]["jobs"] == [{"job": job, "login": "localhost", "state": "pending"}]
    assert "waiting for the tasks of job" in sh.fails("expStack")
    release_attended(slurm, sh, job)
    assert sh("expGo")[0]["reason"] == "exited"
    assert_all_is_counted(slurm, sh, 3)
    assert {event["step"] for event in sh.seen("joined")} == set(own_counts(slurm))
    assert sh(f"expView pcsamp -j {job}.1 -v ranks")[0]["rank"] == 0
    assert "-v steps sums over" in sh.fails("expView pcsamp -v steps,ranks")
    assert sh("expStatus")[0]["gaps"] == []
    assert not sh.seen("warning")


def test_the_batch_script_is_a_step_of_its_own(slurm, login):
    job = sbatch(slurm, f"srun -N2 -n2 /srv/bin/shift 1 {USED}; /srv/bin/shift 1 {USED}", "--hold")
    sh = login()
    sh(f"expCreate -j {job} pcsamp")
    release_attended(slurm, sh, job)
    sh("wait")
    assert_all_is_counted(slurm, sh, 2)


def test_later_steps_follow_the_commands(slurm, login):
    gate = "until [ -e /srv/go ]; do sleep 0.1; done; rm /srv/go"
    step = f"{gate}; srun -N2 -n2 /srv/bin/shift 0.3 {USED}"
    job = sbatch(slurm, "; ".join([step] * 4))
    until(lambda: "R" in slurm.host(1).run("squeue -h -o %t"))
    sh = login()

    def run_step():
        count = len(own_counts(slurm)) if (slurm.shared / "used").exists() else 0
        slurm.host(1).run("touch /srv/go; chown user /srv/go")
        until(lambda: (slurm.shared / "used").exists() and len(own_counts(slurm)) > count)
        until(lambda: not running(slurm, "shift"))

    def steps(view):
        return {row["step"] for row in sh(f"expView {view} -v steps -n shift")}

    sh(f"expCreate -v running -j {job} -n shift pcsamp")
    assert "no task of job" in sh.warnings
    run_step()
    sh("expDetach pcsamp")
    sh("expAttach usertime")
    run_step()
    sh("expDetach")
    run_step()
    sh("expEnable")
    run_step()
    assert sh("wait")[0]["reason"] == "exited"
    first, second, _, fourth = sorted(own_counts(slurm))
    assert steps("pcsamp") == {first} and steps("usertime") == {second, fourth}


@pytest.mark.once
def test_a_job_is_fetched_after_its_nodes_are_closed(slurm, laptop):
    job = sbatch(slurm, THREE_STEPS, "--hold")
    sh = laptop()
    sh(f"expCreate -j {job}@host1 pcsamp")
    sh("expSave -f run.expdb")
    sh("expSetParam unattended=1h spool_dir=/srv/spools")
    sh.close()

    release_unattended(slurm, job)
    await_end(slurm)
    for node in (slurm.host(2), slurm.host(3)):
        if left := node.ours():
            node.kill(*left, check=False)
        node.run("rm -rf /tmp/.expsh-*")
    with ssh_refused(slurm, 2, 3):
        sh = laptop("run.expdb")
        sh("expEnable")
        assert not sh.warnings
        assert_all_is_counted(slurm, sh, 3)
        (status,) = sh("expStatus")
        assert (status["state"], status["gaps"]) == ("exited", [])
        assert sh.end() == 0
    assert not list((slurm.shared / "spools").iterdir())


@pytest.mark.release
def test_a_running_job_is_left_and_taken_up_again(slurm, laptop):
    (slurm.shared / "used.hold").touch()
    job = sbatch(slurm, THREE_STEPS, "--hold")
    arguments = ["-j", f"{job}@host1", "-o", "run.expdb", "unattended=1h", *USERTIME]
    with ssh_refused(slurm, 3):
        one_shot = laptop(*arguments, "spool_dir=/srv/spools")
        assert one_shot.reply()["rows"][0]["state"] == "waiting"
        assert one_shot.end() == 0
        release(slurm, job)
        until(lambda: running(slurm, "shift") == 2, "the first step")

        sh = laptop("run.expdb")
        sh("expEnable")
        until(lambda: sh("wait 100ms") and len(sh("list -v ranks")) == 2)
        assert {member["host"] for row in sh("expStack") for member in row["members"]} == {
            "host2",
            "host3",
        }
        sh.close()
        (slurm.shared / "used.hold").unlink()
        await_end(slurm)
        sh = laptop("run.expdb")
        sh("expEnable")
    assert_all_is_counted(slurm, sh, 3, "usertime")


def test_a_spool_that_would_not_survive_is_warned_of(slurm, login):
    job = sbatch(slurm, "true", "--hold")
    sh = login()
    sh(f"expCreate -j {job} pcsamp")
    sh("expSave -f run.expdb")
    sh("expSetParam unattended=1h")
    assert "wiped and closed" in sh.warnings and "spool_dir=DIR" in sh.warnings
    sh("expDetach")


@pytest.mark.release
def test_a_requeued_job_keeps_both_runs(slurm, laptop):
    (slurm.shared / "used.hold").touch()
    job = sbatch(slurm, f"srun -N2 -n2 /srv/bin/shift 0.5 {USED}", "--hold", "--requeue")
    sh = laptop()
    sh(f"expCreate -j {job}@host1 pcsamp")
    sh("expSave -f run.expdb")
    sh("expSetParam unattended=1h spool_dir=/srv/spools")
    sh.close()
    release(slurm, job)
    until(lambda: spools_with(slurm, b"shift") == 2, "the first run")
    until(lambda: all("S" in slurm.host(n).run("ps -C shift -o s=") for n in (2, 3)))
    slurm.host(1).run(f"scontrol requeuehold {job}")
    until(lambda: slurm.host(1).run("squeue -h -o %t").strip() == "PD")
    # Slurm's nodes refuse a job that comes back within the second in which it was requeued.
    slurm.host(1).run(f"scontrol update job {job} StartTime=now+2 ReqNodeList=host[3-4]")
    release(slurm, job)
    until(lambda: spools_with(slurm, b"shift") == 4, "the second run")
    (slurm.shared / "used.hold").unlink()
    await_end(slurm)

    sh = laptop("run.expdb")
    sh("expEnable")
    rows = sh("expView pcsamp -v processes -n shift")
    assert sorted(row["host"] for row in rows) == ["host2", "host3", "host3", "host4"]
    assert [row["seconds"] for row in rows] == pytest.approx([0.5] * 4, rel=0.05)


@pytest.mark.once
def test_a_failed_query_is_not_the_end_of_the_job(slurm, login):
    """squeue is replaced by one that counts its calls, and fails while the controller is busy."""
    folder = slurm.shared / "spools"
    folder.mkdir()
    folder.chmod(0o777)
    (folder / "squeue").write_text(
        "#!/bin/sh\necho >>/srv/spools/calls\n"
        '[ -e /srv/spools/busy ] || exec /usr/bin/squeue "$@"\n'
        "echo 'Socket timed out on send/recv operation' >&2; exit 1\n"
    )
    (folder / "squeue").chmod(0o755)
    job = sbatch(slurm, f"srun -N2 -n2 /srv/bin/shift 1 {USED}", "--hold")
    sh = login(variables=["PATH=/srv/spools:/usr/bin:/bin"])
    sh(f"expCreate -j {job} pcsamp")
    (folder / "busy").touch()
    assert "is unknown: squeue failed: Socket timed out" in sh.event("warning")["message"]
    (status,) = sh("expStatus")
    assert (status["state"], status["jobs"][0]["state"]) == ("waiting", "unknown")
    (folder / "busy").unlink()
    until(lambda: sh("wait 100ms") and sh("expStatus")[0]["jobs"][0]["state"] == "pending")
    release_attended(slurm, sh, job)
    assert sh("wait")[0]["reason"] == "exited"
    assert_all_is_counted(slurm, sh, 1)
    assert len((folder / "calls").read_text()) < 20


def one_shot(slurm, *words):
    command = as_user(slurm, *words)
    subprocess.run(command, check=True, timeout=PATIENCE, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("allocation", ["", "salloc -N2 -w host[2-3]"], ids=["own", "salloc"])
@pytest.mark.matrix
def test_a_launched_script_gives_its_ranks(slurm, login, allocation):
    script = slurm.shared / "used.sh"
    steps = THREE_STEPS.replace("srun", "srun -x host1")
    script.write_text(f"#!/bin/sh\n{steps}\n")
    script.chmod(0o755)
    one_shot(slurm, *allocation.split(), EXPSH, "-o", "run.expdb", *USERTIME, "--", "/srv/used.sh")
    assert_all_is_counted(slurm, login("run.expdb"), 3, "usertime")


def test_a_launcher_behind_time_gives_its_ranks(slurm, login):
    launch = f"time srun -N2 -n2 -x host1 /srv/bin/shift 1 {USED}"
    one_shot(slurm, EXPSH, "-o", "run.expdb", "pcsamp", "--", *launch.split())
    assert_all_is_counted(slurm, login("run.expdb"), 1)


@pytest.mark.release
def test_the_manuals_batch_script_leaves_its_data_when_killed(slurm, login):
    manual = (ROOT / "docs/clusters.md").read_text()
    (recipe,) = re.findall(r"^    #!/bin/sh\n(?:    .*\n)+", manual, re.M)
    recipe = re.sub(r"^    ", "", recipe, flags=re.M).replace("expsh ", f"{EXPSH} ")
    (slurm.shared / "used.batch").write_text(recipe)
    (slurm.shared / "spools").mkdir()
    (slurm.shared / "spools").chmod(0o777)
    steps = slurm.shared / "spools/steps.sh"
    steps.write_text(f"#!/bin/sh\nsrun /srv/bin/shift 2 {USED}\nsrun /srv/bin/shift 1000 {USED}\n")
    steps.chmod(0o755)
    options = ["--parsable", "-N2", "-w", "host[2-3]", "-D", "/srv/spools", "/srv/used.batch"]
    job = subprocess.check_output(as_user(slurm, "sbatch", *options), text=True).strip()

    def seconds_used():
        pids = slurm.host(3).pids("shift")
        return pids and int(slurm.host(3).run(f"ps -o times= -p {pids[0]} || echo 0"))

    until(lambda: (seconds_used() or 0) >= 3, "the second step")
    slurm.host(1).run(f"scancel {job}")
    await_end(slurm)
    sh = login(f"/srv/spools/run-{job}.expdb")
    measured = by(sh("expView usertime -v steps -n shift"), "step", "seconds")
    ((first, used),) = own_counts(slurm).items()
    assert measured.pop(first) == pytest.approx(used, rel=0.02)
    assert list(measured.values())[0] > 2
