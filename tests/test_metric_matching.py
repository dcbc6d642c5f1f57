"""How names choose metrics, and how numbers are found in lines of logs and of commands."""

from pathlib import Path

from harness import until
from test_import import NOON, load


def test_a_prefix_chooses_metrics(sh):
    load(sh, f"time,queue_depth,queue_wait,read,read_bytes\n{NOON},1,2,3,4\n")
    for names, expected in {
        "queue": {"queue_depth", "queue_wait"},
        "read": {"read"},
        "read*": {"read", "read_bytes"},
        "QUEUE_d,read": {"queue_depth", "read"},
        "depth": set(),
    }.items():
        for view in ("", "-v trace"):
            assert {row["metric"] for row in sh(f"expView metrics {view} -m {names}")} == expected
    assert [row["name"] for row in sh("list -v metrics queue")] == ["queue_depth", "queue_wait"]


def test_prometheus_samples(sh, tmp_path):
    samples = (
        'a{path="/{id} \\" }"} 1 1773489600000\nb 2 1773489600000\njob:c:rate5m 3\n'
        'd_bucket{le="1"} 4 1773489600.5 # {trace_id="x"} 0.7\ne NaN 1773489600000\n'
    )
    expected = {
        ("a", 'path="/{id} \\" }"', 1),
        ("b", "", 2),
        ("job:c:rate5m", "", 3),
        ("d_bucket", 'le="1"', 4),
    }
    for text, last in [
        (samples + "worker 3 17\n", ("worker 3", "", 17)),
        ("# TYPE a gauge\n" + samples + "worker 3 17\n", ("worker", "", 3)),
    ]:
        (tmp_path / "text").write_text(text)
        sh(f"expCreate status command='cat {tmp_path}/text'")
        until(lambda: sh("expView metrics"))
        found = {(r["metric"], r["instance"], r["value"]) for r in sh("expView metrics")}
        assert found == expected | {last}
        sh("expClose")


# Each match lies beyond what is kept of its line, or across that border. The last line's digits would
# take the pattern quadratic time.
STAMP = "2026-03-14T12:00:00Z "
LONG_LINES = (
    f"{STAMP}{'é' * 3000} took 7ms\n{STAMP}{'x' * 4068} took 123ms\n"
    f"{STAMP}{'x ' * 200_000} took 9ms\n{STAMP}{'x' * 5000}\n{STAMP}{'1' * 500_000} ms\n"
)


def check_long_lines(sh):
    rows = sh("expView log")
    assert [row["value"] for row in rows] == [7, 123, 9]
    assert rows[0]["text"] == STAMP + "é" * 2037
    assert "3 lines were cut to 4,096 bytes" in sh.warnings
    assert "1 lines were left out, as the match took too long" in sh.warnings


def test_an_imported_line_is_searched_to_its_end(sh):
    load(sh, LONG_LINES, "match='(\\d+)ms'")
    check_long_lines(sh)


def test_a_followed_line_is_searched_up_to_the_stated_limit(sh):
    log = Path("app.log").resolve()
    log.touch()
    sh(f"expCreate log file={log} match='(\\d+)ms'")
    with log.open("a") as file:
        file.write(LONG_LINES + "x" * (1 << 20) + " took 5ms\n")
    until(lambda: sh.ask("expView log") and "1 lines were searched only in their" in sh.warnings)
    check_long_lines(sh)
