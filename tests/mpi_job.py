"""MPI ranks on one test host, which take their orders from files in a folder."""

import re

from harness import PATIENCE, Lines, until


class Job(Lines):
    OPEN_MPI = [
        "--oversubscribe",
        "--mca",
        "mpi_yield_when_idle",
        "1",
        "--mca",
        "btl",
        "self,vader",
    ]
    OPEN_MPI += ["--mca", "pml", "ob1,monitoring", "--mca", "io", "romio321"]
    MPICH = ["-genv", "UCX_TLS", "self,sm"]

    def __init__(self, host, folder, mpi, ranks, *command):
        options = self.OPEN_MPI if mpi == "openmpi" else self.MPICH
        launch = [f"mpirun.{mpi}", *options, "-np", ranks, *command]
        script = f'cd {folder} && HOME={folder} "$@"; exit $?'
        super().__init__(host.command("sh", "-c", script, "sh", *launch))
        self.host = host
        self.folder = host.root / folder[1:]
        self.pids = [int(self.line().split()[1]) for _ in range(ranks)]
        self.target = f"-h {host.login} -p {','.join(map(str, self.pids))}"

    def touch(self, name):
        (self.folder / name).touch()

    def read(self, name):
        until((self.folder / str(name)).exists, f"the file {name}")
        return (self.folder / str(name)).read_text()

    def is_free(self):
        states = self.host.run(
            f"cd /proc; cat {' '.join(f'{pid}/task/*/status' for pid in self.pids)}"
        )
        return not re.search(r"^State:\t[tT]|^TracerPid:\t[1-9]", states, re.MULTILINE)

    def verdict(self):
        """Ends the job: "ok" if all of its ranks' own checks have held."""
        self.touch("end")
        said = {self.line() for _ in self.pids}
        status = self.process.wait(PATIENCE)
        return "ok" if said == {"ok"} and status == 0 else f"{said}, with status {status}"

    def finish(self):
        assert self.verdict() == "ok"

    def close(self):
        if self.process.poll() is None:
            self.host.kill(*self.pids, check=False)
            self.process.wait(PATIENCE)
        super().close()
