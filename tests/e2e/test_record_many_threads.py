"""Attaching where inherited events for every thread and CPU would be too many. On a small machine
a low limit on descriptors brings that about; tests/guests/test_many_cpus.py has a larger one.
Unwinding for many CPUs is tried on a replay."""

import os
import subprocess

import pytest

from support.chains import chains
from support.recording import finish, info, own_figure_ms, rows, start_recording, times_ms
from support.sandbox import wait_for

THREADS = 60
CPUS = os.cpu_count()
pytestmark = [pytest.mark.perf_event, pytest.mark.skipif(CPUS < 2, reason="needs two CPUs")]


def attach(box, *job):
    """Records the job, and returns what it printed."""
    target = box.start(box.compile("pool.c"), THREADS, *job, stdout=subprocess.PIPE, text=True)
    wait_for((box.path / "ready").exists, "its threads")
    limit = 3 * THREADS + 20 + 20 * CPUS
    collector = start_recording(box, "-F", 250, "-p", target.pid,
                                prefix=["prlimit", f"--nofile={limit}"])
    box.write("go", "")
    output = finish(target)[0]
    assert "left out" not in finish(collector)[1]
    return output


@pytest.mark.measures_time
def test_every_thread_is_followed_from_cpu_to_cpu(box):
    used_ms = own_figure_ms(attach(box, 10, "roam", 180))
    assert len(rows(box, "--view", "threads")) == THREADS + 1
    times = times_ms(box)
    assert times["roam"] == pytest.approx(used_ms, rel=0.2)
    assert times.get("[unsampled]", 0) < 0.1 * used_ms
    assert all(times_ms(box, "-f", f"cpu == {cpu}")["compute"] for cpu in (0, 1))
    assert times_ms(box, "--view", "waits")["nap"] > 0


@pytest.mark.measures_time
def test_a_stack_deeper_than_a_threads_own_window_becomes_whole(box):
    used_ms = own_figure_ms(attach(box, 1, "deep", 600))
    assert times_ms(box)["busy_body"] > 0.7 * used_ms
    assert times_ms(box)["compute"] == pytest.approx(used_ms, rel=0.15)


@pytest.mark.measures_time
@pytest.mark.parametrize("job", ["threads", "processes"])
def test_what_any_thread_starts_is_followed(box, job):
    attach(box, 1, job, 60)
    assert times_ms(box)["offspring"] == pytest.approx(600, rel=0.2)
    assert len(rows(box, "--view", "threads")) == THREADS + 11


def test_a_thread_that_ends_before_it_is_attached_to_is_still_listed(box):
    attach(box, 1, "threads", 0.01)
    assert len(rows(box, "--view", "threads")) == THREADS + 11


@pytest.mark.measures_time
def test_an_exec_from_any_thread_is_followed(box):
    attach(box, 1, "exec", 300)
    assert times_ms(box)["offspring"] == pytest.approx(300, rel=0.2)
    assert info(box)["missed_processes"] == 0


def test_several_unwinding_threads_give_the_stacks_that_one_gives(box):
    output = box.run("replay", 64, 100, 3000, box.compile("stacks/frames.c"), 0.1).stdout
    alone, together = ([int(word) for word in line.split()] for line in output.splitlines())
    assert alone[:2] == [6400, 0] and together[0] == 6400 and together[1] > 3200
    one, many = (chains(box, name) for name in ("one.er", "many.er"))
    assert one == many and len(one) > 5
