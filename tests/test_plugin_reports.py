"""What a plugin can tell the agent, when it is called back, and what the agent refuses of it."""

import pytest
from harness import by, until


def calls(sh):
    return by(sh("expView reporter -v callback"), "callback", "calls")


@pytest.fixture
def target(sh, plugin, start, host):
    sh(f"loadCollector {plugin('reporter')}")
    return start(host, "crowd", 3).target


def test_it_is_called_back_and_heard(sh, target):
    sh(f"expCreate -v running {target} -t 1,2 reporter@mine")
    assert "reporter@mine has started" in sh.warnings
    assert [use["mechanism"] for use in sh("expStatus")[0]["collectors"][0]["mechanisms"]] == [
        "guesswork"
    ]
    until(lambda: calls(sh).get("wake") == 3)
    assert "5 crumbs fell" in sh.warnings
    flushes = calls(sh)["flush"]
    until(lambda: calls(sh)["flush"] > flushes)
    sh("expDetach reporter@mine")
    until(lambda: "stop" in calls(sh))
    assert calls(sh) | {"flush": 0} == {"wake": 3, "flush": 0, "thread_end": 2, "stop": 1}


def test_it_says_why_it_cannot_start(sh, target):
    sh(f"expCreate -v running {target} pcsamp")
    assert sh.fails("expAttach reporter does=refuse") == "host1: reporter: it needs 2 things"


def test_it_says_why_it_ends_and_is_still_stopped(sh, target):
    sh(f"expCreate -v running {target} reporter does=give_up")
    assert "reporter has stopped collecting: it is tired" in sh.event("warning")["message"]
    until(lambda: "stop" in calls(sh))
    assert calls(sh) | {"flush": 0} == {"wake": 3, "flush": 0, "stop": 1}
    assert "made the collector fail" not in sh.warnings


def test_reasons_for_losses_are_limited(sh, target):
    sh(f"expCreate -v running {target} reporter does=complain")
    until(lambda: calls(sh) and "51 losses had other reasons" in sh.warnings)
    assert "sort 98 went" in sh.warnings and "sort 99 went" not in sh.warnings


def test_impossible_readings_and_lines_are_counted_and_left_out(sh, plugin):
    sh(f"loadCollector {plugin('reporter', '-DLINES')}")
    sh("expCreate -h host1 reporter does=err")
    lines = until(lambda: sh("expView reporter -v trace"))
    assert [row["text"] for row in lines] == ["no such metric"]
    assert [row["value"] for row in sh("expView reporter -v trace -m depth")] == [7, 8]
    for loss in [
        "1 readings were dropped, as their values were not finite",
        "1 readings were dropped, as they were older than their metric's last",
        "2 readings were dropped, as their times or spans were impossible",
        "1 lines were dropped, as their times were impossible",
    ]:
        assert loss in sh.warnings
