"""hwc, on software events: test machines seldom have hardware counters."""

import pytest
from harness import by


def test_samples_and_totals_of_a_thread_born_later(sh, start, either_host):
    program = start(either_host, "touches")
    sh(f"expCreate -v running {program.target} hwc event=page-faults period=37")
    program.order("go")
    events = by(sh("expView hwc -t 1"), "function", "events")
    assert events["many"] == pytest.approx(30000, rel=0.03)
    assert events["few"] == pytest.approx(10000, rel=0.03)
    assert sum(events.values()) == pytest.approx(40000, abs=20)
    assert sh("expView hwc -v statements")[0]["file"].endswith("touches.c")
    assert sh("sql 'SELECT sum(events) AS n FROM hwc WHERE thread = 1'")[0]["n"] >= 40000
    sh("expDetach")
    assert program.is_free()
    program.finish()


def test_a_rate_with_stacks(sh, start, host):
    program = start(host, "nest")
    sh(f"expCreate -v running {program.target} hwc event=task-clock stacks=1 sampling_rate=200")
    assert sh.collect(100, "hwc")[0]["function"] == "leaf"
    assert sh("expView hwc -v fullstack")[0]["stack"][-3:] == ["plain", "wide", "leaf"]


def test_several_events_are_never_added_up(sh, start, host):
    program = start(host, "touches")
    sh(f"expCreate -v running {program.target} hwc event=minor-faults,task-clock per=page-faults")
    program.order("go")
    program.await_sleep()
    totals = {row["event"]: row for row in sh("expView hwcTotals")}
    assert set(totals) == {"minor-faults", "task-clock", "page-faults"}
    assert totals["minor-faults"]["ratio"] == pytest.approx(1, abs=0.001)
    assert totals["page-faults"]["ratio"] is None and "percent" not in totals["page-faults"]
    assert sh.total("hwc -v hosts", "events") == totals["minor-faults"]["events"]
    assert "this shows only minor-faults" in sh.warnings
    clock = sh("expView hwc -v hosts where event == task-clock")
    assert clock[0]["events"] == totals["task-clock"]["events"]


def test_what_cannot_be_counted_is_refused(sh, start, host, cluster):
    target = start(host, "touches").target
    for name in "page-fault", "'$(touch /tmp/was-run)'":
        error = sh.fails(f"expCreate -v running {target} hwc event={name}")
        assert "there is no such event" in error and "page-faults" in error
    assert not (host.root / "tmp/was-run").exists()
    target = start(cluster.host(2, "noperf"), "touches").target
    assert "hwc: it needs perf events" in sh.fails(f"expCreate -v running {target} hwc")
