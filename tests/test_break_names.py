"""Names that setBreak must not take for pending functions."""


def test_a_signal_is_refused_unless_a_function_has_its_name(sh, start, host):
    program = start(host, "misnamed")
    sh(f"expCreate -v running {program.target}")
    for name in ("SIGSEGV", "SIGIO", "SIGRTMIN+1"):
        assert f"{name} is a signal" in sh.fails(f"setBreak {name}")
        assert not sh.warnings
    assert sh("list -v breaks") == []
    assert sh("setBreak SIGUSR1") == [{"id": 1, "location": "SIGUSR1", "kind": "hardware"}]
    for name in ("libplugin:SIGSEGV", "SIGMOID"):
        assert sh(f"setBreak {name}")[0]["kind"] == "pending"
    program.finish()
