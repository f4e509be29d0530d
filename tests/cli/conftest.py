"""Fixtures for tests that drive the built program."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

BUILD = Path(os.environ["TACHO_BUILD_DIR"]).resolve()
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
NOBODY = 65534


class Shell:
    """A user in an empty folder, with tacho on the PATH."""

    def __init__(self, folder, programs, uid):
        self.folder = folder
        self.programs = programs
        self.uid = uid
        self.privileged = uid == 0 or PARANOID <= 0
        self.sees_kernel = uid == 0 or PARANOID <= 1

    def _arguments(self, env):
        arguments = dict(cwd=self.folder, text=True, errors="surrogateescape", env={
            **os.environ, "PATH": f"{self.programs}:{os.environ['PATH']}",
            "HOME": str(self.folder), "XDG_DATA_HOME": "", "XDG_DATA_DIRS": str(self.folder),
            **(env or {})})
        if self.uid != os.getuid():
            arguments.update(user=self.uid, group=self.uid, extra_groups=[])
        return arguments

    def run(self, *words, status=0, env=None, timeout=120, **more):
        """Runs a command to its end and checks its exit status, unless that is None."""
        done = subprocess.run([str(word) for word in words], capture_output=True, timeout=timeout,
                              **{**self._arguments(env), **more})
        assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stderr
        return done

    def tacho(self, *words, **more):
        return self.run("tacho", *words, **more)

    def start(self, *words, env=None, **more):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        return subprocess.Popen([str(word) for word in words],
                                **{**self._arguments(env), **pipes, **more})

    def built(self, path):
        """A copy of a file of the build, where any user can run it."""
        copy = self.programs / Path(path).name
        if not copy.exists():
            shutil.copy(BUILD / path, copy)
        return copy

    def workload(self, name):
        return self.built(f"tests/workloads/{name}")

    def need(self, *programs):
        for program in programs:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


@pytest.fixture(scope="session")
def programs():
    with tempfile.TemporaryDirectory(prefix="tacho-bin-") as folder:
        os.chmod(folder, 0o755)
        shutil.copy(BUILD / "tacho", folder)
        yield Path(folder)


def shell_of(uid, programs, measures=True):
    if measures and uid != 0 and PARANOID > 2:
        pytest.skip(f"kernel.perf_event_paranoid is {PARANOID}: only root can measure")
    with tempfile.TemporaryDirectory(prefix="tacho-test-") as folder:
        os.chown(folder, uid, -1)
        yield Shell(Path(folder), programs, uid)


@pytest.fixture
def reader(programs):
    """Whoever runs the tests, for commands that measure nothing."""
    yield from shell_of(os.getuid(), programs, measures=False)


@pytest.fixture
def sh(programs):
    """Whoever runs the tests."""
    yield from shell_of(os.getuid(), programs)


@pytest.fixture
def root(programs):
    if os.getuid() != 0:
        pytest.skip("needs root")
    yield from shell_of(0, programs)


@pytest.fixture
def tracer(root):
    """Root, on a kernel with the tracepoints of system calls."""
    if root.tacho("explain", "-e", "raw_syscalls:sys_enter", status=None).returncode:
        pytest.skip("this kernel offers no tracepoints")
    return root


@pytest.fixture
def user(programs):
    """Someone without privilege."""
    yield from shell_of(os.getuid() or NOBODY, programs)


@pytest.fixture(params=["root", "user"])
def anyone(request):
    """Runs the test twice: with privilege and without."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def cgroup(root):
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = ([m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3]] +
             [m[1] for m in mounts if m[2] == "cgroup2"])
    if not roots or not os.access(roots[0], os.W_OK):
        pytest.skip("no writable cgroup hierarchy has the perf_event controller")
    folder = Path(roots[0]) / f"tacho-test-{os.getpid()}"
    folder.mkdir()
    yield folder
    folder.rmdir()


@pytest.fixture(scope="session")
def data():
    """The third-party reference files, read in place."""
    if not os.environ.get("TACHO_TEST_DATA"):
        pytest.skip("TACHO_TEST_DATA does not name a folder of reference data")
    return Path(os.environ["TACHO_TEST_DATA"]).resolve()
