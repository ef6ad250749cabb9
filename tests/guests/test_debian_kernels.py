"""What only a distribution's own kernel shows: its settings, and the habits of older versions."""

import re

import pytest

from guests.guest import on
from guests.machine import Model
from support.chains import CLOCK, MAIN, assert_chains, chains
from support.recording import cpu_ms, info, own_figure_ms, record, rows, times_ms

on_the_oldest = on(Model(kernel="5.10"))
on_both = on(Model(kernel="5.10"), Model(kernel="6.1", cpus=16))
RECORD = "hotspan record -o x.er --yes -F 199"
# Follows a RECORD that runs in the background, and ends it once it has 20 samples.
UNTIL_SAMPLED = """
sampled() { hotspan report x.er --format json 2>&1 | grep -Eq '"samples": *([2-9][0-9]|[0-9]{3})'; }
await sampled; kill $!; wait $!"""
PLAIN = f"{MAIN};scene_plain;middle(;spin{CLOCK})?"


def functions(guest, *options):
    return {row["name"] for row in rows(guest, *options)}


@on_both
def test_an_ordinary_user_is_sampled_through_ptrace_with_whole_stacks(guest):
    settings = guest.shell("uname -r; nproc; sysctl -n kernel.perf_event_paranoid").stdout.split()
    assert settings[0].startswith(guest.model.kernel + ".")
    assert settings[1:] == [str(guest.model.cpus), "3"]
    assert "ptrace" in record(guest, guest.compile("stacks/frames.c"), 0.4, "plain").stderr
    assert info(guest)["sampler"] == "ptrace"
    assert_chains(chains(guest, "x.er"), {"middle": PLAIN})
    assert "perf_event_paranoid" in guest.run("hotspan", "doctor", status=None).stdout


@on_both
def test_ptrace_cuts_no_transfer_short(guest):
    program, kinds = guest.compile("transfers.c"), ["urandom", "zero", "write", "sendmsg", "recv"]
    script = "".join(f"{program} {kind} 0.15;" for kind in kinds)
    assert record(guest, "sh", "-c", script).stdout == "ready\nwhole\n" * len(kinds)
    assert any("main;" in chain for chain in chains(guest, "x.er"))


@pytest.mark.parametrize("scene", ["calls", "signals", "job_control"])
@on_the_oldest
def test_a_target_notices_nothing_of_ptrace(guest, scene):
    result = record(guest, guest.compile("stacks/undisturbed.c"), scene, 0.3)
    assert result.stdout == "ready\nundisturbed\n" and info(guest)["samples"] > 0


@on_both
def test_root_gets_perf_event_and_the_kernels_names(guest):
    record(guest, guest.compile("behaviours.c"), "user_then_kernel", 100, 200, root=True)
    assert info(guest)["sampler"] == "perf"
    assert {"first_work", "read_zeros", "vfs_read"} <= functions(guest)


@on_both
def test_under_yama_ptrace_follows_a_command_and_its_orphans_but_cannot_attach(guest):
    guest.sysctl("kernel.yama.ptrace_scope", 1)
    frames = guest.compile("stacks/frames.c")
    record(guest, "sh", "-c", f"({frames} 0.4 plain &) | cat")
    assert "middle" in functions(guest)
    refused = guest.shell(f"rm -r x.er; sleep 600 & {RECORD} -p $!", status=1)
    assert "ptrace_scope is 1" in refused.stderr and not (guest.path / "x.er").exists()
    assert "ptrace_scope is 1" in guest.run("hotspan", "doctor", status=None).stdout


@on_the_oldest
def test_under_yama_perf_event_attaches_and_says_why_waits_have_no_stacks(guest):
    guest.sysctl("kernel.yama.ptrace_scope", 1)
    guest.allow_perf_event()
    guest.compile("stacks/frames.c")
    guest.shell(f"""sh -c './frames 600 plain; true' &
        await pidof frames; {RECORD} -p $! 2>messages &
        await grep -qs 'no stacks' messages {UNTIL_SAMPLED}""")
    assert_chains(chains(guest, "x.er"), {"middle": f"(frames;)?{PLAIN}"}, at_least=1)
    assert "ptrace_scope hides them" in guest.run("cat", "messages").stdout


@on_the_oldest
def test_where_yama_forbids_ptrace_too_the_command_is_not_run_and_the_setting_is_named(guest):
    guest.sysctl("kernel.yama.ptrace_scope", 2)
    result = record(guest, "echo", "ran", status=1)
    assert result.stdout == "" and re.search("ptrace_scope|perf_event_paranoid", result.stderr)


@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
@on_both
def test_a_program_that_overlayfs_has_copied_up_keeps_its_names(guest, sampler):
    guest.allow_perf_event()
    frames = guest.compile("stacks/frames.c")
    guest.shell("""mkdir lower upper work merged; cp -p frames lower; chown nobody upper
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged""", root=True)
    frames.unlink()
    guest.shell(f"""merged/frames 600 plain &
        await grep -q merged/frames /proc/$!/maps
        chmod 700 merged/frames; test -e upper/frames
        {RECORD} --sampler {sampler} -p $! & {UNTIL_SAMPLED}""")
    assert_chains(chains(guest, "x.er"), {"middle": PLAIN}, at_least=1)
    assert not any("deleted" in row["object"] for row in rows(guest))


@on_the_oldest
def test_a_library_that_overlayfs_has_copied_up_keeps_its_names(guest):
    guest.allow_perf_event()
    host = guest.compile("stacks/plugin_host.c")
    library = guest.compile("stacks/plugin.c", "-shared", "-fpic", output="plugin.so")
    guest.shell("""mkdir lower upper work merged; cp -p plugin.so lower; chown nobody upper
        mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work overlay merged""", root=True)
    library.unlink()
    guest.shell(f"""rm -f plugin.so; chmod 700 merged/plugin.so; test -e upper/plugin.so
        printf 'open merged/plugin.so\\nrun 1\\n' | {RECORD} --sampler perf -- {host}""")
    assert_chains(chains(guest, "x.er"), {"work": f"{MAIN};plugin_run;work{CLOCK}"})
    assert any(row["file"].endswith("plugin.c") for row in rows(guest, "--view", "lines"))


# Before Linux 6.12, samples carry no clock readings, and relatives may swap their clocks.
@pytest.fixture
def behaviours(guest):
    guest.allow_perf_event()
    return guest.compile("behaviours.c")


@pytest.mark.parametrize("waits", [[], ["--no-waits"]], ids=["waits", "no-waits"])
@on_both
def test_a_fork_and_an_exec_are_followed_and_the_total_is_theirs(guest, behaviours, waits):
    output = record(guest, *waits, behaviours, "family", 200).stdout
    assert {"first_work", "second_work", "third_work"} <= functions(guest)
    # The program's figure includes its own exec, which takes long in emulation.
    assert 0.9 * 600 < cpu_ms(guest) < 1.1 * own_figure_ms(output)
    assert len({row["pid"] for row in rows(guest, "--view", "threads")}) == 2


@on_the_oldest
def test_no_children_leaves_out_processes_and_keeps_threads(guest, behaviours):
    record(guest, "--no-children", behaviours, "family", 100)
    assert {"first_work", "second_work", "third_work"} & functions(guest) == {"first_work"}
    record(guest, "--force", "--no-children", behaviours, "crowd", 2, 100)
    assert "second_work" in functions(guest)


@on_the_oldest
def test_an_exec_from_another_thread_is_followed(guest, behaviours):
    assert "missed" not in record(guest, behaviours, "exec_in_thread", 100).stderr
    assert {"second_work", "third_work"} <= functions(guest)


@pytest.mark.parametrize("starter", [[], ["sh", "-c", '"$@"; true', "sh"]],
                         ids=["directly", "by a shell"])
@on_the_oldest
def test_a_parent_of_tiny_threads_keeps_its_samples(guest, behaviours, starter):
    output = record(guest, *starter, behaviours, "tiny_threads", 300).stdout
    # Were the clocks swapped, none would fall there.
    assert times_ms(guest)["first_work"] > 0.2 * own_figure_ms(output, "first_ns")


@on_the_oldest
def test_threads_that_take_turns_on_a_cpu_are_charged_no_more_than_they_used(guest, behaviours):
    output = record(guest, behaviours, "relay", 300, 300).stdout
    assert 0.9 * 180 < cpu_ms(guest) < 1.1 * own_figure_ms(output)
    assert {"first_work", "second_work"} <= functions(guest)


@on_the_oldest
def test_waits_get_their_stacks_without_privilege(guest, behaviours):
    record(guest, behaviours, "naps", 4, 250000)
    assert times_ms(guest, "--view", "waits")["nap"] >= 500
