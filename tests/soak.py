#!/usr/bin/python3
"""Kills a part of expsh, or cuts its link, at a random moment, and sees what becomes of the program.

As root:  tests/soak.py [ROUNDS [SEED [KIND...]]]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import IS_ARM64, Cluster, Lines, Program, Shell, until
from mpi_job import Job

# Each kind's accounts, and the parameter that makes its breakpoints of that kind.
KINDS = {
    "hardware": (["user", "root"], "hooks=kernel"),
    "jump": (["noperf", "rootnoperf"], "hooks=auto"),
    "software": (["noperf", "rootnoperf"], "hooks=kernel"),
}
# The collectors that have rounds of their own, each on a program that keeps it busy.
COLLECTORS = {
    "mem": "mem sample_bytes=2000",
    "locks": "locks",
    "mpit": "mpit",
    "hwc": "hwc event=page-faults period=10 stacks=1",
}
if IS_ARM64:  # it has no hardware breakpoints, and its test guest has no MPI
    del KINDS["hardware"], COLLECTORS["mpit"]
    KINDS["jump"][0].extend(["user", "root"])
COLLECTOR_STATES = ["running", "patching"]
STATES = ["paused", "running", "cycling", "hammering"]
JUMP_STATES = ["injecting", "patching"]
PROBE = "setProbe max_cost=100 'target:entry, usleep:return { @ = quantize(timestamp) }'"
VICTIMS = ["shell", "agent", "tracer", "all three", "sshd", "link"]


def prepare(sh, program, kind, state, chance):
    function = chance.choice(["target", "awkward"])
    sh(f"expCreate {program.target} {KINDS[kind][1]}")
    if state == "patching":
        sh("expAttach io")
    if state in JUMP_STATES:
        sh("expGo &")
        return
    sh("expAttach pcsamp io" if kind == "jump" else "expAttach pcsamp")
    (placed,) = sh(
        f"setBreak {function} if arg0 < 0"
        if state == "hammering"
        else "setBreak main"
        if state == "running"
        else f"setBreak {function}"
    )
    assert placed["kind"] == kind
    sh("expGo" if state == "paused" else "expGo &")


def await_the_moment(sh, program, state, chance):
    """The first injection takes under a millisecond, soon after the threads have been seized."""
    if state == "injecting":
        sh.send(PROBE)
        status = program.proc / "status"
        while "TracerPid:\t0\n" in status.read_text() and not sh.has_spoken(0):
            pass
        time.sleep(chance.uniform(0, 0.002))
        return
    if state == "cycling":
        sh.send("\n".join(["expGo"] * 250))
    if state == "patching":
        sh.send(
            "\n".join(
                [PROBE, "expSetParam metadata=1", "clearProbe *", "expSetParam metadata=0"] * 50
            )
        )
    time.sleep(chance.uniform(0, 0.05))


class BusyProgram(Program):
    """Has been given its orders in advance."""

    def __init__(self, host, name, orders):
        super().__init__([f"/srv/bin/{name}"], host)
        self.unanswered = len(orders)
        self.send("\n".join(orders))

    def verdict(self):
        for _ in range(self.unanswered):
            answer = self.line()
            if not answer or answer.startswith("FAILED"):
                return answer or "died"
        return super().verdict()


def start_program(host, kind, state, chance):
    if kind == "mpit":
        folder = host.run("mktemp -d; chmod 777 /tmp/tmp.*").strip()
        return Job(host, folder, "openmpi", 4, "/srv/bin/traffic.openmpi", folder, "repeat")
    if kind == "mem":
        return BusyProgram(host, "heap", ["leak", "spin"] + ["all", "hand over"] * 100)
    if kind == "locks" and chance.randrange(2):
        return BusyProgram(host, "regions.gcc", ["endless"])
    if kind == "locks":
        return BusyProgram(host, "contends", ["mutex", "rwlock", "condition", "futex"] * 4)
    if kind == "hwc":
        return BusyProgram(host, "touches", ["go"] * 30)
    pause = 20 if state == "hammering" else 500
    return Program(["/srv/bin/hammer", 4, pause, chance.randrange(2)], host)


def prepare_collector(sh, program, kind, state, chance):
    sh(f"expCreate -v running {program.target} {COLLECTORS[kind]}")
    if state == "patching":
        sh.send("\n".join([f"expDetach {kind}", f"expAttach {kind}"] * 50))
    time.sleep(chance.uniform(0, 0.3))


def aim(sh, host, victim, killer):
    """Returns a function that strikes without delay. The killer is a shell on the host."""
    if victim == "shell":
        return sh.process.kill
    if victim == "link":
        return host.cut
    pids = {
        "agent": lambda: host.pids("expsh-hostd"),
        "tracer": lambda: host.pids("expsh-tracer"),
        "all three": host.ours,
        "sshd": host.sessions,
    }[victim]()
    return lambda: killer.send(f"kill -KILL {' '.join(map(str, pids))} 2>/dev/null")


def outcome(program):
    try:
        if program.is_free():
            return program.verdict()
        return "left stopped or traced"
    except FileNotFoundError:
        return program.verdict()


def has_left(host):
    try:
        return until(lambda: not host.ours())
    except AssertionError:
        host.kill(*host.ours(), check=False)
        return False


def end_shell_after_agent(sh, host, struck):
    """The commands that are still queued connect again, and so bring a new agent. The shell is
    ended once the struck one has left by itself."""
    until(lambda: not struck & set(host.ours()), "the struck agent to leave")
    sh.process.kill()


def one_round(cluster, number, kind, state, victim, chance):
    host = cluster.host(number, "user" if kind in COLLECTORS else chance.choice(KINDS[kind][0]))
    killer = Lines(host.command("sh", as_root=True))
    program = start_program(host, kind, state, chance)
    sh = Shell(
        "--ssh-config",
        cluster.config,
        "--heartbeat",
        "2s" if victim == "link" else "20s",
        stderr=subprocess.DEVNULL,
    )
    try:
        (prepare_collector if kind in COLLECTORS else prepare)(sh, program, kind, state, chance)
        strike = aim(sh, host, victim, killer)
        if kind in COLLECTORS:
            struck = set(host.ours())
            strike()
            end_shell_after_agent(sh, host, struck)
        else:
            await_the_moment(sh, program, state, chance)
            strike()
        return outcome(program) if has_left(host) else "expsh stayed on the host"
    finally:
        if victim == "link":
            host.mend()
        sh.close()
        program.close()
        killer.process.communicate()


def is_acceptable(kind, state, victim, result):
    """A thread at a software breakpoint dies with the tracer. Nothing else may go wrong."""
    at_risk = (
        kind == "software"
        and victim in ("tracer", "all three")
        and state in ("cycling", "hammering")
    )
    return result == "ok" or (at_risk and result == "died with status 133")


def states_of(kind):
    return COLLECTOR_STATES if kind in COLLECTORS else STATES + JUMP_STATES * (kind == "jump")


def all_cases(kinds=KINDS):
    return [
        (kind, state, victim) for kind in kinds for state in states_of(kind) for victim in VICTIMS
    ]


def soak(cluster, cases, rounds, seed):
    plan = [cases[i % len(cases)] for i in range(rounds)]
    random.Random(seed).shuffle(plan)

    def on_host(number):
        chance = random.Random(seed + number)
        return [
            (*case, one_round(cluster, number, *case, chance)) for case in plan[number - 1 :: 3]
        ]

    # On one emulated core, rounds side by side would miss their heartbeats.
    with ThreadPoolExecutor(3 if os.cpu_count() > 1 else 1) as pool:
        return Counter(result for results in pool.map(on_host, (1, 2, 3)) for result in results)


def main(rounds=1000, seed=1, *kinds):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EXPSH_DB_DIR"] = folder
        cluster = Cluster(f"{folder}/cluster", 3)
        try:
            results = soak(cluster, all_cases(kinds or KINDS | COLLECTORS), int(rounds), int(seed))
        finally:
            cluster.stop()
    for case, count in sorted(results.items()):
        print(f"{count:5}  " + "".join(f"{word:12}" for word in case))
    return not all(is_acceptable(*case) for case in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
