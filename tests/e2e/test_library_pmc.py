"""The pmc log, on files, pipes and sockets."""

import os
import signal
import socket
import subprocess

import pytest

from support.library import hotspan_flags, timer_rows

USER_RECORDS = (101, 5050 + 2**32 - 1)


@pytest.fixture(scope="module")
def scenarios(module_box):
    return module_box.compile("library/pmc_scenarios.c", *hotspan_flags(module_box))


def import_log(box, log):
    """Imports the bytes, checks the known records, and returns the functions view."""
    box.run("hotspan", "import", "-", "-o", "t.er", input=log, binary=True)
    rows = timer_rows(box, "t.er")
    assert sorted(rows) == ["pmc_writelog", "work"] and rows["work"]["count"] == 1
    assert (rows["pmc_writelog"]["count"], rows["pmc_writelog"]["sum"]) == USER_RECORDS
    return box.report("t.er")


def socket_ends():
    return [end.detach() for end in socket.socketpair()]


def non_blocking_pipe():
    return os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)


@pytest.mark.parametrize("make_ends", [os.pipe, non_blocking_pipe, socket_ends])
def test_closing_shows_the_reader_the_end_while_the_program_lives(box, scenarios, make_ends):
    reading, writing = make_ends()
    os.set_blocking(reading, True)
    program = box.start(scenarios, "log_and_close", stdin=subprocess.PIPE, stdout=writing)
    os.close(writing)
    with open(reading, "rb") as reader:
        log = reader.read()
    assert program.poll() is None
    program.stdin.close()
    assert program.wait() == 0
    assert import_log(box, log)["info"]["complete"]


@pytest.mark.parametrize("scenario, status, complete", [
    ("log_and_close", 0, True), ("log_and_exit", 0, True),
    ("flush_and_die", -signal.SIGKILL, False)])
def test_a_file_holds_all_that_was_logged(box, scenarios, scenario, status, complete):
    with box.write("log", "").open("wb") as log:
        box.run(scenarios, scenario, stdout=log, status=status)
    assert import_log(box, (box.path / "log").read_bytes())["info"]["complete"] == complete


@pytest.mark.perf_event
@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_log_has_the_programs_samples_and_not_its_own(box, scenarios, static):
    if static:
        scenarios = box.compile("library/pmc_scenarios.c", *hotspan_flags(box, static=True))
    report = import_log(box, box.run(scenarios, "log_and_exit", binary=True).stdout)
    samples = {row["name"]: row["total_samples"] for row in report["rows"]}
    assert samples["logged_work"] >= 40  # of 100
    assert "recorder_step" not in samples


def test_without_perf_event_the_log_has_no_samples(box, scenarios):
    log = box.run(box.compile("deny_perf.c"), scenarios, "log_and_exit", binary=True).stdout
    info = import_log(box, log)["info"]
    assert (info["sampler"], info["total_samples"]) == ("none", 0)


def test_a_collector_and_the_log_both_get_the_timers(box, scenarios):
    log = box.run("hotspan", "record", "-o", "outer.er", "--", scenarios, "log_and_exit",
                  binary=True).stdout
    import_log(box, log)
    assert timer_rows(box, "outer.er")["pmc_writelog"]["count"] == USER_RECORDS[0]


@pytest.mark.parametrize("scenario", [
    "misuse", "full_disk", "vanished_reader",
    pytest.param("no_thread", marks=pytest.mark.unsanitized),
    pytest.param("no_memory", marks=pytest.mark.unsanitized)])
def test_each_failure_has_its_errno(box, scenarios, scenario):
    assert box.run(scenarios, scenario).stderr == ""


def test_a_stalled_reader_costs_only_the_records_that_were_refused(box, scenarios):
    small_ring = ["prlimit", "--fsize=3000000"]
    program = box.start(*small_ring, scenarios, "stalled_reader", stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE)
    taken = int(program.stderr.readline())
    log = program.communicate()[0]
    assert program.returncode == 0
    box.run("hotspan", "import", box.write("log", log), "-o", "t.er")
    report = box.report("t.er", "--view", "timers")
    assert (report["rows"][0]["count"], report["info"]["dropped_events"]) == (taken, 1)


def test_the_librarys_threads_end_with_the_programs_last(box, scenarios):
    log = box.run(scenarios, "leave_main", binary=True).stdout
    assert import_log(box, log)["info"]["complete"]
    assert (box.path / "mon.out").exists()


def test_logs_that_follow_one_another_in_a_file_are_all_read(box, scenarios):
    first, second = (box.run(scenarios, "log_and_exit", binary=True).stdout for _ in range(2))
    box.run("hotspan", "import", box.write("two.log", first + second), "-o", "two.er")
    for name in "two.log", "two.er":
        assert box.report(name)["info"]["complete"]
        assert timer_rows(box, name)["work"]["count"] == 2
        assert timer_rows(box, name, "-f", "time in 0..")["pmc_writelog"]["count"] == 202


def test_a_log_that_is_repeated_or_out_of_order_is_pointed_out(box, scenarios):
    log = box.run(scenarios, "log_and_exit", binary=True).stdout
    result = box.run("hotspan", "report", box.write("two.log", log + log))
    assert f"`tail -c +{len(log) + 1} " in result.stdout and "damaged" not in result.stdout
    assert timer_rows(box, "two.log")["work"]["count"] == 1
