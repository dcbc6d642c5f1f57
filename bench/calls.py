"""The io collector, beside bpftrace and strace."""

import signal
import subprocess
import time
from typing import Any, Callable, Iterator

from common import WITHOUT_BPF, Figure, medians, running, shell, step_time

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


def io() -> Iterator[Figure]:
    """What a read of /dev/zero takes beyond its own time. bpftrace keeps the same sums and
    histograms."""
    with running("reader") as program, running("crowd", 2) as other:
        bare, *costs = medians(
            5,
            lambda: step_time(program),
            under_io(program, program.target, []),
            lambda: under(program, *BPFTRACE, SUMS % program.pid),
            under_io(program, program.target, WITHOUT_BPF),
            lambda: under(program, "strace", "-cf", "-p", str(program.pid)),
            under_io(program, f"{program.target} -t 0", WITHOUT_BPF),
            under_io(program, other.target, []),
        )
    bpf, traced, ptrace, strace, outside, stranger = ((cost - bare) * 1e6 for cost in costs)
    yield Figure("io adds to a call, with root", "µs", bpf, "bpftrace", traced, goal=0.5)
    yield Figure("io adds to a call, without root", "µs", ptrace, "strace -c", strace, goal=1)
    yield Figure("and to a call by a thread outside its set", "µs", outside)
    yield Figure("With root, it adds to a read by any other process", "µs", stranger)


BENCHMARKS = [io]
