"""Fixtures. After each test, nothing of expsh may be left on a host, and no sanitizer may have spoken."""

import os
import shutil
import subprocess

import pytest
from browser import Browser
from firefox import Firefox
from harness import (
    EXPSH,
    KERNEL_VERSION,
    PATIENCE,
    ROOT,
    Cluster,
    Lines,
    Program,
    Shell,
    conda_folder,
    sanitizer_options,
    until,
)
from mpi_job import Job
from terminal import Terminal


def without_matrices(items):
    """Keeps only the first case of a test that is marked `matrix`, and none for root without perf
    events."""
    kept, seen = [], set()
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        is_repeat = item.get_closest_marker("matrix") and item.function in seen
        if not is_repeat and params.get("any_host") != "rootnoperf":
            kept.append(item)
        seen.add(item.function)
    return kept


def pytest_collection_modifyitems(items):
    """The sanitized build skips what is slow. With $EXPSH_SPLIT it has a test's first case for each
    mechanism of hooks, and the normal build has the other cases, apart from matrices."""
    seen = set()

    def is_sanitized(item):
        params = item.callspec.params if hasattr(item, "callspec") else {}
        if item.get_closest_marker("once"):
            return False
        case = item.function, params.get("hooks"), params.get("io_host")
        is_first = case not in seen
        seen.add(case)
        return is_first or not splits

    splits, sanitized = bool(os.environ.get("EXPSH_SPLIT")), "sanitized" in EXPSH
    if splits:
        items[:] = without_matrices(items)
    if splits or sanitized:
        items[:] = [item for item in items if is_sanitized(item) == sanitized]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("hosts") / "cluster", 3)
    yield cluster
    cluster.stop()


def hooks_of(item):
    """The default of the parameter `hooks`, from a test's parameter or marker of that name."""
    params = item.callspec.params if hasattr(item, "callspec") else {}
    if params.get("io_host") == "ptrace":
        return "ptrace"
    marker = item.get_closest_marker("hooks")
    return params.get("hooks", marker.args[0] if marker else "auto")


@pytest.fixture(params=["auto", "kernel"])
def hooks(request):
    """With jumps, and with the mechanisms that stand in for them."""
    return request.param


@pytest.fixture(params=["user", "root", "ptrace"])
def io_host(cluster, request):
    """For each mechanism of io: jumps, BPF and ptrace."""
    host = cluster.host(1, "root" if request.param == "root" else "user")
    with_root = "BPF" if KERNEL_VERSION >= (5, 11) else "jumps"
    host.io_mechanism = {"user": "jumps", "root": with_root, "ptrace": "ptrace"}[request.param]
    return host


@pytest.fixture(autouse=True)
def surroundings(cluster, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("EXPSH_DB_DIR", str(tmp_path / "unsaved"))
    monkeypatch.setenv("EXPSH_AGENT_DIR", str(cluster.folder.parent))
    for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    for name, options in sanitizer_options(cluster.reports).items():
        monkeypatch.setenv(name, options)
    for name in (
        "SSH_AUTH_SOCK",
        "XDG_STATE_HOME",
        "NO_COLOR",
        "EXPSH_PLUGIN_PATH",
        "DEBUGINFOD_URLS",
        "PAGER",
        "LESS",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("EXPSH_HOOKS", hooks_of(request.node))
    yield
    until(lambda: not any(cluster.host(n).ours() for n in (1, 2, 3)), "the agents to go")
    reports = [(path.read_text(), path.unlink())[0] for path in cluster.reports.iterdir()]
    assert not reports, reports[0]


@pytest.fixture
def started(surroundings):
    children = []
    yield children
    for child in reversed(children):
        if isinstance(child, Shell) and child.process.poll() is None:
            try:
                child.end()
            except subprocess.TimeoutExpired:
                child.close()
                raise
        child.close()


@pytest.fixture
def start(cluster, started):
    """Starts one of tests/programs on a host, or on this machine."""

    def start(host, name, *arguments):
        path = os.path.join("/srv/bin" if host else cluster.shared / "bin", name)
        started.append(Program([path, *arguments], host))
        return started[-1]

    return start


@pytest.fixture
def open_shell(cluster, started):
    def open_shell(*arguments, config=cluster.config, **options):
        started.append(Shell("--ssh-config", config, *arguments, **options))
        return started[-1]

    return open_shell


@pytest.fixture
def sh(open_shell):
    return open_shell()


@pytest.fixture
def expsh(cluster):
    """Runs expsh to its end."""

    def expsh(*arguments, input="", status=0):
        result = subprocess.run(
            [EXPSH, "--ssh-config", cluster.config, *map(str, arguments)],
            input=input,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return expsh


@pytest.fixture
def host(cluster):
    return cluster.host(1)


@pytest.fixture(params=["user", "root", "noperf", "rootnoperf"])
def any_host(cluster, request):
    """With and without root, with and without perf events."""
    return cluster.host(1, request.param)


@pytest.fixture(params=["user", "noperf"])
def user_host(cluster, request):
    return cluster.host(1, request.param)


@pytest.fixture
def serve(started):
    """Starts a real program on a host, in a process group that goes with the test."""
    groups = []

    def serve(host, *command, port=None):
        started.append(
            Lines(
                host.command("setsid", "sh", "-c", 'echo $$; exec "$@" >/dev/null', "sh", *command)
            )
        )
        groups.append((host, int(started[-1].line())))
        if port:
            until(lambda: host.run(f"ss -Hltn sport = {port}"), "the server to listen")
        return groups[-1][1]

    yield serve
    for host, group in groups:
        host.kill(-group, check=False)


@pytest.fixture
def plugin(tmp_path):
    """Builds one of tests/plugins as the manual says, and gives its path."""

    def plugin(name, *flags, file=None):
        path = tmp_path / (file or f"{name}.so")
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(
            ["sh", "-c", 'cc -shared -fPIC $(pkg-config --cflags expsh) "$@"', "sh", *flags]
            + [ROOT / "tests/plugins" / f"{name}.c", "-o", path],
            check=True,
            env={**os.environ, "PKG_CONFIG_PATH": os.path.dirname(EXPSH)},
        )
        return path

    return plugin


@pytest.fixture(params=["user", "root"])
def either_host(cluster, request):
    return cluster.host(1, request.param)


@pytest.fixture
def terminal(cluster):
    opened = []

    def terminal(*arguments, config=cluster.config):
        if opened:
            opened.pop().tmux("kill-server")
            until(
                lambda: subprocess.run(
                    ["tmux", "-S", "tmux", "ls"], capture_output=True
                ).stderr.startswith(b"no server")
            )
        opened.append(Terminal("--ssh-config", config, *arguments))
        return opened[0]

    yield terminal
    opened[0].tmux("kill-server")


@pytest.fixture
def folder(host):
    path = host.run("mktemp -d; chmod 777 /tmp/tmp.*").strip()
    yield path
    host.run(f"rm -r {path}")


@pytest.fixture
def job(host, folder, started):
    def job(mpi, ranks, *command):
        started.append(Job(host, folder, mpi, ranks, *command))
        return started[-1]

    return job


@pytest.fixture(scope="session")
def conda():
    def conda(package):
        if not shutil.which("micromamba"):
            pytest.skip(f"micromamba is needed to fetch {package}")
        return conda_folder(package)

    return conda


@pytest.fixture(scope="session")
def browser():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture(scope="session")
def firefox(conda, tmp_path_factory):
    firefox = Firefox(conda("geckodriver") / "bin/geckodriver", tmp_path_factory.mktemp("firefox"))
    yield firefox
    firefox.close()


@pytest.fixture(params=["browser", pytest.param("firefox", marks=pytest.mark.release)])
def page(request):
    """Chromium, and for a release Firefox too."""
    return request.getfixturevalue(request.param)
