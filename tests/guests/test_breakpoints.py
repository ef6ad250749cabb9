"""Timed functions and kernel probes on kernels that cannot remove an event at exec."""

from guests.guest import on
from guests.machine import Model
from support.recording import record, rows, times_ms

on_the_oldest = on(Model(kernel="5.10"))


@on_the_oldest
def test_every_call_in_every_thread_is_timed(guest):
    guest.allow_perf_event()
    program = guest.compile("timed_calls.cpp", "-static-libstdc++", "-static-libgcc")
    address = guest.box.run("sh", "-c", f"nm {program} | grep ' T plain$'").stdout.split()[0]
    record(guest, "-F", 99, "--time", f"timed_calls+0x{int(address, 16):x}", program, "plain", 3, 2)
    assert [row["count"] for row in rows(guest, "--view", "timers")] == [6]


@on_the_oldest
def test_kernel_time_gets_its_caller(guest):
    guest.allow_perf_event()
    record(guest, "-F", 199, guest.compile("kernel_mix.c"), "repeat", 25, "medium_calls")
    assert "medium_calls" in times_ms(guest, "-f", 'stack ~ "^.kernel.$"')
