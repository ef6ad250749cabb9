"""How the buffers are laid out on 16 CPUs, and attaching to many threads there."""

import re

import pytest

from guests.guest import on
from guests.machine import Model
from support.recording import info, own_figure_ms, record, rows, times_ms

on_many = on(Model(kernel="6.1", cpus=16))
RECORD = "hotspan record -o x.er --yes -F 199"


@pytest.fixture
def pool(guest):
    guest.allow_perf_event()
    return guest.compile("pool.c")


def locked_memory(guest, prefix="", **options):
    text = guest.shell(f"{prefix} hotspan doctor", status=None, **options).stdout
    return " ".join(re.search(r"locked memory(.*?)descriptors", text, re.S)[1].split())


@on_many
def test_a_pinned_program_with_a_deep_stack_has_whole_stacks(guest, pool):
    guest.shell(f"touch go; taskset -c 5 hotspan record -o x.er --no-probes {pool} 1 1 deep 300")
    # Until `deep` has filled its frame, the kernel's copy ends at the first untouched page.
    times = times_ms(guest, "-f", "stack ~ compute")
    assert times["busy_body"] == times["deep"] == times["compute"] > 100
    assert "4.00 MiB for each of 1 CPU, with 63.5 KiB" in locked_memory(guest, "taskset -c 5")
    assert "512 KiB for each of 16 CPUs, with 31.5 KiB" in locked_memory(guest)


@on_many
def test_root_places_every_wait(guest):
    record(guest, "-F", 199, guest.compile("behaviours.c"), "naps", 200, 1000, root=True)
    waits = {row["name"]: row for row in rows(guest, "--view", "waits")}
    assert "[unplaced]" not in waits
    assert waits["nap"]["total_ns"] > 0 and not waits["nap"].get("estimated")


@on_many
def test_a_program_that_leaves_its_affinity_keeps_its_samples(guest, pool):
    guest.shell(f"touch go; taskset -c 5 {RECORD} {pool} 1 1 moved 400")
    assert times_ms(guest, "-f", "cpu == 0")["moved"] > 200


@on_many
def test_samples_on_a_cpu_that_could_have_no_buffers_are_counted_as_lost(guest, pool):
    guest.sysctl("kernel.perf_event_mlock_kb", 0)
    result = guest.shell(f"touch go; ulimit -l 400; taskset -c 5 {RECORD} {pool} 1 1 moved 400")
    assert "has moved to CPUs" in result.stderr
    assert info(guest)["lost"] == pytest.approx(own_figure_ms(result.stdout) / 5, rel=0.25)


@on_many
def test_a_false_list_of_online_cpus_loses_no_samples(guest, pool):
    online = "/sys/devices/system/cpu/online"
    guest.shell(f"echo 1-2 >online; mount --bind online {online}", root=True)
    try:
        guest.shell(f"touch go; taskset -c 9 {RECORD} {pool} 1 1 moved 400")
    finally:
        guest.shell(f"umount {online}", root=True)
    assert times_ms(guest, "-f", "cpu == 0")["moved"] > 200


@on_many
def test_attaching_to_500_threads_takes_few_descriptors(guest, pool):
    result = guest.shell(f"""ulimit -l unlimited; ulimit -n 100000
        su nobody -c '{pool} 500 1 roam 40 & target=$!
            until [ -e ready ]; do sleep 0.1; done
            {RECORD} -p $target & until [ -e x.er ]; do sleep 0.1; done
            echo descriptors $(ls /proc/$!/fd | wc -l); touch go; wait'""", root=True)
    assert int(re.search(r"descriptors (\d+)", result.stdout)[1]) < 3 * 500
    assert len(rows(guest, "--view", "threads")) == 501
    assert "roam" in times_ms(guest)


@on_many
def test_only_the_cpus_in_use_get_a_thread_that_reads_beyond_the_window(guest, pool):
    guest.compile("stacks/large_frames.c")
    # Of the collector's threads, only the readers are pinned.
    cpus = guest.shell(f"""taskset -c 5 ./large_frames large 600 &
        await grep -q large_frames /proc/$!/comm; {RECORD} -p $! &
        pinned() {{ grep -Eh '^Cpus_allowed_list:.[0-9]+$' /proc/$1/task/*/status; }}
        await pinned $! >/dev/null; sleep 0.5; pinned $! | cut -f 2""").stdout.split()
    assert cpus == ["5"]
