"""Stray quotes in a table stay within their cell, and no row is lost to them."""

import pytest


@pytest.mark.parametrize(
    "title, cell, instance",
    [
        ("", '"sda" (boot)', "sda (boot)"),
        ("", '3.5" sda', '3.5" sda'),
        ("", '"a, ""b"""', 'a, "b"'),
        ('"Nightly" run\n', "sda", "sda"),
    ],
)
def test_stray_quotes(sh, title, cell, instance):
    rows = [f"2026-03-14T12:00:0{second}Z,{cell},{second}\n" for second in range(3)]
    with open("data", "w") as file:
        file.write(f"{title}time,instance,load\n{''.join(rows)}")
    sh.ask("expImport -f data")
    readings = sh.ask("expView metrics -v trace")["rows"]
    assert [(row["instance"], row["value"]) for row in readings] == [
        (instance, n) for n in range(3)
    ]
