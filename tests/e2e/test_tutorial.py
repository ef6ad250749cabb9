"""The commands of hotspan-tutorial(7), run as printed, give the answers that its text promises."""

import contextlib
import json
import os
import re
import shutil
import signal

import pytest

from support.library import mpi_environment
from support.sandbox import SOURCE

SECTIONS = (SOURCE / "man" / "hotspan-tutorial.7").read_text().split("\n.Sh ")
SAMPLERS = [pytest.param("perf", marks=pytest.mark.perf_event),
            pytest.param("ptrace", marks=pytest.mark.extended)]


def follow(box, sampler, subject, program, env=None):
    """Runs the sections about a subject in one shell, and gives what each block printed."""
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    text = "\n".join(section for section in SECTIONS if subject in section)
    blocks = re.findall(r"^\.Bd .*?\n(.*?)^\.Ed", text, re.M | re.S)
    script = "".join(f"{{\n{block}}} >{number}.out\n" for number, block in enumerate(blocks))
    sandbox = [box.compile("deny_perf.c")] if sampler == "ptrace" else []
    log = box.path / "shell.log"
    with log.open("w") as out:
        shell = box.start(*sandbox, "sh", "-ec", script.replace("\\e", "\\"), stderr=out, env=env)
    status = shell.wait(timeout=300)
    if status:
        # The server and its client outlive a shell that stops early.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, log.read_text()
    outputs = [(box.path / f"{number}.out").read_text() for number in range(len(blocks))]
    return lambda words: next(out for block, out in zip(blocks, outputs) if words in block)


@pytest.fixture(scope="module", name="printed", params=SAMPLERS)
def printed_fixture(module_box, request):
    for left in [*module_box.path.glob("*.er"), *module_box.path.glob("*.tar.zst")]:
        module_box.run("rm", "-r", left)
    printed = follow(module_box, request.param, "redis", "redis-benchmark")
    assert module_box.report("busy.er")["info"]["sampler"] == request.param
    return printed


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


def test_the_snapshot_names_the_same_code(printed):
    assert re.search(r"% .* redis-server$", printed("incident.tar.zst"), re.M)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_python_service_is_busy_on_one_line(box, sampler):
    printed = follow(box, sampler, "shop.py", "curl")
    report = box.report("shop.er")
    assert total_samples(report, "Cart.total") > report["info"]["samples"] / 4
    assert "total += Decimal" in printed("--view source")
    lines = box.report("shop.er", "--view", "source", "--function", "Cart.total")["rows"]
    assert "total += Decimal" in max(lines, key=lambda line: line["total_ns"])["text"]


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_other_rank_waits_for_the_one_with_more_work(box, sampler):
    printed = follow(box, sampler, "solver", "mpicc", mpi_environment(box))
    assert " relax " in printed("--by rank")
    first, second = box.report("job.er", "--view", "ranks")["rows"]
    assert second["compute_ns"] > first["compute_ns"] and first["mpi_ns"] > second["mpi_ns"]
    rows = box.report("job.er", "--by", "rank")["rows"]
    assert [row["max_by"] for row in rows if row["name"] == "relax"] == [1]
