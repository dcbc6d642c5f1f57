"""Usage: workloads.py WHAT BOUNCE_LIBRARY [ROUNDS]. Does one kind of work until its input ends."""

import ctypes
import os
import sys
import threading
import time

ROUNDS = int(sys.argv[3]) if len(sys.argv) > 3 else 20000
bounce = ctypes.PyDLL(sys.argv[2]).bounce
bounce.argtypes, bounce.restype = [ctypes.py_object], ctypes.py_object
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
steps = 0


def spin(rounds):
    total = 0
    # One line, so that all of the loop's time is in one statement.
    # fmt: off
    for _ in [None] * rounds: total ^= 1  # noqa: E701 # LINE: spins
    # fmt: on
    return total


def heavy():
    spin(ROUNDS)
    spin(ROUNDS)
    spin(ROUNDS)


def light():
    spin(ROUNDS)  # LINE: light calls


def split():
    heavy()  # LINE: split calls heavy
    bounce(light)  # LINE: split calls C


def numbers():
    while True:
        yield spin(ROUNDS)


def größe():
    for _ in zip(range(10), numbers()):
        pass


def recurse(depth):
    return recurse(depth - 1) if depth else spin(ROUNDS)


def deep():
    recurse(300)


def fresh():
    """Each function is freed before the next is made, and so often has the same address."""
    for name in "first", "other":
        space = {"spin": spin}
        exec(f"def {name}(): by_{name}()", space)
        space[f"by_{name}"] = {"first": heavy, "other": light}[name]
        space[name]()
        space.clear()


def nap():
    time.sleep(600)  # LINE: naps


def write_some():
    with open(os.devnull, "wb", buffering=0) as sink:
        sink.write(b"x")  # LINE: writes


def leak_some():
    libc.malloc(100000)  # LINE: leaks


def calls():
    write_some()
    leak_some()
    libc.getppid()  # LINE: probed
    time.sleep(0.005)


def hold(mutex):
    libc.pthread_mutex_lock(mutex)  # LINE: locks
    time.sleep(0.005)
    libc.pthread_mutex_unlock(mutex)


def contend():
    mutex = ctypes.create_string_buffer(64)
    other = threading.Thread(target=hold, args=[mutex])
    other.start()
    hold(mutex)
    other.join()


def repeat(work):
    global steps
    while True:
        work()
        steps += 1


def start(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


def main(what):
    if what == "forked":
        if os.fork():
            sys.exit(os.wait()[1])
        print("ready", os.getpid(), flush=True)
        start(lambda: (sys.stdin.read(), os._exit(0)))
        repeat(split)
    if what == "threads":
        # A thread that waits for the GIL wakes at this interval, and may then wait for a core.
        sys.setswitchinterval(0.1)
        start(repeat, heavy)
        start(repeat, größe)
        start(nap)
    else:
        start(repeat, globals()[what])
    print("ready", os.getpid(), flush=True)
    for order in sys.stdin:
        if order == "crash\n":
            ctypes.string_at(8)  # LINE: crashes
        print(steps, time.process_time(), flush=True)
    print("ok", flush=True)
    os._exit(0)


main(sys.argv[1])
