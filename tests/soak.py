#!/usr/bin/python3
"""Kills a part of expsh, or cuts its link, at a random moment, and sees what becomes of the program.

As root:  tests/soak.py [ROUNDS [SEED]]
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster, Program, Shell, until

KINDS = {"hardware": ["user", "root"], "software": ["noperf", "rootnoperf"]}
STATES = ["paused", "running", "cycling", "hammering"]
VICTIMS = ["shell", "agent", "tracer", "all three", "sshd", "link"]


def prepare(sh, program, state, chance):
    function = chance.choice(["target", "awkward"])
    sh(f"expCreate {program.target} pcsamp")
    sh(
        f"setBreak {function} if arg0 < 0"
        if state == "hammering"
        else "setBreak main"
        if state == "running"
        else f"setBreak {function}"
    )
    sh("expGo" if state == "paused" else "expGo &")
    if state == "cycling":
        sh.send("\n".join(["expGo"] * 250))


def strike(sh, host, victim):
    if victim == "shell":
        sh.process.kill()
    elif victim == "link":
        host.cut()
    else:
        host.kill(
            *{
                "agent": lambda: host.pids("expsh-hostd"),
                "tracer": lambda: host.pids("expsh-tracer"),
                "all three": host.ours,
                "sshd": host.sessions,
            }[victim](),
            check=False,
        )


def outcome(program):
    try:
        if program.is_free():
            return program.verdict()
        return "left stopped or traced"
    except FileNotFoundError:
        return program.verdict()


def one_round(cluster, number, kind, state, victim, chance):
    host = cluster.host(number, chance.choice(KINDS[kind]))
    program = Program(
        ["/srv/bin/hammer", 4, 20 if state == "hammering" else 500, chance.randrange(2)], host
    )
    sh = Shell(
        "--ssh-config",
        cluster.config,
        "--heartbeat",
        "2s" if victim == "link" else "20s",
        stderr=subprocess.DEVNULL,
    )
    try:
        prepare(sh, program, state, chance)
        time.sleep(chance.uniform(0, 0.05))
        strike(sh, host, victim)
        until(lambda: not host.ours(), "expsh to leave the host")
        return outcome(program)
    finally:
        if victim == "link":
            host.mend()
        sh.close()
        program.close()


def is_acceptable(kind, state, victim, result):
    """A thread at a software breakpoint dies with the tracer. Nothing else may go wrong."""
    at_risk = (
        kind == "software"
        and victim in ("tracer", "all three")
        and state in ("cycling", "hammering")
    )
    return result == "ok" or (at_risk and result == "died with status 133")


def soak(cluster, rounds, seed):
    cases = [(kind, state, victim) for kind in KINDS for state in STATES for victim in VICTIMS]
    plan = [cases[i % len(cases)] for i in range(rounds)]
    random.Random(seed).shuffle(plan)

    def on_host(number):
        chance = random.Random(seed + number)
        return [
            (*case, one_round(cluster, number, *case, chance)) for case in plan[number - 1 :: 3]
        ]

    with ThreadPoolExecutor() as pool:
        return Counter(result for results in pool.map(on_host, (1, 2, 3)) for result in results)


def main(rounds=1000, seed=1):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["EXPSH_DB_DIR"] = folder
        cluster = Cluster(f"{folder}/cluster", 3)
        try:
            results = soak(cluster, int(rounds), int(seed))
        finally:
            cluster.stop()
    for case, count in sorted(results.items()):
        print(f"{count:5}  " + "".join(f"{word:12}" for word in case))
    return not all(is_acceptable(*case) for case in results)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
