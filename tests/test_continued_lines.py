"""Commands that go on over several lines."""


def test_quotes_and_comments_reach_over_lines(expsh):
    script = "echo 'a \\\n# b' \"c\\\n'\" d\\ \n#e \\\n# f \\\necho g\\\\\necho h\n"
    assert expsh(input=script).stdout == "a # b c' d#e\ng\\\nh\n"


def test_very_many_lines_make_one_command(expsh):
    assert expsh(input="echo " + "x\\\n" * 600_000 + "\n").stdout == "x" * 600_000 + "\n"
