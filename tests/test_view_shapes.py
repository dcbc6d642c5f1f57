"""Which shape of view the modifiers ask for."""

import json
import shutil

import pytest
from harness import ROOT


@pytest.fixture
def ask(expsh):
    shutil.copy(ROOT / "tests/releases/0.1.0/saved.expdb", ".")

    def ask(command, status=0):
        output = expsh("--json", "-e", command, "saved.expdb", status=status).stdout
        return json.loads(output.splitlines()[-1])

    return ask


@pytest.mark.parametrize(
    "arguments, keys",
    [
        ("usertime -v CallTrees,calltrees", {"depth", "parent"}),
        ("usertime -v calltrees,fullstack", {"stack"}),
        ("usertime -v butterfly -f work", {"role"}),
        ("usertime -v timeline", {"state", "from", "to"}),
        ("usertime -v timeline,functions", {"function", "timeline"}),
        ("trace -v timeline", {"lane"}),
        ("probe -v hosts", {"aggregation", "kind", "host"}),
        ("log", {"text"}),
        ("metrics", {"metric", "timeline"}),
        ("metrics -v timeline,hosts", {"host", "percent"}),
        ("metrics -v time,changes -I %20:60", {"score"}),
    ],
)
def test_the_modifiers_and_the_kind_of_data_choose_the_shape(ask, arguments, keys):
    assert keys <= ask(f"expView {arguments}")["rows"][0].keys()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("usertime -v calltrees,source", "one shape, so -v source is one too many"),
        ("usertime -v aggregations", "usertime has no -v aggregations"),
        ("usertime -v buterfly", "did you mean 'butterfly'?"),
        ("metrics -v calltrees", "metrics has no -v calltrees"),
    ],
)
def test_a_shape_that_does_not_fit_is_refused(ask, arguments, message):
    assert message in ask(f"expView {arguments}", status=1)["error"]


def test_help_describes_the_shapes(ask):
    first_words = {line.split()[0] for line in ask("help views")["messages"]}
    assert {"calltrees", "tracebacks", "butterfly", "source", "timeline", "changes"} <= first_words
