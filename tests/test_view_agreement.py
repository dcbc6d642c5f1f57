"""Every way to ask a question has one answer: the sum of the records that the question is about.

The records are made up from a seed. Views are asked with random groupings, metrics, spans, targets
and conditions, and each is held against the same sums, which are worked out here."""

import random
import shutil
from collections import Counter, defaultdict, namedtuple

import pytest
from harness import ROOT, by
from made_up import SLICE, UNSAMPLED, MadeUp
from pytest import approx

FIRST, SLICES = 17, 12  # the data begins 1.7 s after the experiment's creation
ROUNDS = 120
FUNCTIONS = ["solve", "halo", "store", "wait"]

# Each collector's keys with their values, and its figures.
KEYS = {
    "pcsamp": {},
    "usertime": {},
    "mpi": {"caller": ["agree", "swap", "finish"]},
    "wallclock": {"state": ["running", "sleeping"], "call": ["", "read", "futex"]},
    "io": {"call": ["read", "write"], "error": ["", "EIO"], "size": [1, 64]},
    "trace": {"class": ["LOCKS", "SCHED"], "id": [1, 2], "pcpu": [0, 1]},
}
FIGURES = {
    "pcsamp": ["seconds", "samples"],
    "usertime": ["seconds", "samples"],
    "mpi": ["seconds", "samples"],
    "wallclock": ["seconds", "samples"],
    "io": ["seconds", "calls", "bytes", "failed"],
    "trace": ["events", "data"],
}
SAMPLED = ["pcsamp", "usertime"]
WITH_STACKS = ["usertime", "mpi", "wallclock"]

# The columns that tell rows apart, for each word of -v.
WHO = {"hosts": ["host"], "processes": ["pid"], "ranks": ["rank"], "threads": ["pid", "thread"]}
CODE = {
    "functions": ["function"],
    "statements": ["function", "statement"],
    "linkedobjects": ["object"],
    "fullstack": ["stack"],
}

# Part of a view's arguments, with the slices, threads and records that it keeps.
Narrowing = namedtuple("Narrowing", "options condition slices has_thread has_record")


def make_stack(chance, made, deepest):
    frame = None
    for _ in range(chance.randint(1, deepest)):
        function = chance.choice(FUNCTIONS)
        library = "libc.so" if function == "wait" else "app"
        frame = made.frame(function, frame, library, f"{function}.c", chance.randint(1, 2))
        if library == "app" and chance.random() < 0.25:
            frame = made.frame(
                "dot", frame, library, "dot.h", chance.randint(1, 2), is_inlined=True
            )
    return frame


def make_up(chance, path):
    made = MadeUp(path)
    made.threads = [
        made.thread(f"node{rank // 2}", rank, number) for rank in range(5) for number in range(2)
    ]
    made.covered = {}
    for thread in made.threads:
        # Rank 3 ends early, and rank 4 is watched but never does anything.
        made.covered[thread] = range(4 if thread.rank == 3 else SLICES)
        for collector in KEYS:
            made.cover(collector, thread, FIRST, FIRST + len(made.covered[thread]))
    for collector, keys in KEYS.items():
        for i in range(150):
            thread = chance.choice(made.threads[:8]) if i > 1 else made.threads[0]
            slice_ = chance.choice(made.covered[thread]) if i > 1 else i * (SLICES - 1)
            frame = make_stack(chance, made, 4 if collector in WITH_STACKS else 1)
            values = {key: chance.choice(choices) for key, choices in keys.items()}
            values |= {figure: chance.randint(1, 10**6) for figure in FIGURES[collector]}
            if collector == "trace":
                values["data"] -= 700_000
            if collector == "io":
                values |= {"file": "/data", "latency": 1024}
            if collector in SAMPLED and i % 10 == 9:
                frame, values["samples"] = None, 0
            made.add(collector, FIRST + slice_, thread, frame, **values)
    made.save()
    return made


def stack_of(record):
    """Innermost first."""
    frames, frame = [], record.frame
    while frame:
        frames.append(frame)
        frame = frame.caller
    return frames


def columns_of(record, frame):
    """What a row could be called, if it held this record under this frame of its stack."""
    return {
        **record.thread._asdict(),
        **record.values,
        "time": round((record.slice - FIRST) / 10, 1),
        "function": frame.function if frame else UNSAMPLED,
        "object": frame.object if frame else UNSAMPLED,
        "statement": f"{frame.file}:{frame.line}" if frame else "",
        "outer": (frame.inlined_into or frame).function if frame else UNSAMPLED,
        "stack": [each.function for each in reversed(stack_of(record))] or [UNSAMPLED],
    }


def key_of(row, columns):
    return tuple(tuple(row[name]) if name == "stack" else row[name] for name in columns)


def everything(_):
    return True


def choose_narrowing(chance, collector):
    begin = chance.randrange(SLICES)
    end = chance.randint(begin + 1, SLICES)
    options, conditions, slices = [], [], range(begin, end)
    spelling = chance.randrange(6)
    if spelling == 0:
        options.append(f"-I {begin * 100}:{end * 100}")
    elif spelling == 1:
        options.append(f"-I {begin * 100 + 99}ms:{end * 100}ms")
    elif spelling == 2:
        options.append(f"-I -{(SLICES - begin) * 100}:")
        slices = range(begin, SLICES)
    elif spelling == 3:
        conditions.append(f"time > {begin / 10 - 0.05:.2f} && time < {end / 10 - 0.05:.2f}")
    else:
        slices = range(SLICES)

    option, condition, has_thread = chance.choice(
        [
            ("", "", everything),
            ("", "", everything),
            ("-h node0,node2", 'host != "node1"', lambda thread: thread.host != "node1"),
            ("-r 1:4", "rank >= 1", lambda thread: thread.rank >= 1),
            ("-t 1", "thread == 1", lambda thread: thread.thread == 1),
        ]
    )
    if chance.random() < 0.5:
        options.append(option)
    elif condition:
        conditions.append(condition)

    has_record = everything
    if KEYS[collector] and chance.random() < 0.3:
        key, choices = next(iter(KEYS[collector].items()))
        wanted = chance.choice(choices)
        conditions.append(f'{key} == "{wanted}"')

        def has_record(record):
            return record.values[key] == wanted

    condition = "where " + " && ".join(conditions) if conditions else ""
    return Narrowing(" ".join(options), condition, slices, has_thread, has_record)


class Question:
    """A collector, one of its figures, and a part of its records."""

    def __init__(self, chance, made, sh, collectors=KEYS):
        self.sh, self.made = sh, made
        self.collector = chance.choice(list(collectors))
        self.figure = chance.choice(FIGURES[self.collector])
        self.narrowing = narrowing = choose_narrowing(chance, self.collector)
        self.records = [
            record
            for record in made.records[self.collector]
            if record.slice - FIRST in narrowing.slices
            and narrowing.has_thread(record.thread)
            and narrowing.has_record(record)
        ]

    def ask(self, modifiers, options=""):
        words = ["-v " + ",".join(modifiers) if modifiers else "", options, *self.narrowing[:2]]
        self.command = f"expView {self.collector} {' '.join(words)}"
        print(self.command)  # for the report of a failure
        reply = self.sh.ask(self.command)
        self.about = reply["about"]
        return reply["rows"]

    def value(self, record, figure=None):
        figure = figure or self.figure
        unit = {"io": 1e9}.get(self.collector, 1e6) if figure == "seconds" else 1
        return record.values[figure] / unit

    def sums(self, columns, inclusive=False, function=None):
        """A record counts for its innermost frame; if inclusive, once for each row of its stack."""
        sums = Counter()
        for record in self.records:
            frames = (stack_of(record) or [None])[: None if inclusive else 1]
            rows = [columns_of(record, frame) for frame in frames]
            # An inlined function's own time, and its lines, belong to the function around it.
            if "statement" in columns or not inclusive:
                rows = [row | {"function": row["outer"]} for row in rows]
            rows = [row for row in rows if function in (None, row["function"])]
            for key in {key_of(row, columns) for row in rows}:
                sums[key] += self.value(record)
        return sums

    def watched(self, columns):
        """Those on which the collector was during the span, whether they did anything or not."""
        return {
            key_of(thread._asdict(), columns)
            for thread, covered in self.made.covered.items()
            if self.narrowing.has_thread(thread) and set(covered) & set(self.narrowing.slices)
        }


def without_zeros(sums):
    return {key: value for key, value in sums.items() if value}


def assert_same(rows, columns, figure, expected):
    found = {key_of(row, columns): row[figure] for row in rows}
    assert len(found) == len(rows)
    assert without_zeros(found) == approx(without_zeros(expected))


@pytest.fixture(params=[1, 2])
def chance(request):
    return random.Random(request.param)


@pytest.fixture
def made(sh, chance, tmp_path):
    made = make_up(chance, tmp_path / "made.expdb")
    sh(f"expRestore {made.path}")
    return made


def choose_grouping(chance, collector):
    words = {}
    if chance.random() < 0.6:
        words.update([chance.choice(list(WHO.items()))])
    if KEYS[collector] and chance.random() < 0.4:
        key = chance.choice(list(KEYS[collector]))
        words[key] = [key]
    if chance.random() < 0.2:
        words["time"] = ["time"]
    if not words or chance.random() < 0.6:
        words.update([chance.choice(list(CODE.items()))])
    return list(words), [column for columns in words.values() for column in columns]


def test_rows_totals_shares_and_timelines(sh, made, chance):
    for _ in range(ROUNDS):
        question = Question(chance, made, sh)
        figure = question.figure
        words, columns = choose_grouping(chance, question.collector)
        function = chance.choice([None, None, *FUNCTIONS]) if "fullstack" not in words else None
        has_callers = question.collector in WITH_STACKS and "fullstack" not in words
        inclusive = has_callers and chance.random() < 0.4
        metric = "inclusive_" * inclusive + figure
        has_timeline = "time" not in words and chance.random() < 0.5
        options = f"-m {metric}" + (f" -f {function}" if function else "")

        *rows, total = question.ask(words + ["timeline"] * has_timeline + ["summary"], options)
        assert_same(rows, columns, metric, question.sums(columns, inclusive, function))
        assert total[figure] == approx(sum(question.sums([], function=function).values()))
        assert question.about["totals"][figure] == approx(
            sum(map(question.value, question.records))
        )
        shared = "seconds" if question.collector in SAMPLED else figure
        whole = sum(question.value(record, shared) for record in question.records)
        for row in rows:
            assert row["percent"] == approx(100 * row[shared] / whole, abs=1e-4)
            if has_timeline:
                assert sum(row["timeline"]) == approx(row[metric])


def test_load_balance_is_that_of_the_rows_for_each(sh, made, chance):
    for _ in range(ROUNDS):
        question = Question(chance, made, sh, ["mpi", "wallclock", *KEYS])
        by_default = question.collector in WITH_STACKS and chance.random() < 0.5
        level = "ranks" if by_default else chance.choice(list(WHO))
        who = WHO[level]
        inclusive = question.collector in WITH_STACKS and chance.random() < 0.3
        metric = "inclusive_" * inclusive + question.figure
        words = [] if by_default else [level, "functions"]
        rows = question.ask(words, f"-m {metric},loadbalance")
        assert_same(rows, ["function"], metric, question.sums(["function"], inclusive))

        parts = question.sums(["function", *who], inclusive)
        on_stacks = question.sums(["function", *who], inclusive=True)
        for row in rows:
            if level == "threads":
                peers = [key[1:] for key in on_stacks if key[0] == row["function"]]
            else:
                peers = question.watched(who)
            each = {peer: parts[row["function"], *peer] for peer in peers}
            least, most = min(each.values()), max(each.values())
            assert row["across"] == len(each)
            assert (row["min"], row["max"]) == approx((least, most))
            assert row["mean"] == approx(sum(each.values()) / len(each))
            assert each[key_of(row["min_at"], who)] == approx(least)
            assert each[key_of(row["max_at"], who)] == approx(most)


def test_a_default_view_names_the_largest_part(sh, made, chance):
    for _ in range(ROUNDS):
        question = Question(chance, made, sh, ["mpi", "wallclock"])
        keys = list(KEYS[question.collector])
        inclusive = chance.random() < 0.3
        metric = "inclusive_" * inclusive + question.figure
        balance = chance.choice(["", ",loadbalance", ",ThreadMax"])
        parts = question.sums(["function", *keys], inclusive)
        for row in question.ask([], f"-m {metric}{balance}"):
            own = {key[1:]: value for key, value in parts.items() if key[0] == row["function"]}
            assert key_of(row, keys) == max(own, key=own.get, default=("",) * len(keys))


def test_trees_hold_the_same_sums(sh, made, chance):
    for _ in range(ROUNDS // 3):
        question = Question(chance, made, sh, WITH_STACKS)
        figure = question.figure
        for shape, direction in (("calltrees", 1), ("tracebacks", -1)):
            expected = Counter()
            for (stack,), value in question.sums(["stack"]).items():
                for depth in range(len(stack)):
                    expected[(stack[::direction][: depth + 1],)] += value
            rows = question.ask([shape], f"-m {figure}")
            for row in rows:
                above = [] if row["parent"] is None else rows[row["parent"]]["stack"]
                row["stack"] = [*above, row["function"]]
            assert_same(rows, ["stack"], f"inclusive_{figure}", expected)

        function = chance.choice(FUNCTIONS)
        rows = [
            row for row in question.ask(["butterfly"], f"-f {function}") if row["role"] == "self"
        ]
        inclusive = question.sums(["function"], True, function)
        assert_same(rows, ["function"], f"inclusive_{figure}", inclusive)
        # Where calls are followed, an inlined function is a callee like any other.
        own = [
            record
            for record in question.records
            if record.frame and record.frame.function == function
        ]
        assert sum(row[figure] for row in rows) == approx(sum(map(question.value, own)))


def test_comparisons_csv_and_sql_hold_the_same_sums(sh, made, chance):
    for collector, figures in FIGURES.items():
        figure = chance.choice(figures)
        cut = chance.randrange(1, SLICES) * 100
        for sides in (["-h node0", "-h node1"], ["-t 0", "-t 1"], [f"-I :{cut}", f"-I {cut}:"]):
            view = f"{collector} -v functions -m {figure}"
            compared = sh(f"expCompare {view} {sides[0]},{sides[1].split()[1]}")
            for number, side in enumerate(sides, 1):
                rows = [row for row in sh(f"expView {view} {side}") if row[figure]]
                expected = {(row["function"],): row[figure] for row in rows}
                assert_same(compared, ["function"], f"value_{number}", expected)

        rows = sh(f"expView {collector} -v ranks -m {figure}")
        sh(f"expView {collector} -v ranks -m {figure} -F csv > ranks.csv")
        with open("ranks.csv") as file:
            assert [float(line.split(",")[0]) for line in list(file)[1:]] == [
                r[figure] for r in rows
            ]
        if collector != "mpi":  # whose SQL view the made-up file lacks
            summed = sh(f'sql "SELECT rank, sum({figure}) AS sum FROM {collector} GROUP BY 1"')
            assert by(summed, "rank", "sum") == approx(by(rows, "rank", figure))


def test_samples_that_ran_ahead_are_scaled_alike(sh, tmp_path):
    """The kernel charged the thread 0.9 s, where its samples stand for 1 s."""
    made = MadeUp(tmp_path / "made.expdb")
    thread = made.thread()
    made.add("pcsamp", 0, thread, made.frame("solve"), samples=75, seconds=750_000)
    made.add("pcsamp", 0, thread, made.frame("halo"), samples=25, seconds=250_000)
    made.add("pcsamp", 0, thread, None, samples=0, seconds=-100_000)
    sh(f"expRestore {made.save()}")
    for view in (
        "",
        "-f solve",
        "-m loadbalance",
        "-v threads -f solve",
        "-v threads where function == solve",
        "-v time where function == solve",
    ):
        assert sh(f"expView {view}")[0]["seconds"] == 0.675, view


def test_time_since_creation_is_the_same_in_sql_events_and_spans(sh, made, chance):
    for _ in range(20):
        begin = chance.randrange(FIRST - 2, FIRST + SLICES)
        end = chance.randint(max(begin, FIRST) + 1, FIRST + SLICES + 2)
        summed = sh(
            f'sql "SELECT time, sum(samples) AS samples FROM usertime '
            f'WHERE time >= {begin / 10} AND time < {end / 10} GROUP BY 1"'
        )
        span = chance.choice(["@{}00:{}00", "@{}00ms:@{}00ms", "ms @{}00:{}00"]).format(begin, end)
        reply = sh.ask(f"expView usertime -v time -I {span}")
        assert by(reply["rows"], "time", "samples") == by(summed, "time", "samples")
        assert reply["about"]["from"] == max(begin, FIRST) / 10
        asked = f"-I @: where time > {begin / 10 - 0.05:.2f} && time < {end / 10 - 0.05:.2f}"
        assert sh(f"expView usertime -v time {asked}") == reply["rows"]
    assert sh("expView usertime -v time")[0]["time"] == 0
    assert "shares" in sh.fails("expView -I @%0:50")
    assert "both ends" in sh.fails("expView -I 1s:@2s")
    assert "ends before" in sh.fails("expView -I @2s:-1s")


@pytest.mark.parametrize("first", [30, -30])
def test_an_events_time_is_a_bound_of_a_span(sh, tmp_path, first):
    """Imported data can be older than its experiment."""
    made = MadeUp(tmp_path / "made.expdb")
    thread, sums = made.thread(), defaultdict(int)
    for i in range(10):
        function = "early" if i < 4 else "late"
        made.add("pcsamp", first + i, thread, made.frame(function), samples=i + 1, seconds=1000)
        sums[function] += i + 1
    made.insert("events", None, (first + 4) * SLICE, "breakpoint", 1, 1, 0, 1, "late")
    sh(f"expRestore {made.save()}")
    time = sh("list -v events")[0]["time"]
    assert time == sh('sql "SELECT time FROM all_events"')[0]["time"]
    assert by(sh(f"expView -I @:{time}s"), "function", "samples") == {"early": sums["early"]}
    assert by(sh(f"expView -I @{time}s:"), "function", "samples") == {"late": sums["late"]}
    assert sh("expView -v time -I @b1:")[0]["time"] == time
    compared = sh(f"expCompare -m samples -I @:{time}s,@{time}s:")
    assert by(compared, "function", "change") == {"early": -sums["early"], "late": sums["late"]}


def moved_back(rows, shift):
    """The rows, with their moments moved back by that many seconds."""
    return [
        {
            key: round(value - shift, 6) if key in ("time", "from", "to") else value
            for key, value in row.items()
        }
        for row in rows
    ]


def test_every_shape_of_view_takes_either_origin(sh):
    shutil.copyfile(ROOT / "tests/releases/0.1.0/saved.expdb", "real.expdb")
    sh("expRestore real.expdb")
    first = sh.ask("expView -I @:")["about"]["from"]
    assert first > 0
    for view in [
        "usertime -v calltrees",
        "usertime -v functions,timeline",
        "io -v trace",
        "probe",
        "trace -v timeline",
        "-v timeline",
        "-v changes",
        "vMetrics",
        "vMetrics -v time",
        "status -v trace -m rate",
        "log",
    ]:
        rows = sh(f"expView {view} -I s 0.3:1.2")
        shifted = sh(f"expView {view} -I s @{first + 0.3:.1f}:{first + 1.2:.1f}")
        assert rows and moved_back(shifted, first) == moved_back(rows, 0), view


@pytest.mark.parametrize(
    "collector, grouping, figure, combine",
    [
        ("pcsamp", "functions", "samples", sum),
        ("wallclock", "state", "seconds", sum),
        ("io", "call", "calls", sum),
        ("trace", "class", "events", sum),
        ("sensors", "sensor", "pulses", sum),
        ("witness", "what", "events", sum),
        ("probe", "aggregation", "min", min),
        ("probe", "aggregation", "max", max),
    ],
)
def test_recorded_data_agrees_too(sh, collector, grouping, figure, combine):
    shutil.copyfile(ROOT / "tests/releases/0.1.0/saved.expdb", "real.expdb")
    sh("expRestore real.expdb")
    key = "function" if grouping == "functions" else grouping
    whole = without_zeros(by(sh(f"expView {collector} -v {grouping}"), key, figure))
    assert whole
    for finer in ("hosts", "processes", "threads", "time", "threads,time", "trace"):
        parts = defaultdict(list)
        for row in sh(f"expView {collector} -v {grouping},{finer}"):
            parts[row[key]].append(row[figure])
        combined = {name: combine(values) for name, values in parts.items()}
        assert without_zeros(combined) == approx(whole), finer
