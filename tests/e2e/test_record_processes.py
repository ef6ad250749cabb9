"""What is recorded of each process, under both samplers."""

import signal
import subprocess

import pytest

from support.recording import both_samplers, finish, record, rows, start_recording
from support.sandbox import wait_for

MIB = 1 << 20
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(scope="module")
def program(module_box):
    module_box.path.chmod(0o755)
    return module_box.compile("footprint.c")


def processes(box, *options):
    return rows(box, "--view", "processes", *options)


def mebibytes(row):
    return [row[key] and row[key] // MIB for key in ("read_bytes", "written_bytes")]


def go_on(process):
    process.stdin.write("\n")
    process.stdin.flush()
    assert process.stdout.readline() == "done\n"


@both_samplers
def test_the_launched_command_has_the_figures_of_its_very_end(box, program, sampler):
    record(box, "--sampler", sampler, "--", program)
    [row] = processes(box)
    assert (row["name"], row["command"]) == ("footprint", str(program))
    assert mebibytes(row) == [8, 3] and 200 <= row["peak_rss_bytes"] / MIB < 210
    assert 0 <= row["start_ns"] < row["stop_ns"]


@both_samplers
def test_a_server_goes_by_its_title_and_its_earlier_io_is_not_counted(box, program, sampler):
    server = box.start(program, "serve", "with room for a title", text=True, **PIPES)
    assert server.stdout.readline() == "waiting\n"
    collector = start_recording(box, "--sampler", sampler, "-p", server.pid)
    wait_for(lambda: [row for row in processes(box) if row["command"]], "the first reading")
    go_on(server)
    collector.send_signal(signal.SIGINT)
    finish(collector)
    [row] = processes(box, "-f", 'command ~ "^server: "')
    assert (row["pid"], row["command"], row["stop_ns"]) == (server.pid, "server: ready", None)
    assert mebibytes(row) == [0, 3] and row["peak_rss_bytes"] >= 200 * MIB


@both_samplers
def test_a_parent_is_not_charged_with_the_io_of_its_children(box, program, sampler):
    collector = start_recording(box, "--sampler", sampler, "--", "sh", "-c",
                                f"{program} parent 'two words'; :", **PIPES)
    assert collector.stdout.readline() == "waiting\n"
    go_on(collector)
    wait_for(lambda: any(row["written_bytes"] and row["written_bytes"] >= 3 * MIB
                         for row in processes(box)), "a reading")
    shell, parent = processes(box)[:2]
    finish(collector)
    assert (shell["name"], parent["ppid"], parent["depth"]) == ("sh", shell["pid"], 1)
    assert parent["command"] == f"{program} parent 'two words'"
    assert mebibytes(parent) == [8, 3]
    roots = [row["name"] for row in rows(box, "--view", "tree") if row["depth"] == 0]
    assert "footprint" in roots and set(roots) <= {"footprint", "sh"}


@pytest.mark.perf_event
def test_a_brief_process_has_its_own_command_or_none(box):
    record(box, "--", "sh", "-c", "for i in $(seq 40); do /bin/echo $i; done")
    shell, *children = processes(box)
    echoes = [row for row in children if row["name"] == "echo"]
    assert len(echoes) == 40
    for number, row in enumerate(echoes, 1):
        assert row["ppid"] == shell["pid"] and row["command"] in (None, f"/bin/echo {number}")
