"""The io collector, beside bpftrace and strace."""

import signal
import subprocess
import time
from typing import Any, Callable, Iterator

from common import PROGRAMS, WITHOUT_ROOT, Figure, medians, running, shell, step_time
from harness import Program

MOUNTED = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'
BPFTRACE = ["unshare", "-m", "sh", "-c", MOUNTED, "sh", "bpftrace", "-e"]
SUMS = """
tracepoint:syscalls:sys_enter_read /pid == %d/ { @began[tid] = nsecs; @fd[tid] = args->fd; }
tracepoint:syscalls:sys_exit_read /@began[tid]/ {
    @calls[tid, @fd[tid]] = count(); @bytes[tid, @fd[tid]] = sum(args->ret);
    @time[tid, @fd[tid]] = sum(nsecs - @began[tid]);
    @sizes = hist(args->ret); @latencies = hist(nsecs - @began[tid]); delete(@began[tid]);
}
"""


def under(program: Any, *command: str) -> float:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as peer:
        time.sleep(3 if "bpftrace" in command else 0.5)
        cost = step_time(program)
        assert peer.poll() is None, f"{command} has failed"
        peer.send_signal(signal.SIGINT)
    return cost


def under_io(program: Any, target: str, prefix: list[Any]) -> Callable[[], float]:
    def measure() -> float:
        with shell(f"expCreate -v running {target} io", "wait 300ms", prefix=prefix):
            return step_time(program)

    return measure


def reported_duration(program: Any) -> float:
    with shell(f"expCreate -v running {program.target} io", "wait 1s", prefix=WITHOUT_ROOT) as sh:
        (row,) = sh("expView io")
        return row["seconds"] / row["calls"]


def io() -> Iterator[Figure]:
    """What a read of /dev/zero takes beyond its own time. bpftrace has root, and keeps the same sums
    and histograms. Root without capabilities stands for a user."""
    program = Program([*WITHOUT_ROOT, PROGRAMS / "reader"])
    with running("crowd", 2) as other:
        bare, reported, *costs = medians(
            3,
            lambda: step_time(program),
            lambda: reported_duration(program),
            under_io(program, program.target, WITHOUT_ROOT),
            under_io(program, f"{program.target} -t 0", WITHOUT_ROOT),
            under_io(program, program.target, []),
            lambda: under(program, *BPFTRACE, SUMS % program.pid),
            under_io(program, f"{program.target} hooks=ptrace", WITHOUT_ROOT),
            lambda: under(program, "strace", "-cf", "-p", str(program.pid)),
            under_io(program, other.target, []),
        )
    program.close()
    jumps, outside, bpf, traced, ptrace, strace, stranger = ((cost - bare) * 1e6 for cost in costs)
    yield Figure("io adds to a call, without root", "µs", jumps, "bpftrace", traced, goal=0.15)
    yield Figure("The duration that it reports", "µs", reported * 1e6, "undisturbed", bare * 1e6, 2)
    yield Figure("It adds to a call by a thread outside its set", "µs", outside)
    yield Figure("io adds to a call, with root", "µs", bpf, "bpftrace", traced, goal=0.5)
    yield Figure("and to a read by any other process", "µs", stranger)
    yield Figure("io adds to a call, by ptrace", "µs", ptrace, "strace -c", strace, goal=1)


BENCHMARKS = [io]
