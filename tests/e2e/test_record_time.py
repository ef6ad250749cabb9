"""Whether the recorded time is the time that was spent, across threads, children and waits."""

import subprocess

import pytest

from support.library import hotspan_flags
from support.recording import (MS, Obedient, both_samplers, cpu_ms, described, finish, info,
                               own_figure_ms, record, rows, start_recording, times_ms,
                               without_the_kernel)

pytestmark = pytest.mark.perf_event
either_way = pytest.mark.parametrize("waits", [[], ["--no-waits"]], ids=["waits", "no-waits"])
# A shell in between makes the program's threads the collector's grandchildren.
however_started = pytest.mark.parametrize("starter", [[], ["sh", "-c", '"$@"; true', "sh"]],
                                          ids=["directly", "by a shell"])


def near(expected_ms):
    """Each function's time is exact to a few periods, less what interrupts take on a busy host."""
    return pytest.approx(expected_ms, rel=0.2)


@pytest.fixture(scope="module")
def behaviours(module_box):
    return module_box.compile("behaviours.c")


@pytest.mark.measures_time
def test_known_shares_are_reported_within_three_points_and_a_label_isolates_its_phase(box):
    collector = start_recording(box, box.compile("phases.c"), 1.5, "--step", **Obedient.PIPES)
    for phase, marker in ("warmup", None), ("load", "start"), ("cooldown", "stop"), ("done", None):
        assert collector.stdout.readline() == f"{phase}\n"
        if marker:
            box.run("er_label", "-o", "x.er", "-n", "load", "-t", marker)
        print(file=collector.stdin, flush=True)
    finish(collector)

    truth = {"fill_table": 20, "parse_request": 18, "hash_lookup": 30, "checksum": 12,
             "write_report": 20}
    samples = {row["name"]: row["total_samples"] for row in rows(box)}
    shares = {name: 100 * samples[name] / info(box)["samples"] for name in truth}
    assert shares == pytest.approx(truth, abs=3)
    for option, phase in [("--include", {"parse_request", "hash_lookup", "checksum"}),
                          ("--exclude", {"fill_table", "write_report"})]:
        kept = [row for row in rows(box, option, "load") if row["name"] in truth]
        assert {row["name"] for row in kept if row["total_samples"]} == phase
        # The callers of kernel time are estimates, of which 2% may be wrong.
        strays = [row for row in kept if row["name"] not in phase]
        assert all(row["estimated"] for row in strays)
        assert sum(row["total_ns"] for row in strays) < 0.02 * sum(row["total_ns"] for row in kept)


@either_way
@pytest.mark.measures_time
def test_a_fork_and_an_exec_are_followed_and_the_total_is_getrusages(box, behaviours, waits):
    output = record(box, *waits, behaviours, "family", 100).stdout
    times = times_ms(box)
    assert [times[f"{name}_work"] for name in ("first", "second", "third")] == near([100] * 3)
    assert cpu_ms(box) == near(own_figure_ms(output))
    assert len({row["pid"] for row in rows(box, "--view", "threads")}) == 2


@pytest.mark.measures_time
def test_no_children_leaves_out_processes_and_keeps_threads(box, behaviours):
    record(box, "--no-children", behaviours, "family", 40)
    assert {"first_work", "second_work", "third_work"} & times_ms(box).keys() == {"first_work"}
    record(box, "--force", "--no-children", behaviours, "crowd", 2, 40)
    assert times_ms(box)["second_work"] == near(80)


@pytest.mark.measures_time
def test_an_exec_from_another_thread_is_followed(box, behaviours):
    assert "missed" not in record(box, behaviours, "exec_in_thread", 100).stderr
    times = times_ms(box)
    assert (times["second_work"], times["third_work"]) == near((100, 100))


@pytest.mark.measures_time
def test_children_that_exist_at_attach_are_followed(box, behaviours):
    shell = box.start("sh", "-c", f"{behaviours} obey 200; true", text=True, **Obedient.PIPES)
    target = Obedient(shell)
    collector = start_recording(box, "-p", shell.pid)
    target.work("third")
    finish(shell)
    finish(collector)
    assert times_ms(box)["third_work"] == near(200)


def test_a_renamed_thread_goes_by_its_last_name(box, behaviours):
    record(box, behaviours, "renamed", 20)
    assert {row["name"] for row in rows(box, "--view", "threads")} == {"behaviours", "late (name)"}


@either_way
def test_a_thousand_threads_are_all_accounted_for(box, behaviours, waits):
    output = record(box, "-F", 199, *waits, behaviours, "crowd", 1000, 0).stdout
    assert len({row["tid"] for row in rows(box, "--view", "threads")}) == 1001
    # The kernel takes the events away before it has finished with a thread.
    assert 0.4 < cpu_ms(box) / own_figure_ms(output) < 1.3


@pytest.mark.measures_time
def test_threads_that_start_during_the_attach_are_counted_once(box, behaviours):
    target = box.start(behaviours, "churn", 200, 100, text=True, **Obedient.PIPES)
    assert target.stdout.readline() == "ready\n"
    collector = start_recording(box, "-p", target.pid)
    finish(target)
    finish(collector)
    assert times_ms(box)["third_work"] == near(100)


@however_started
@pytest.mark.measures_time
def test_threads_that_take_turns_on_a_cpu_are_charged_no_more_than_they_used(box, behaviours,
                                                                             starter):
    output = record(box, *starter, behaviours, "relay", 1500, 100).stdout
    times, used_ms = times_ms(box), own_figure_ms(output)
    assert cpu_ms(box) == pytest.approx(used_ms, rel=0.1)
    assert times["first_work"] + times["second_work"] > 0.7 * used_ms


@pytest.mark.measures_time
@pytest.mark.parametrize("rate", [[], ["-F", 999]], ids=["adapting", "fixed"])
def test_the_total_of_threads_that_only_switch_is_getrusages(box, behaviours, rate):
    output = record(box, "--no-probes", *rate, behaviours, "relay", 100000).stdout
    assert cpu_ms(box) == pytest.approx(own_figure_ms(output), rel=0.15)
    if rate:
        assert "random windows" not in box.run("hotspan", "report", "x.er").stdout


@however_started
def test_a_parent_of_tiny_threads_keeps_its_samples_and_theirs_is_unsampled(box, behaviours,
                                                                            starter):
    output = record(box, *starter, behaviours, "tiny_threads", 600).stdout
    times = times_ms(box)
    # About 200 of 250 ticks should fall there; were the clocks swapped, none would.
    assert times["first_work"] > 0.5 * own_figure_ms(output, "first_ns")
    assert times["[unsampled]"] > 0.8 * 600 * 0.3


@pytest.mark.measures_time
def test_repeats_show_work_that_is_shorter_than_a_period(box, behaviours):
    record(box, "-F", 250, "--repeat", 400, behaviours, "halves", 1000)
    times = times_ms(box)
    # Each takes 1 ms a run, with a period of 4 ms. The earliest work is a little underweighted.
    assert (times["first_work"], times["second_work"]) == pytest.approx((400, 400), rel=0.45)


@pytest.mark.measures_time
@without_the_kernel
def test_kernel_time_is_placed_where_it_fell(box, behaviours):
    record(box, behaviours, "user_then_kernel", 60, 200)
    assert times_ms(box)["[kernel]"] == near(200)
    slices = [times_ms(box, "-f", f"time in {start / 1e9:.9f}..{(start + step) / 1e9:.9f}")
              for step in [info(box)["duration_ns"] // 12] for start in range(0, 12 * step, step)]
    after_first = max(at for at, times in enumerate(slices) if "first_work" in times)
    before_second = min(at for at, times in enumerate(slices) if "second_work" in times)
    between = slices[after_first:before_second + 1]
    assert sum(times.get("[kernel]", 0) for times in between) == near(200)


def test_states_add_up_to_the_threads_life(box, behaviours):
    record(box, behaviours, "naps", 20, 10000)
    budget = {row["state"]: row["ns"] / MS for row in rows(box, "--view", "budget")}
    assert budget["blocked"] >= 190
    assert budget["user"] + budget["kernel"] + budget["unsampled"] >= 10
    assert 200 < sum(budget.values()) <= info(box)["duration_ns"] / MS


def placed_share(box, function):
    waits = times_ms(box, "--view", "waits")
    return waits.get(function, 0) / sum(times_ms(box, "--view", "waits", column="self_ns").values())


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_waits_get_their_stacks_without_privilege(box, flag):
    record(box, box.compile("behaviours.c", flag), "naps", 10, 100000)
    # A busy machine can keep the collector off the CPU for a whole wait now and then.
    assert placed_share(box, "nap") > 0.75 and placed_share(box, "main") > 0.75


def test_short_waits_are_sampled_and_the_rest_is_unplaced(box, behaviours):
    record(box, behaviours, "naps", 600, 700)
    waits = times_ms(box, "--view", "waits")
    assert waits["nap"] > 0 and waits["nap"] + waits.get("[unplaced]", 0) > 600 * 0.7 * 0.9


@without_the_kernel
def test_waits_that_proc_hides_keep_their_time_and_the_remedy_is_named(box, behaviours):
    collector = start_recording(box, behaviours, "undumpable", **Obedient.PIPES)
    assert "no stacks" in collector.stderr.readline()
    finish(collector)
    assert "sudo" in described(box) and times_ms(box, "--view", "waits")["[unplaced]"] > 0


@pytest.mark.privileged
def test_with_privilege_every_wait_has_its_stack_and_the_kernel_has_names(box, behaviours):
    record(box, behaviours, "naps", 100, 700, root=True)
    assert placed_share(box, "nap") > 0.9
    assert any("nanosleep" in row["name"] and row["object"] == "[kernel]"
               for row in rows(box, "--view", "waits"))


def test_no_waits_leaves_out_the_time_off_the_cpu(box, behaviours):
    record(box, "--no-waits", behaviours, "naps", 5, 20000)
    result = box.run("hotspan", "report", "x.er", "--view", "waits", status=None)
    assert "--no-waits" in result.stdout + result.stderr and "nanosleep" not in result.stdout


@pytest.mark.parametrize("options", [[], ["--paused"]], ids=["running", "paused"])
def test_the_program_pauses_and_resumes_its_own_sampling(box, options):
    record(box, *options, box.compile("self_pausing.c", *hotspan_flags(box)))
    times = times_ms(box)
    assert "unwanted" not in times
    # Begun paused, the clocks start only when the collector hears of the first resume.
    assert (20 if options else 160) < times["wanted"] < 240


@both_samplers
@pytest.mark.extended
@pytest.mark.measures_time
def test_the_children_of_a_parallel_make_are_all_seen(box, behaviours, sampler):
    jobs = " ".join(f"job{number}" for number in range(200))
    box.write("Makefile", f"all: {jobs}\n{jobs}:\n\t@{behaviours} halves 5000\n")
    output = record(box, "--sampler", sampler, "make", "-j4", stderr=subprocess.DEVNULL).stdout
    if sampler == "perf":
        threads = rows(box, "--view", "threads")
        assert len({row["pid"] for row in threads if row["name"] == "behaviours"}) == 200
        assert cpu_ms(box, "-f", 'thread ~ "behaviours"') == near(own_figure_ms(output))
        samples = {row["name"]: row["total_samples"] for row in rows(box)}
        whole = info(box, "-f", 'stack ~ "_work" && stack ~ "^_start$"')["samples"]
        assert whole >= 0.99 * (samples["first_work"] + samples["second_work"])
    assert "second_work" in times_ms(box)
