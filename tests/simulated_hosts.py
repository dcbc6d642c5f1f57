"""Busy hosts that exist only as the load generator of bench/load, for tests and benchmarks."""

import os
from pathlib import Path

from harness import EXPSH, PATIENCE, Lines, Shell

GENERATOR = Path(EXPSH).with_name("load-generator")


def capped(megabytes):
    """The start of a command that limits its memory. Sanitizers reserve terabytes."""
    return [] if "sanitized" in EXPSH else ["prlimit", f"--data={megabytes << 20}"]


class SimulatedHosts:
    """A shell, `sh`, that is attached to one rank on each of the hosts n1, n2 and so on."""

    def __init__(self, count, threads=64, lines=100, collector="pcsamp"):
        socket = f"load-{os.getpid()}-{id(self)}"
        self.generator = Lines([*capped(512), GENERATOR, "serve", socket, threads, lines])
        assert self.generator.line() == "ready"
        self.sh = Shell("--launcher", f"{GENERATOR} connect {socket}", prefix=capped(4096))
        self.creation = f"expCreate -v running -h n[1-{count}] -n solver {collector}"

    def __enter__(self):
        try:
            self.sh(self.creation)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self.sh.end()
            self.generator.process.stdin.close()
            assert self.generator.process.wait(PATIENCE) == 0
        finally:
            self.sh.close()
            self.generator.close()

    def samples(self):
        """How many the hosts have had by their own count, whether sent or not."""
        self.generator.send("")
        return int(self.generator.line())
