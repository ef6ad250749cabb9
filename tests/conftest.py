"""The fixtures and markers of every pytest folder."""

import ctypes
import functools
import os
import shutil
import signal
import struct
import tempfile
import time
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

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


def pytest_configure():
    """Programs under test start alike however pytest did: nohup and `&` leave signals ignored,
    which exec passes on, while it puts back the default for one that has a handler."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGTSTP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def pytest_runtest_setup(item):
    if item.get_closest_marker("privileged") and os.geteuid() != 0:
        pytest.skip("needs root")
    if item.get_closest_marker("perf_event") and not perf_event_allowed():
        pytest.skip("perf_event is denied here")
    if item.get_closest_marker("unsanitized") and sanitized():
        pytest.skip("cannot run under sanitizers")


def stolen_seconds():
    """The CPU time that the host of a virtual machine has taken from it."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def pytest_runtest_protocol(item, nextitem):
    """Time that the host takes away is in samples and not in the CPU clocks that tests hold them
    to. If a test marked `measures_time` fails beside 3% or more of it, it measured nothing and gets
    two more tries. Every other test runs once, so that a race cannot pass on a second try."""
    if not item.get_closest_marker("measures_time"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for tries_left in (2, 1, 0):
        began, stolen = time.monotonic(), stolen_seconds()
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        share = (stolen_seconds() - stolen) / (time.monotonic() - began)
        if share < 0.03 or not tries_left or not any(report.failed for report in reports):
            break
        item.warn(pytest.PytestWarning(f"{item.nodeid} failed while the host took {share:.0%} of "
                                       "a CPU, and was run again"))
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


@pytest.fixture(scope="session")
def prefix():
    """The folder that the build is installed in for this run."""
    folder = Path(tempfile.mkdtemp(prefix="hotspan-install-"))
    folder.chmod(0o755)
    install(folder / "usr")
    yield folder / "usr"
    shutil.rmtree(folder)


def sandbox(request, prefix):
    made = Sandbox(tempfile.mkdtemp(prefix="hs-"), prefix)
    made.path.chmod(0o755)
    yield made
    made.close()


box = pytest.fixture(sandbox, name="box")
# For a recording or a program that several tests of one file share.
module_box = pytest.fixture(sandbox, name="module_box", scope="module")
