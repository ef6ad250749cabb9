"""The commands of hotspan-tutorial(7), run as printed, give the answers that its text promises."""

import contextlib
import json
import os
import re
import shutil
import signal

import pytest

from support.sandbox import SOURCE

pytestmark = [
    pytest.mark.perf_event,
    pytest.mark.skipif(not (shutil.which("redis-server") and shutil.which("redis-benchmark")),
                       reason="needs redis-server and redis-benchmark"),
]


@pytest.fixture(scope="module", name="printed")
def printed_fixture(module_box):
    """Runs the whole page in one shell, and gives what each of its blocks printed."""
    page = (SOURCE / "man" / "hotspan-tutorial.7").read_text()
    blocks = re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", page, re.M | re.S)
    script = "".join(f"{{\n{block}}} >{number}.out\n" for number, block in enumerate(blocks))
    log = module_box.path / "shell.log"
    with log.open("w") as out:
        shell = module_box.start("sh", "-ec", script.replace("\\e", "\\"), stderr=out)
    status = shell.wait(timeout=300)
    if status:
        # The server and its client outlive a shell that stops early.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, log.read_text()
    outputs = [(module_box.path / f"{number}.out").read_text() for number in range(len(blocks))]
    return lambda words: next(out for block, out in zip(blocks, outputs) if words in block)


def total_samples(report, start):
    return sum(row["total_samples"] for row in report["rows"] if row["name"].startswith(start))


def test_the_busy_server_is_scanning_its_keys(module_box, printed):
    """It is over 90% of the samples; half is asked for."""
    assert re.search(r"% .* keysCommand$", printed("--view tree"), re.M)
    assert re.search(r"^caller .* call ", printed("--view tree"), re.M)
    report = module_box.report("busy.er")
    assert total_samples(report, "keysCommand") > report["info"]["samples"] / 2


def test_the_warm_up_is_left_out_of_the_load_test(module_box, printed):
    assert re.search(r"^load .*top 100 of 10,000 scores\nwarmup ", printed("--view labels"), re.M)
    callees = printed("--exclude warmup")
    assert "zrangeCommand" in callees and "zadd" not in callees

    measured = json.loads((module_box.path / "load.json").read_text())
    assert total_samples(measured, "zadd") == 0
    assert total_samples(module_box.report("load.er"), "zadd") > 0
    assert "zrangeCommand" in (module_box.path / "load.svg").read_text()


def test_the_slow_requests_are_the_scans(printed):
    """On a busy machine, waiting for a CPU is a true cause too, and may come first. Where
    the scan mostly waits for memory, its dictNext is named."""
    answer = printed("--view why")
    assert 'The slowest 40 of 2,000 "request" intervals took' in answer
    assert re.search(r" user +(.*)", answer)[1].split()[:2] in (["keysCommand", "call"],
                                                                ["dictNext", "keysCommand"])
