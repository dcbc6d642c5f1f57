"""Metrics, conditions, spans, comparisons, kept views and clusters."""

import csv
import io

import pytest
from harness import by, until

RATE = "sampling_rate=5000"


@pytest.fixture
def odd(sh, start, host):
    """Twelve threads, of which number 5 only audits."""
    program = start(host, "blend", 0, 12, 5)
    sh(f"expCreate -v running {program.target} pcsamp {RATE}")
    sh.collect(6000)
    sh("expDetach")
    program.finish()


def test_metrics(sh, odd):
    rows = sh("expView -m loadbalance")
    each = {row["thread"]: row["seconds"] for row in sh("expView -v threads -f audit")}
    audit = next(row for row in rows if row["function"] == "audit")
    assert audit["max_at"]["thread"] == 5 and audit["across"] == len(each) == 12
    assert (audit["min"], audit["max"]) == (min(each.values()), max(each.values()))
    assert audit["mean"] == pytest.approx(sum(each.values()) / 12)
    assert each[audit["min_at"]["thread"]] == audit["min"]

    sh("expView pcsamp2 -m time,percent,count,ThreadMax,threadaverage -F csv > chosen.csv")
    assert (
        open("chosen.csv").readline() == "seconds,percent,samples,max,max_at,mean,function,object\n"
    )
    assert "did you mean 'loadbalance'" in sh.fails("expView -m loadbalence")
    assert "plain rows" in sh.fails("expView -v calltrees -m loadbalance")
    *parts, total = sh("expView -v summary")
    assert total["summary"] and total["samples"] == sum(row["samples"] for row in parts)
    assert total["percent"] == 100


def test_where(sh, odd):
    everything = by(sh("expView"), "function", "samples")
    assert set(by(sh("expView where percent > 22"), "function")) == {"parse", "solve"}
    assert set(by(sh('expView where function ~ "s*" && object == blend'), "function")) == {
        "solve",
        "store",
    }
    assert sh("expView where function == parse")[0]["percent"] == sh("expView")[0]["percent"]
    assert sh("expView where thread == 5") == sh("expView -t 5")
    assert sh.total("-v threads where function == audit") == everything["audit"]
    assert sh.total("where time < 300ms") == sh.total("-I 0:300")
    assert sh("expView where seconds > 1h") == [] and "where that holds" in sh.warnings
    sh.send("expView where sampels > 1")
    assert (reply := sh.reply())["column"] == 15 and "did you mean 'samples'" in reply["error"]
    assert "is a sum over a row" in sh.fails("expView where samples > thread")


def test_where_chooses_a_trees_nodes_and_leaves_their_sums(sh, start, host):
    sh(f"expCreate -v running {start(host, 'blend').target} usertime sampling_rate=1000")
    sh.collect(600, "usertime")
    sh("expDetach")
    for view in ("calltrees", "tracebacks", "butterfly -f parse"):
        whole = [(row["function"], row["inclusive_percent"]) for row in sh(f"expView -v {view}")]
        part = sh(f"expView -v {view} where inclusive_percent > 25")
        assert [(row["function"], row["inclusive_percent"]) for row in part] == [
            row for row in whole if row[1] > 25
        ]
    rows = sh("expView -v calltrees where percent > 3 && percent < 15")
    rows = [row for row in rows if row["function"] != "[kernel or unsampled]"]
    assert rows[-1]["function"] == "audit" and rows[0]["inclusive_percent"] > 50


def test_spans_between_hits_and_the_timeline(sh, start, host):
    program = start(host, "nest")
    sh(f"expCreate -v running {program.target} pcsamp usertime sampling_rate=1000")
    sh.collect(300)
    sh("expDetach pcsamp")
    sh("setBreak late if hits == 1")
    sh("setBreak late if hits == 600")
    sh.collect(sh.total("usertime") + 300, "usertime")
    program.send("late")
    assert sh("wait")[0]["id"] == 1
    sh("wait 1ms")
    sh("expAttach pcsamp")
    assert sh("expGo")[0]["id"] == 2
    sh("expDetach")

    def share(span):
        return by(sh(f"expView usertime -I {span}"), "function", "inclusive_percent").get("late", 0)

    assert share(":b1") < 20 and share("b1:b2") > 40 and share("b1:") > 40
    assert share("b1.1:b2.1") == share("b1:b2") and share("b1.1:") == share("b1:")
    assert share("% 0:25") == 0 and share("-200ms:") > 40
    assert "no such hit" in sh.fails("expView -I b1.2:")
    rows = sh("expView -v timeline")
    assert [row["state"] for row in rows if row["collector"] == "pcsamp"] == ["on", "gap", "on"]
    assert [row["state"] for row in rows if row["collector"] == "usertime"] == ["on"]
    assert [row["breakpoint"] for row in rows if row["state"] == "hit"] == [1, 2]
    gap = next(row for row in rows if row["state"] == "gap")
    assert sh.total(f"pcsamp -I s {gap['from'] + 0.11:.3f}:{gap['to'] - 0.11:.3f}") == 0
    change = sh("expCompare usertime -m inclusive_time -I :b1,b1:b2")[0]
    assert change["function"] in ("late", "wide") and not change["noise"]


@pytest.mark.release
def test_a_planted_slowdown_tops_the_comparison(cluster, sh, start):
    start(cluster.host(1), "blend")
    start(cluster.host(2), "blend-lld", 20)
    start(cluster.host(3), "blend")
    sh(f"expCreate -v running -h host[1-3] -n 'blend*' pcsamp {RATE}")
    until(
        lambda: sh("wait 200ms")
        and min(by(sh("expView -v hosts"), "host", "samples").values(), default=0) > 15000
    )
    sh("expDetach")
    reply = sh.ask("expCompare -h host1,host2")
    top = reply["rows"][0]
    assert top["function"] == "solve" and not top["noise"]
    assert top["percent_change"] == pytest.approx(100 * 36 / 106 - 30, abs=2)
    assert top["value_2"] == by(sh("expView -h host2"), "function", "seconds")["solve"]
    assert [side["label"] for side in reply["about"]["sides"]] == ["host1", "host2"]
    assert all(row["noise"] for row in sh("expCompare -h host1,host3 where samples > 100"))
    assert sh("expCompare --by h")[0]["side"] == 2
    assert sh("expCompare -h host1 -t 1, -h host2 -t 1")[0]["function"] == "solve"
    assert sh("expCompare -h host1,host2 -t 0,1 --by h")[0]["function"] == "solve"
    assert "--by" in sh.fails("expCompare -h host1,host2 -t 0,1")
    assert "needs a list" in sh.fails("expCompare")

    sh("expSave -f all.expdb")
    sh("expRestore all.expdb")
    assert all(row["change"] == 0 for row in sh("expCompare -x 1,2 -h host2"))
    assert "no experiment 7" in sh.fails("expCompare -x 1,7")


def test_threads_are_compared_and_clustered(sh, odd):
    assert sh("expCompare -t 4,5")[0]["function"] == "audit"
    assert "value_3" in sh("expCompare -t 4:6")[0]
    rows = sh("cViewCluster -t 1:12")
    assert [(row["who"], row["outlier"]) for row in rows if row["mostly"] == "audit"] == [
        ("host1: 5", True)
    ]
    assert rows[0]["mostly"] == "parse" and not rows[0]["outlier"]
    assert sum(row["count"] for row in rows) == 12
    assert [row["differs"].split()[-1] for row in rows if row["mostly"] == "audit"] == ["audit"]


def test_kept_views_are_saved(sh, odd, tmp_path):
    assert sh('cViewCreate pcsamp2 -t 4 where function != "a # b"')[0]["id"] == 1
    assert sh("cViewCreate --name 'the odd' -x 1 -t 5 > made")[0]["id"] == 2
    assert "has that name" in sh.fails("cViewCreate --name 'The odd'")
    assert "no -v" in sh.fails("cViewCreate -v nonsense")
    (tmp_path / "hosts").write_text("host1\n")
    assert "from a file" in sh.fails("cViewCreate -h @hosts")
    sh("expSave -f kept.expdb")
    sh("expClose")
    sh("expRestore kept.expdb")
    assert sh("cView -c 1") == sh("expView pcsamp2 -t 4")
    assert sh("cView 'the odd'") == sh("expView -t 5")
    assert sh("cView -c 1,2")[0]["function"] == "audit"
    assert sh("cViewCluster -c 2")[0]["count"] == 1
    sh("cViewDelete -c 2")
    assert sh("cViewCreate")[0]["id"] == 3
    assert [row["id"] for row in sh("cViewInfo")] == [1, 3]
    assert "keeps no view 2" in sh.fails("cView -c 2")
    assert sh("expStatus")[0]["state"] == "restored"


@pytest.mark.parametrize("name", ["=cmd|' /C'!A0", 'a,"b";c', "-1\t@x"])
def test_csv_keeps_names_as_text(sh, start, host, expsh, name):
    program = start(host, "crowd", 1)
    program.order(name)
    sh(f"expCreate -v running {program.target} pcsamp")
    sh.collect(1)
    sh("expSave copy -f saved.expdb")
    rows = csv.DictReader(
        io.StringIO(expsh("-e", "expView -v threads -F csv", "saved.expdb").stdout)
    )
    assert next(rows)["name"] == "'" * (name[0] in "=-") + name.replace("\t", "\\x09")


@pytest.mark.parametrize("name", ["io", "user1", "user2", "wallclock"])
@pytest.mark.matrix
def test_every_collector_gets_every_view(sh, start, host, folder, name):
    sh(
        f"expCreate -v running {start(host, 'files', folder).target} {name} {'function=usleep' * (name == 'user2')}"
    )
    until(lambda: sh("wait 100ms") and len(sh("expView -v time")) > 3)
    sh("expDetach")
    for view in [
        "-m loadbalance",
        "-v summary",
        "-v timeline",
        "-v threads,timeline",
        "-m time,percent,count",
        "-v calltrees",
        "-v fullstack",
        "-v trace",
        "where thread >= 0",
        "-I 0:1s",
    ]:
        assert sh(f"expView {view}"), view
    assert sh("expCompare -I 0:200,200:400") and sh("cViewCluster")
    for format_ in ["pprof", "folded", "callgrind", "perfetto", "csv", "json"]:
        assert sh(f"expExport -F {format_} -o out")[0]["bytes"] > 20
