"""Experiments for the page's tests, whose every figure is known."""

import time

from made_up import SLICE, MadeUp

SLICES = 40
TEMPLATE = "store::Table<" + ", ".join(["std::map<std::string, std::vector<long> >"] * 30) + ">"
METHODS = [f"{TEMPLATE}::{name}(int)" for name in ("get", "put", "erase", "scan", "sort", "grow")]


def add_samples(made, slice_, thread, samples, *stack, library="app"):
    frame = None
    for line, function in enumerate(stack, 10):
        frame = made.frame(function, frame, library, f"{library}.c", line)
    made.add("usertime", slice_, thread, frame, samples=samples, seconds=samples * 10_000)


def add_io(made, slice_, thread, file, size, calls, nanoseconds, error=""):
    bucket = 1 << size.bit_length() >> 1
    keys = {"call": "write", "file": file, "error": error, "size": bucket, "latency": 1024}
    figures = {"calls": calls, "bytes": calls * size, "seconds": nanoseconds, "failed": 0}
    made.add("io", slice_, thread, None, **keys, **figures)


def keep_only(made, *collectors):
    """Collectors are numbered without gaps, so only those after the last one named can go."""
    last = max(made.ids[name] for name in collectors)
    made.query("DELETE FROM collectors WHERE id > ?", last)
    for table in ("fields", "views", "params"):
        made.query(f"DELETE FROM {table} WHERE collector > ?", last)


def two_phases(path, program="app", has_pause=False, is_uneven=False):
    """Two hosts with two threads each. Halfway, `load` gives way to `solve`, and the busiest
    thread becomes the idlest. io has 703 files, of which the one with most bytes is the quickest.
    """
    made = MadeUp(path)
    threads = [made.thread(f"node{r + 1}", r, number) for r in (0, 1) for number in (0, 1)]
    for index, thread in enumerate(threads):
        for collector in ("usertime", "io", "sensors"):
            made.cover(collector, thread, 0, SLICES)
        for slice_ in range(SLICES):
            is_early = slice_ < SLICES // 2
            samples = 8 - 2 * index if is_early else 1 + index
            phase = "load" if is_early else "solve"
            add_samples(made, slice_, thread, samples, "_start", "main", phase, library=program)
            add_samples(made, slice_, thread, 1, "_start", "main", "tick", library=program)
            # Samples stand for a little more than was charged in some slices, and less in others.
            rest = (-2000, 0, 3000, -4000)[(slice_ + index) % 4] if is_uneven else 0
            if rest:
                made.add("usertime", slice_, thread, None, samples=0, seconds=rest)
    for number in range(702):
        add_io(made, number % SLICES, threads[number % 4], f"/data/{number}", 10, 1, 1_000_000)
    add_io(made, 5, threads[0], "/data/largest", 4535, 4914, 1000, "ENOSPC")
    for slice_ in range(SLICES):
        level = -10 - slice_ % 3
        made.add("sensors", slice_, threads[0], None, sensor="a", pulses=1, level=level, readings=1)
    made.query(
        "INSERT INTO views VALUES(?, 1, 'byLevel', 'levels', 'sensor', 2)", made.ids["sensors"]
    )
    made.query(
        "INSERT INTO views VALUES(?, 2, 'inTime', 'over time', 'time', 1)", made.ids["sensors"]
    )
    if has_pause:
        for kind, slice_ in (("pause", 15), ("resume", 25)):
            made.query("INSERT INTO events(time, kind) VALUES(?, ?)", slice_ * SLICE, kind)
    keep_only(made, "sensors")
    return made.save()


def awkward_names(path):
    """Two programs with a _start each, operators, a long template's methods, and deep recursion."""
    made = MadeUp(path)
    first, second = made.thread("node1", 0), made.thread("node1", 1)
    for thread in (first, second):
        made.cover("usertime", thread, 0, 10)
    source = path.with_name("matrix.cpp")
    source.write_text("".join(f"statement_{line}();\n" for line in range(1, 401)))
    start = made.frame("_start", None, "client")

    def add(function, line, samples):
        frame = made.frame(function, start, "client", str(source), line)
        made.add("usertime", 0, first, frame, samples=samples, seconds=samples * 10_000)

    for line in range(20, 300, 10):
        add("Matrix::operator*(int)", line, 30 if line == 250 else 1)
    add("Matrix::operator[](int)", 390, 5)
    for method in METHODS:
        add(method, 5, 23)
    add_samples(made, 5, second, 400, "_start", *["descend"] * 300, "bottom", library="server")
    add_samples(made, 5, second, 200, "_start", "serve", library="server")
    keep_only(made, "usertime")
    return made.save()


def many_threads(path):
    """400 threads in 8 processes for 10 s, each in 30 functions by turns."""
    made = MadeUp(path)
    for number in range(400):
        thread = made.thread(f"node{number // 200}", number // 50, number % 50)
        made.cover("usertime", thread, 0, 100)
        for slice_ in range(100):
            function = f"part_{(slice_ + number) % 30}"
            add_samples(made, slice_, thread, 1 + slice_ % 7, "main", function, "inner")
    keep_only(made, "usertime")
    return made.save()


def many_ranks(path, ranks, solve=80):
    """Each rank sends to its neighbours in a grid 32 wide. Rank 5/8 of the way has more work."""
    made = MadeUp(path)
    made.describe_messages()
    elapsed = 20 + 10 * solve // ranks
    for rank in range(ranks):
        thread = made.thread(f"node{rank // 50}", rank)
        for collector in ("usertime", "post"):
            made.cover(collector, thread, 0, elapsed)
        samples = 100 * solve // ranks + (200 if rank == ranks * 5 // 8 else 0)
        add_samples(made, 0, thread, samples, "main", "solve")
        add_samples(made, 1, thread, 20 + rank % 7, "main", "exchange")
        for distance, size in ((1, 4096), (32, 1024)):
            peer = (rank + distance) % ranks
            keys = {"partners": str(peer), "peer": peer}
            made.add("post", 0, thread, None, **keys, bytes=size, messages=1, message_bytes=size)
    made.query("UPDATE processes SET ended = 1")
    return made.save()


def write_log(path, seconds=60):
    """100 lines a second that took 3 ms, and halfway one that took 1234 ms."""
    lines = []
    for number in range(100 * seconds):
        moment = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(1798274000 + number // 100))
        took = 1234 if number == 50 * seconds else 3
        lines.append(f"{moment}.{number % 100:02}0Z request {number} took {took}ms\n")
    path.write_text("".join(lines))
    return path
