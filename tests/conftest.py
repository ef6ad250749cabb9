"""The fixtures and markers of every pytest folder."""

import ctypes
import functools
import os
import shutil
import struct
import tempfile
from pathlib import Path

import pytest

from support.sandbox import BUILD, Sandbox, install


@functools.cache
def perf_event_allowed():
    """Whether an ordinary user may open a software clock event on a process of their own."""
    if os.geteuid() == 0 and int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        return False
    perf_event_open, software, exclude_kernel = 298, 1, 1 << 5
    attributes = struct.pack("IIQQQQQ", software, 64, 0, 0, 0, 0, exclude_kernel).ljust(64, b"\0")
    fd = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, 0)
    if fd >= 0:
        os.close(fd)
    return fd >= 0


@functools.cache
def sanitized():
    return "-fsanitize=" in (BUILD / "compile_commands.json").read_text()


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged") and os.geteuid() != 0:
        pytest.skip("needs root")
    if item.get_closest_marker("perf_event") and not perf_event_allowed():
        pytest.skip("perf_event is denied here")
    if item.get_closest_marker("unsanitized") and sanitized():
        pytest.skip("cannot run under sanitizers")


@pytest.fixture(scope="session")
def prefix():
    """The folder that the build is installed in for this run."""
    folder = Path(tempfile.mkdtemp(prefix="hotspan-install-"))
    folder.chmod(0o755)
    install(folder / "usr")
    yield folder / "usr"
    shutil.rmtree(folder)


def sandbox(prefix):
    made = Sandbox(tempfile.mkdtemp(prefix="hs-"), prefix)
    made.path.chmod(0o755)
    yield made
    made.close()


box = pytest.fixture(sandbox, name="box")
# For a recording or a program that several tests of one file share.
module_box = pytest.fixture(sandbox, name="module_box", scope="module")
