"""<hotspan.h>, from a program's calls to the timers view."""

import json
import signal
import subprocess

import pytest

from support.library import hotspan_flags, library_folder, timer_rows
from support.recording import unshare
from support.sandbox import SOURCE, wait_for

STRICT = ["-Wall", "-Wextra", "-Werror"]
SAMPLERS = [pytest.param("perf", marks=pytest.mark.perf_event), "ptrace"]


@pytest.fixture(scope="module")
def scenarios(module_box):
    return module_box.compile("library/timer_scenarios.c", *STRICT, *hotspan_flags(module_box))


@pytest.fixture(scope="module")
def random_calls(module_box):
    return module_box.compile("library/random_calls.c", *hotspan_flags(module_box))


def record(box, *command, options=(), **run_options):
    return box.run("hotspan", "record", "-o", "t.er", *options, "--", *command, **run_options)


def sums(box, experiment="t.er"):
    """{name: (count, sum)}, with no sum for timers."""
    return {name: (row["count"], None if row["kind"] == "timer" else row["sum"])
            for name, row in timer_rows(box, experiment).items()}


def dropped(box, experiment="t.er"):
    return box.report(experiment, "--view", "timers")["info"]["dropped_events"]


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_known_counts_sums_and_deltas_come_back_exactly(box, scenarios, static):
    if static:
        scenarios = box.compile("library/timer_scenarios.c", *hotspan_flags(box, static=True))
    assert ("libhotspan" in box.run("readelf", "-d", scenarios).stdout) != static
    record(box, scenarios, "known")
    assert sums(box) == {"outer": (10, None), "inner": (30, None), "recursion": (4, None),
                         "growth": (10, 250), "pieces": (1, 12), "depth": (10, 385)}
    rows = timer_rows(box, "t.er")
    assert (rows["growth"]["min"], rows["growth"]["max"]) == (-20, 70)
    assert [rows[name]["units"] for name in ("outer", "growth", "pieces", "depth")] == \
        ["ns", "bytes", "words", "count"]
    assert rows["inner"]["parent"] == "outer"


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_scopes_in_cpp_end_by_return_and_by_exception(box, static):
    program = box.compile("library/scopes.cpp", "-std=c++11", "-pedantic", *STRICT,
                          *hotspan_flags(box, static=static))
    record(box, program)
    assert sums(box) == {"check_even": (10, None), "twice": (10, None), "caught": (5, 50)}


@pytest.mark.parametrize("source", ["timer_scenarios.c", "scopes.cpp"])
def test_disabled_calls_need_no_library_and_leave_no_trace(box, source):
    program = box.compile(f"library/{source}", "-O0", "-DHOTSPAN_DISABLE", *STRICT,
                          f"-I{box.prefix}/include/hotspan")
    box.run(program, "known")
    assert "hotspan_" not in box.run("nm", program).stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("library, options", [("libhotspan.so", ["-D"]), ("libhotspan.a", [])])
def test_only_the_interfaces_are_exported(box, library, options):
    listing = box.run("nm", "-g", "--defined-only", *options, library_folder(box) / library).stdout
    names = [line.split()[2] for line in listing.splitlines() if len(line.split()) == 3]
    assert len(names) > 40
    assert [name for name in names if not name.startswith(("hotspan_", "pstat_", "pmc_"))] == \
        (["HOTSPAN_1"] if options else [])


@pytest.mark.parametrize("hide_tsc", [False, True], ids=["kernel's clock", "no TSC"])
def test_a_paused_timer_agrees_with_the_monotonic_clock(box, scenarios, hide_tsc):
    hide = "mount -t tmpfs none /sys/devices/system/clocksource"
    wrapper = [*unshare(box, "--mount"), "sh", "-ec", f'{hide}; exec "$@"', "-"] if hide_tsc else []
    if box.run(*wrapper, "true", status=None).returncode:
        pytest.skip("mounting is denied here")
    least_ns, most_ns = map(int, record(box, *wrapper, scenarios, "bracketed").stdout.split())
    naps = timer_rows(box, "t.er")["naps"]
    tolerance_ns = 100_000  # under a thousandth; the kernel may slew its clock by half of that
    assert naps["count"] == 1
    assert least_ns - tolerance_ns <= naps["sum"] <= most_ns + tolerance_ns


def test_threads_that_come_and_go_keep_their_own_measurements(box, scenarios):
    pid = int(record(box, scenarios, "threads").stdout)
    assert sums(box) == {"threaded": (80 * 300, None), "handed over": (80, None)}
    on_main_thread = timer_rows(box, "t.er", "-f", f"tid == {pid}")
    assert {name: row["count"] for name, row in on_main_thread.items()} == {"handed over": 80}


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_children_that_exit_crash_or_exec_at_once_are_recorded(box, scenarios, sampler):
    record(box, scenarios, "children", options=["--sampler", sampler])
    assert sums(box) == {"parent": (1, None), "child": (30, 465), "after exec": (10, 10)}


def test_no_children_leaves_their_timers_out(box, scenarios):
    record(box, scenarios, "children", options=["--no-children"])
    assert sums(box) == {"parent": (1, None)}


@pytest.mark.parametrize("wrapper", [[], ["env", "-i"]], ids=["plain", "no environment"])
def test_the_only_event_before_a_crash_is_kept(box, scenarios, wrapper):
    record(box, *wrapper, scenarios, "crash", status=128 + signal.SIGKILL)
    assert sums(box) == {"last words": (1, 42)}


def test_signal_handlers_may_interrupt_a_recording_thread(box, scenarios):
    rounds, interruptions = map(int, record(box, scenarios, "signals").stdout.split())
    assert sums(box) == {"loop": (rounds, rounds), "handler": (interruptions, None)}


@pytest.mark.parametrize("options", [[], ["--paused"]])
def test_pause_and_resume_bound_the_samples(box, scenarios, options):
    record(box, scenarios, "pausing", options=options)
    sampled = {row["name"] for row in box.report("t.er")["rows"] if row["total_samples"]}
    assert "while_resumed" in sampled and "while_paused" not in sampled
    assert sums(box) == {"resumed": (1, 1)}


def test_timers_beyond_the_limit_are_counted_as_dropped(box, scenarios):
    record(box, scenarios, "too_many")
    assert (sorted(sums(box)), dropped(box)) == (["p16380", "p16381", "p16382"], 17)


def test_exit_ends_the_timers_that_are_open(box, scenarios):
    record(box, scenarios, "exiting")
    rows = {name: row for name, row in timer_rows(box, "t.er").items() if row["count"]}
    assert {name: row["count"] for name, row in rows.items()} == \
        {"outer": 1, "inner": 1, "started": 1, "stopped": 1}
    assert min(rows[name]["sum"] for name in ("outer", "inner", "started")) >= 19_000_000


def test_a_burst_of_events_does_not_pass_the_maximum_size(box, scenarios):
    result = box.run("hotspan", "record", "-o", "t.er", "--max-size", "600K", scenarios, "flood")
    assert "--max-size" in result.stderr
    assert sum(path.stat().st_size for path in box.path.glob("t.er/**/*")
               if path.is_file()) <= 600 * 1024
    assert box.report("t.er")["info"]["complete"]
    assert 0 < timer_rows(box, "t.er")["noise"]["count"] < 500000


@pytest.mark.unsanitized
def test_the_library_can_be_loaded_at_run_time(box):
    script = """if True:
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        library.hotspan_probe_create.restype = ctypes.c_void_p
        probe = ctypes.c_void_p(library.hotspan_probe_create(b"loaded", 2))
        library.hotspan_probe_record(probe, ctypes.c_int64(-5))"""
    record(box, "python3", "-Sc", script, library_folder(box) / "libhotspan.so")
    assert sums(box) == {"loaded": (1, -5)}


def test_a_limit_on_file_size_does_not_harm_the_program(box, scenarios):
    box.run("prlimit", "--fsize=1000", scenarios, "known")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_threads_in_a_pid_namespace_get_the_ids_of_their_samples(box, scenarios, sampler):
    record(box, *unshare(box, "--pid", "--fork"), scenarios, "named_threads",
           options=["--sampler", sampler])
    rows = timer_rows(box, "t.er")
    misplaced = {name for name in ("first", "second", "lasting")
                 if rows[name]["max_tid"] != rows[name]["sum"]}
    # Polling can miss the brief ones, and must then own up to its guess.
    guessed = sampler == "ptrace" and "wrong thread" in str(box.report("t.er")["info"]["warnings"])
    assert misplaced <= ({"first", "second"} if guessed else set())


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_valid_calls_agree_with_the_model(box, random_calls, seed):
    lines = record(box, random_calls, "valid", seed).stdout.splitlines()
    expected = {name: list(map(int, figures)) for name, *figures in map(str.split, lines)}
    keys = {"timer": ["count"]}
    assert expected == {
        name: [row[key] for key in keys.get(row["kind"], ["count", "sum", "min", "max"])]
        for name, row in timer_rows(box, "t.er").items()}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_invalid_calls_crash_neither_program_nor_tools(box, random_calls, seed):
    box.run(random_calls, "invalid", seed)
    record(box, random_calls, "invalid", seed)
    assert box.report("t.er", "--view", "timers")["info"]["complete"]


class Server:
    """The `serve` scenario, and collectors attached to it."""

    def __init__(self, box, *command):
        self.box = box
        self.process = box.start(*command, "serve", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 text=True, bufsize=1)

    def ask(self, line):
        """Whether it is being recorded, once it has obeyed."""
        print(line, file=self.process.stdin, flush=True)
        return {"on\n": True, "off\n": False}[self.process.stdout.readline()]

    def attach(self, experiment, sampler="perf", **options):
        collector = self.box.start("hotspan", "record", "-o", experiment, "--sampler", sampler,
                                   "-p", self.process.pid, **options)
        wait_for((self.box.path / experiment).exists, "the experiment")
        return collector


def detach(collector):
    collector.terminate()
    assert collector.wait() == 0


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_collectors_attach_one_after_another(box, scenarios, sampler):
    server = Server(box, scenarios)
    assert not server.ask("record 1")
    collector = server.attach("a.er", sampler)
    assert server.ask("record 1000") and server.ask("spawn 7") and server.ask("start")
    detach(collector)
    assert not server.ask("record 10") and not server.ask("stop") and not server.ask("start")
    collector = server.attach("b.er", sampler)
    assert server.ask("record 20") and server.ask("stop")
    detach(collector)
    assert sums(box, "a.er") == {"served": (1000, 1000), "child": (1, 7), "after exec": (1, 1)}
    assert sums(box, "b.er") == {"served": (20, 20)}


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_attaching_finds_the_timers_of_children_old_and_new(box, scenarios, sampler):
    server = Server(box, "sh", "-c", '"$0" "$1"; "$0" crash; true', scenarios)
    server.ask("record 1")
    collector = server.attach("t.er", sampler)
    assert server.ask("record 8")
    server.process.stdin.close()
    assert collector.wait() == 0
    assert sums(box) == {"served": (8, 8), "last words": (1, 42)}
    assert "timers are missing" not in box.run("hotspan", "report", "t.er").stdout


def test_a_process_that_cannot_reach_the_collector_is_found_late_and_says_so(box, scenarios):
    server = Server(box, "hotspan", "record", "-o", "t.er", "--", *unshare(box, "--net"), scenarios)
    wait_for(lambda: server.ask("record 0"), "the collector to find the ring")
    server.ask("record 6")
    server.process.stdin.close()
    assert server.process.wait() == 0
    assert sums(box) == {"served": (6, 6)}
    assert "network namespace" in box.run("hotspan", "report", "t.er", "--view", "timers",
                                          stderr=subprocess.STDOUT).stdout


@pytest.mark.perf_event
def test_two_collectors_record_at_once(box, scenarios):
    server = Server(box, scenarios)
    server.ask("record 1")
    first = server.attach("a.er")
    server.ask("record 3000")
    second = server.attach("b.er")
    server.ask("record 500")
    detach(first)
    server.ask("record 40")
    detach(second)
    assert (sums(box, "a.er"), sums(box, "b.er")) == \
        ({"served": (3500, 3500)}, {"served": (540, 540)})


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("last_request", ["record 1", "close"])
def test_recording_stops_when_the_collector_is_killed(box, scenarios, sampler, last_request):
    server = Server(box, scenarios)
    server.ask("record 1")
    collector = server.attach("a.er", sampler)
    assert server.ask(last_request)
    collector.kill()
    collector.wait()
    wait_for(lambda: not server.ask("record 300"), "the library to notice")
    if last_request != "close":
        collector = server.attach("b.er", sampler)
        assert server.ask("record 5")
        detach(collector)
        assert sums(box, "b.er") == {"served": (5, 5)}


@pytest.mark.perf_event
def test_events_beyond_a_stopped_collectors_backlog_are_counted_exactly(box, scenarios):
    server = Server(box, "prlimit", "--fsize=3000000", scenarios)  # which makes the ring small
    server.ask("record 1")
    collector = server.attach("t.er")
    collector.send_signal(signal.SIGSTOP)
    stat = f"/proc/{collector.pid}/stat"
    wait_for(lambda: ") T " in box.run("cat", stat).stdout, "the collector to stop")
    assert server.ask("record 100000")
    collector.send_signal(signal.SIGCONT)
    detach(collector)
    kept = sums(box)["served"][0]
    assert 0 < kept < 100000 and kept + dropped(box) == 100000


@pytest.mark.privileged
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_root_records_another_users_timers(box, scenarios, sampler):
    server = Server(box, scenarios)
    server.ask("record 1")
    collector = server.attach("t.er", sampler, root=True, umask=0o022)
    assert server.ask("record 9") and server.ask("spawn 7")
    detach(collector)
    assert sums(box) == {"served": (9, 9), "child": (1, 7), "after exec": (1, 1)}


def test_the_benchmark_runs_and_counts_its_events(box):
    source = box.write("timer_cost.c", (SOURCE / "tests/bench/timer_cost.c").read_bytes())
    box.run("gcc", "-O2", *STRICT, source, *hotspan_flags(box), "-o", "timer_cost")
    assert not json.loads(box.run("./timer_cost", "cost", 2).stdout)["recorded"]
    result = json.loads(record(box, "./timer_cost", "cost", 2).stdout)
    assert result["recorded"] and sums(box) == {"cost": (result["events"], None)}
