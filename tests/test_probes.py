"""Probes, against what the program says that it did, and against bpftrace."""

import json
from collections import Counter

import pytest
from harness import IS_ARM64, PATIENCE, Lines, by, until

CUBES = [i**3 for i in range(-20, 20)]


def told(program):
    """The caller, count and size of each of its sorts."""
    program.send("tell")
    calls = [tuple(map(int, call.split(","))) for call in program.line().split()]
    program.line()
    return [(("sort_few", "sort_many")[caller], count, size) for caller, count, size in calls]


def values(sh, view="probe", name=None):
    def plain(key):
        return tuple(map(plain, key)) if isinstance(key, list) else key

    return {
        plain(row["key"]): by(row["value"], "from", "count")
        if isinstance(row["value"], list)
        else row["value"]
        for row in sh(f"expView {view}")
        if name in (None, row["aggregation"])
    }


def decimal_bucket(value):
    """llquantize(value, 10, 0, 6, 20)"""
    width = max(10 ** len(str(value)) // 20, 1)
    return value - value % width if value else None


def histograms(pairs):
    found = {}
    for key, bucket in pairs:
        found.setdefault((key,), Counter())[bucket] += 1
    return found


@pytest.mark.matrix
def test_the_three_qsort_questions(sh, start, any_host, hooks):
    program = start(any_host, "sorts")
    sh(f"expCreate -v running {program.target}")
    place, tick = f"pid{program.pid}:libc:qsort:entry", " tick-60sec{printa(@)}"
    for body in (
        "{@[arg2]=llquantize(arg1, 10,0,6,20)}",
        "/arg2==4/{@[ufunc(ucaller)]=llquantize(arg1, 10,0,6,20)}",
        "/arg2==4 && arg1==8/{@[ustack()]=count()}",
    ):
        sh(f"setProbe '{place}{body}{tick}'")
    program.order("sort")
    calls = told(program)
    assert by(sh("list -v probes"), "id", "hits") == {1: 300, 2: 300, 3: 300}
    assert values(sh, "probe@1") == histograms((s, decimal_bucket(n)) for _, n, s in calls)
    assert values(sh, "probe@2") == histograms(
        (caller, decimal_bucket(n)) for caller, n, s in calls if s == 4
    )
    assert values(sh, "probe@3") == {}
    sh("setProbe 'qsort:entry /arg2 == 4 && arg1 == 7/ { @[ustack()] = count() }'")
    program.order("sort")
    assert by(sh("list -v probes"), "id", "hits") == {1: 600, 2: 600, 3: 600, 4: 300}
    ((stack,), count), *others = values(sh, "probe@4").items()
    assert stack[0] == "_start" and stack[-3:-1] == ("sort_few", "sort") and "qsort" in stack[-1]
    assert count == calls.count(("sort_few", 7, 4)) > 0 and not others
    sh("clearProbe *")
    until(program.is_free)
    program.order("sort")
    assert sh("list -v probes") == [] and sh.total("vHits", "hits") > 0
    assert sum(values(sh, "probe@4").values()) == count
    program.finish()


@pytest.mark.once
def test_buckets_equal_those_of_bpftrace(sh, start, started):
    program = start(None, "sorts")
    path = program.proc.joinpath("exe").resolve()
    mounted = 'mount -t tracefs none /sys/kernel/tracing; exec "$@"'
    script = f"""uprobe:{path}:sort_* /pid == {program.pid}/ {{
        @powers = hist(arg0); @steps = lhist(arg0, 0, 2000, 250); @sum = sum(arg0) }}
        uprobe:{path}:greet /pid == {program.pid}/ {{ exit() }}
        interval:ms:100 {{ printf("on\\n") }}"""
    bpftrace = ["bpftrace", "-q", "-f", "json", "-e", script]
    started.append(peer := Lines(["unshare", "-m", "sh", "-c", mounted, "sh", *bpftrace]))
    assert "printf" in peer.line()
    program.order("sort")
    program.order("greet-end")
    theirs = {}
    for line in peer.process.communicate(timeout=PATIENCE)[0].splitlines():
        if b'"@' in line:
            theirs.update(json.loads(line)["data"])

    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe 'sort_*:entry { @powers = quantize(arg0); @sum = sum(arg0); "
        "@steps = lquantize(arg0, 0, 2000, 250) }'"
    )
    program.order("sort")
    assert values(sh, name="@sum") == {(): theirs["@sum"]}
    for name in ("@powers", "@steps"):
        assert values(sh, name=name)[()] == {
            b["min"]: b["count"] for b in theirs[name] if b["count"]
        }


def test_aggregations_merge_across_hosts(cluster, sh, expsh, start):
    programs = [start(cluster.host(n, a), "sorts") for n, a in ((1, "user"), (2, "root"))]
    sh(f"expCreate -v running {programs[0].target} {programs[1].target}")
    sh(
        "setProbe 'target:entry { @n = count(); @sum = sum(arg0); @min = min(arg0); "
        "@max = max(arg0); @avg = avg(arg0); @q = quantize(arg0); "
        "@l = lquantize(arg0, -10, 10, 5) }'"
    )
    for program in (*programs, programs[1]):
        program.order("values")
    found = by(sh("expView probe"), "aggregation", "value")
    assert [found[name] for name in ("@n", "@sum", "@min", "@max", "@avg")] == [
        120,
        3 * sum(CUBES),
        min(CUBES),
        max(CUBES),
        sum(CUBES) / 40,
    ]
    powers = Counter(v and v // abs(v) * 2 ** (abs(v).bit_length() - 1) for v in CUBES * 3)
    assert values(sh, name="@q") == {(): powers}
    assert values(sh, name="@l") == {(): {None: 54, -10: 3, -5: 3, 0: 6, 5: 3, 10: 51}}
    counts = sh('expView probe -v hosts where aggregation == "@n"')
    assert by(counts, "host", "value") == {"host1": 40, "root@host2": 80}
    assert values(sh, "probe -h host1", "@n") == {(): 40}

    sh("expSave -f p.expdb")
    picture = expsh("-e", 'expView probe where aggregation == "@l"', "p.expdb").stdout
    assert (
        "           value  ------------- Distribution ------------- count\n"
        "           < -10 |@@@@@@@@@@@@@@@@@@                       54\n"
        "             -10 |@                                        3\n"
    ) in picture and "           >= 10 |@@@@@@@@@@@@@@@@@ " in picture
    assert "'@n,count,[],120" in expsh("-e", "expView probe -F csv", "p.expdb").stdout


def test_returns_strings_and_variables(sh, start, either_host, hooks):
    program = start(either_host, "sorts")
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe 'pid$target:sorts:gree?:entry { self->began = timestamp; "
        "self->name = copyinstr(arg0) } pid$target::greet:return /self->began/ { "
        "@took = min(timestamp - self->began); self->began = 0; "
        "@[self->name, copyinstr(retval), probefunc, probename, execname] = count() }'"
    )
    sh("setProbe 'target:return { @[retval == arg1] = sum(retval) }'")
    for order in ("greet-a\tb", "greet-\033[2J", "greet-a\tb", "values"):
        program.order(order)
    rest = ("greet", "return", "sorts")
    assert values(sh, "probe@1", "@") == {
        ("greet-a\tb", "a\tb", *rest): 2,
        ("greet-\033[2J", "\033[2J", *rest): 1,
    }
    assert 20e6 <= values(sh, "probe@1", "@took")[()] < 20e9
    assert values(sh, "probe@2") == {(1,): sum(3 * value + 7 for value in CUBES)}
    program.finish()


def test_markers(sh, start, any_host, hooks):
    program = start(any_host, "sorts")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'shop:::sale { @[arg1, copyinstr(arg2)] = min(arg0) }'")
    sh("setProbe 'shop$target:::st* { @[probename] = sum(arg0) }'")
    # On arm64, gcc gives the place of a static variable by a label that is not in the file.
    assert ("cannot be read" in sh.warnings) == IS_ARM64
    program.order("sell")
    assert values(sh) == {(-7, "pear"): -2, ("stock",): 0 if IS_ARM64 else 5 * 41}
    sh("clearProbe 1,2")
    program.order("quiet")
    program.finish()


@pytest.mark.once
def test_the_markers_of_python(sh, serve, host):
    code = "import gc, time\nwhile True: gc.collect(1); time.sleep(0.01)"
    pid = serve(host, "/usr/bin/python3", "-c", code)
    until(lambda: pid in host.pids("python3"))
    sh(f"expCreate -v running -h host1 -p {pid}")
    sh("setProbe 'python:::gc-start { @[arg0] = count() }'")
    until(lambda: values(sh).get((1,), 0) > 10)


@pytest.mark.matrix
def test_sets_of_threads_switch_while_it_runs(sh, start, any_host, hooks):
    program = start(any_host, "sorts")
    sh(f"expCreate -v running {program.target}")
    sh("setBreak greet")  # with the tracer there, no new thread is met late
    sh("setProbe -t 0,2:3 'target:entry { @[thread] = count() }'")
    for _ in range(4):
        program.order("thread")
    program.order("values")
    sh("expDetach -t 0 probe@1")
    program.order("values")
    assert values(sh) == {(0,): 40, (2,): 1, (3,): 1}
    program.finish()


@pytest.mark.hooks("kernel")
def test_uprobes_give_way_to_a_breakpoint(cluster, sh, start):
    program = start(cluster.host(1, "root"), "sorts")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'target:entry { @ = count() }'")
    program.order("values")
    sh("setBreak target if arg0 == 12345")
    program.order("values")
    assert values(sh) == {(): 80} and "uprobes gave way" in sh.warnings
    uses = by(sh("expStatus")[0]["collectors"][0]["mechanisms"], "mechanism", "threads")
    assert uses == {"uprobes": 0, "hardware breakpoint events": 1}
    program.finish()


def test_ticks_print_and_clear(sh, start, host):
    program = start(host, "sorts")
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe 'target:entry { @all = count(); @new = count() } "
        "tick-200ms { printa(@all); printa(@new); clear(@new) }'"
    )

    def printed(name):
        sh("wait 100ms")
        rows = [row for event in sh.seen("probe") for row in event["rows"]]
        return [row["value"] for row in rows if row["aggregation"] == name]

    for total in (40, 80):
        program.order("values")
        until(lambda: sum(printed("@new")) >= total)
    assert sum(printed("@new")) == printed("@all")[-1] == values(sh, name="@new")[()] == 80


def test_a_costly_probe_switches_itself_off(sh, start, host):
    program = start(host, "hammer", 1)
    sh(f"expCreate -v running {program.target}")
    sh("setProbe max_cost=1 'target:entry { @ = count() }'")
    until(lambda: sh("wait 200ms") and sh("list -v probes")[0]["state"] == "off")
    (probe,) = sh("list -v probes")
    assert probe["cost_percent"] > 1 and probe["hits"] == values(sh)[()]
    assert "switched itself off" in json.dumps(sh.events)
    assert "of a thread's time" in json.dumps(sh.ask("expStatus"))
    program.assert_runs(100000)
    assert sh("list -v probes")[0]["hits"] == probe["hits"]
    program.finish()


def test_equal_figures_are_in_the_order_of_their_keys(sh, start, host):
    program = start(host, "hammer", 12, 1000)
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'target:entry { @[thread] = max(1) }'")
    until(lambda: len(values(sh)) == 12)
    assert list(values(sh)) == [(thread,) for thread in range(1, 13)]


def test_faults_and_unmatched_entries_are_counted(sh, start, host, hooks):
    program = start(host, "leaves")
    sh(f"expCreate -v running {program.target}")
    sh(
        "setProbe 'visit:entry { @in = count(); @bad = sum(1 / (tid - tid)) } visit:return { @out = count() }'"
    )
    for order in ["throw", "jump", "recurse", "switch", "return"] * 3:
        calls = program.order(order)[0]
    sh("clearProbe 1")
    assert by(sh("expView probe"), "aggregation", "value") == {"@in": calls, "@out": calls - 6}
    assert "6 entries had no return" in sh.warnings
    assert f"{calls} clauses were cut short by a division by zero" in sh.warnings
    program.finish()


def test_indirect_and_inlined_functions(sh, start, either_host):
    program = start(either_host, "indirect")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'libc:memchr:entry /arg2 == 12345/ { @ = count() }'")
    sh("setProbe 'twice:entry { @ = count() }'")
    assert "inlined" in sh.warnings
    until(lambda: values(sh, "probe@1") and values(sh, "probe@2"))
    program.finish()


def test_what_the_subset_lacks_is_refused_where_it_stands(sh, expsh, start, host):
    program = start(host, "sorts")
    sh(f"expCreate -v running {program.target}")
    for text, words in {
        "syscall::read:entry { @ = count() }": "probes have no syscall",
        "BEGIN { @ = count() }": "probes have no BEGIN",
        'target:entry { printf("x") }': "no 'printf'",
        "target:entry { @ = stddev(arg0) }": "no aggregating function 'stddev'",
        "target:entry { @[curpsinfo] = count() }": "curpsinfo",
        "target:entry { @ = count() } tick-1s { exit(0) }": "a tick has no 'exit'",
        "pid99999::target:entry { @ = count() }": "no process 99999",
    }.items():
        assert words in sh.fails(f"setProbe '{text}'")
    assert sh("list -v probes") == []
    sh("setProbe 'absent:entry { @ = count() }'")
    assert "absent" in sh.warnings
    command = "setProbe 'target:entry { @ = stddev(arg0) }'"
    error = expsh("-e", "expCreate", "-e", command, status=1).stderr
    assert f"^ column {command.index('stddev') + 1}" in error


def test_call_counts_go_into_callgrind(sh, start, host, tmp_path):
    program = start(host, "sorts")
    sh(f"expCreate -v running {program.target} usertime")
    sh("setProbe 'sort_*:entry { @ = count() }'")
    program.order("sort")
    sh("expExport -F callgrind -o out usertime")
    lines = (tmp_path / "out").read_text().splitlines()
    assert {line.split()[0] for line in lines if line.startswith("calls=")} >= {
        "calls=200",
        "calls=100",
    }


def test_the_page_draws_them(sh, start, host, browser):
    program = start(host, "sorts")
    sh(f"expCreate -v running {program.target}")
    sh("setProbe 'greet:entry { @names[copyinstr(arg0)] = count(); @naps = quantize(arg1) }'")
    browser.open(sh("expView -gui probe")[0]["url"])
    program.order("greet-<img onerror=a>")
    browser.sees("greet-<img onerror=a>")
    browser.sees("16384")
