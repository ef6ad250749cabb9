"""The why view, on real recordings."""

import csv
import shutil
import statistics

import pytest

from support.library import hotspan_flags
from support.sandbox import WORKLOADS, wait_for

pytestmark = pytest.mark.perf_event


@pytest.fixture
def true_costs(box):
    """Records the request loop, and gives what its extras cost the slowest 5% by its own log."""
    program = box.compile("latency/requests.c", *hotspan_flags(box))
    log = box.run("hotspan", "record", "-o", "loop.er", "--", program).stdout
    box.run("er_label", "-o", "loop.er", "-n", "logged", "--import", "-", input=log)
    requests = sorted(csv.DictReader(log.splitlines()),
                      key=lambda request: int(request["stop"]) - int(request["start"]))
    slowest = requests[-len(requests) // 20:]
    return {"rehash": statistics.mean(int(request["rehash_ns"]) for request in slowest),
            "usleep": statistics.mean(int(request["sleep_ns"]) for request in slowest)}


@pytest.mark.parametrize("name", ["request", "logged"], ids=["timer", "imported log"])
@pytest.mark.measures_time
def test_planted_computation_and_sleep_rank_first(box, true_costs, name):
    """Each within 15% of its true cost. On a busy machine, waiting for a CPU is a true cause too,
    and the collector may come too late for the stacks of some sleeps."""
    report = box.report("loop.er", "--view", "why", "--label", name)
    first = [row for row in report["rows"] if row["name"] not in ("[preempted]", "[unplaced]")][:2]
    assert {(row["name"], row["under"], row["significant"]) for row in first} == {
        ("usleep", "save_page", True), ("rehash", "handle", True)}
    found = {row["name"]: row["extra_ns"] for row in first}
    found["usleep"] += sum(row["extra_ns"] for row in report["rows"] if row["name"] == "[unplaced]")
    assert found == pytest.approx(true_costs, rel=0.15)


def test_rows_of_a_recorded_timer_add_up_to_the_gap(box, true_costs):
    report = box.report("loop.er", "--view", "why", "--label", "request")
    assert sum(row["extra_ns"] for row in report["rows"]) == report["gap_ns"]


@pytest.mark.extended
@pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")
def test_rare_redis_command_is_named_from_the_log_of_its_client(box):
    socket = box.path / "redis.sock"
    client = box.write("client.py", (WORKLOADS / "latency" / "redis_client.py").read_text())
    recorder = box.start("hotspan", "record", "-o", "redis.er", "--", "redis-server", "--port", "0",
                         "--unixsocket", socket, "--save", "", "--logfile", "redis.log")
    log = box.path / "redis.log"
    wait_for(lambda: log.exists() and "ready to accept" in log.read_text().lower(), "redis")
    box.write("client.csv", box.run("/usr/bin/python3", client, socket).stdout)
    assert recorder.wait(timeout=60) == 0
    box.run("er_label", "-o", "redis.er", "-n", "request", "--import", "client.csv")

    report = box.report("redis.er", "--view", "why", "--label", "request")
    first = next(row for row in report["rows"] if row["state"] == "user")
    assert first["significant"] and "keysCommand" in (first["name"], first["under"])
    assert "keysCommand" in report["headline"]
