"""Where perf_event is denied, ptrace records the same things and leaves the target as it was."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.chains import CLOCK, MAIN, THREAD, assert_chains, chains
from support.sandbox import wait_for


@pytest.fixture(scope="module")
def programs(module_box):
    for name in ["deny_perf.c", "stacks/frames.c", "stacks/undisturbed.c", "stacks/crew.c",
                 "stacks/awkward.c", "transfers.c", "batch_waits.c", "shares.c"]:
        module_box.compile(name)
    return module_box.path


def recording(programs, *words):
    return [programs / "deny_perf", "hotspan", "record", "-o", "run.er", *words]


def state_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return re.search(r"State:\s(.)", status)[1], int(re.search(r"TracerPid:\s(\d+)", status)[1])


def has_ended(pid):
    try:
        return state_of(pid)[0] == "Z"
    except OSError:
        return True


def attach(box, programs, pid, *options):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and scope.read_text() != "0\n":
        pytest.skip("Yama forbids tracing a process that we did not start")
    recorder = box.start(*recording(programs, "--sampler", "ptrace", *options, "-p", pid))
    wait_for((box.path / "run.er").exists, "the experiment")
    return recorder


def wait_for_samples(box, count):
    wait_for(lambda: box.report("run.er")["info"]["samples"] >= count, f"{count} samples")


def test_it_stands_in_with_a_notice_and_gives_whole_stacks(box, programs):
    result = box.run(*recording(programs, "--", programs / "frames", 0.25))
    assert "ptrace" in result.stderr
    info = box.report("run.er")["info"]
    assert (info["sampler"], info["period_ns"]) == ("ptrace", 10**9 // 199)
    spin = f"(;spin{CLOCK})?"
    assert_chains(chains(box, "run.er"), {
        "middle": f"{MAIN};scene_plain;middle{spin}",
        "handler": f"{MAIN};scene_signal;.+;handler{spin}",
        "bare_caller": f"{MAIN};scene_bare_caller;bare_caller{spin}",
        "thread_main": f"{THREAD};thread_main{spin}",
        r"^\[truncated\]": None,
    }, at_least=2)


@pytest.mark.parametrize("depth, expected", [
    (4000, rf"{MAIN};scene_recursion(;recurse){{4000}};spin"),
    (5000, r"\[truncated\](;recurse){4090,4095};spin"),
], ids=["within", "beyond"])
def test_stacks_reach_the_depth_limit(box, programs, depth, expected):
    box.run(*recording(programs, "--", programs / "frames", 0.1, "recursion"),
            env={"RECURSION_DEPTH": str(depth)})
    deep = [chain for chain in chains(box, "run.er") if chain.endswith("recurse;spin")]
    assert deep and all(re.fullmatch(expected, chain) for chain in deep)


def test_a_handler_on_a_stack_of_its_own_has_its_callers(box, programs):
    box.run(*recording(programs, "-F", 999, "--", programs / "awkward", "other_stack"))
    assert_chains(chains(box, "run.er"), {
        "handler": f"{MAIN};on_other_stack;.+;handler{CLOCK}", r"^\[truncated\]": None})


def test_exec_among_busy_threads_neither_hangs_nor_ends_the_sampling(box, programs):
    result = box.run(*recording(programs, "-F", 5000, "--", programs / "awkward", "exec", 25))
    assert "is tracing it" not in result.stderr
    assert_chains(chains(box, "run.er"), {"at_last": f"{MAIN};at_last{CLOCK}"})


@pytest.mark.parametrize("cpus", ["all", "one"])
@pytest.mark.measures_time
def test_threads_and_children_get_the_cpu_time_that_they_used(box, programs, cpus):
    confine = ["taskset", "-c", min(os.sched_getaffinity(0))] if cpus == "one" else []
    used_ns = int(box.run(*recording(programs, "--", *confine, programs / "crew", 0.2)).stdout)
    report = box.report("run.er")
    total_ms = {row["name"]: row["total_ns"] / 1e6 for row in report["rows"]}
    # A thread's samples stay within three periods of its time, unless the collector is starved
    # just as the thread ends; the rest is then unsampled, so the sum still holds.
    for name, truth_ms in [("in_main", 200), ("in_thread", 400), ("in_child", 600)]:
        assert truth_ms - 80 <= total_ms[name] <= truth_ms + 25, name
    assert report["info"]["cpu_ns"] == pytest.approx(used_ns, rel=0.1)
    threads = box.report("run.er", "--view", "threads")["rows"]
    assert "deckhand" in [row["name"] for row in threads]


def test_children_too_brief_to_be_seen_are_unsampled_time(box, programs):
    box.run(*recording(programs, "--", programs / "undisturbed", "children", 0.2))
    # Forty children use at least 5 ms each, and 160 a tenth of that.
    assert box.report("run.er")["info"]["cpu_ns"] >= 0.9 * 280e6


def test_no_children_leaves_out_their_samples_and_their_time(box, programs):
    box.run(*recording(programs, "--no-children", "--", programs / "crew", 0.1))
    report = box.report("run.er")
    assert "in_child" not in [row["name"] for row in report["rows"]]
    assert 350e6 <= report["info"]["cpu_ns"] <= 600e6


def test_a_delay_and_a_duration_leave_out_the_rest_and_the_command_runs_on(box, programs):
    box.run(*recording(programs, "--delay", "0.1", "-d", "0.1", "--", programs / "frames", 0.5,
                       "plain"))
    info = box.report("run.er")["info"]
    assert info["complete"] and info["cpu_ns"] <= info["duration_ns"] - 50e6


def test_repeating_shows_work_that_is_shorter_than_a_period(box, programs):
    box.run(*recording(programs, "--repeat", 100, "--", programs / "frames", 0.002, "plain"))
    assert_chains(chains(box, "run.er"), {"middle": f"{MAIN};scene_plain;middle(;spin{CLOCK})?"},
                  at_least=3)


def test_waits_have_stacks_and_are_marked_as_estimates(box, programs):
    recorder = box.start(*recording(programs, "--", box.compile("stacks/sleepers.c", "-O0")),
                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    recorder.stdout.readline()
    expected = f"{THREAD};under_large_frame;large_frame;\\w*pause"
    wait_for(lambda: any(re.fullmatch(expected, chain) for chain in
                         chains(box, "run.er", "--metric", "wall", weight="self_ns")), "the wait")
    recorder.communicate()
    assert "estimate" in box.run("hotspan", "report", "run.er", "--view", "budget").stdout


@pytest.mark.parametrize("scene", ["calls", "signals", "job_control", "children"])
def test_the_target_notices_nothing(box, programs, scene):
    result = box.run(*recording(programs, "-F", 5000, "--", programs / "undisturbed", scene, 0.15))
    assert result.stdout == "ready\nundisturbed\n"
    assert box.report("run.er")["info"]["samples"] >= 10


TRANSFERS = ["urandom", "getrandom", "zero", "write", "writev", "terminal", "send", "sendmsg",
             "sendfile", "recv", "recvmsg", "tcp", "recv_tcp", "sendmmsg", "splice", "copy"]


@pytest.mark.parametrize("flags", [[], ["-m32", "-static"]], ids=["64-bit", "32-bit"])
def test_no_transfer_is_cut_short(box, programs, flags):
    program = box.compile("transfers.c", *flags) if flags else programs / "transfers"
    script = "".join(f"{program} {kind} 0.04;" for kind in TRANSFERS)
    result = box.run(*recording(programs, "-F", 3000, "--", "sh", "-c", script))
    assert result.stdout == "ready\nwhole\n" * len(TRANSFERS)
    assert sum(count for chain, count in chains(box, "run.er").items() if "main;" in chain) > 100


def run_batch_waits(box, programs, kind):
    result = box.run(*recording(programs, "-F", 5000, "--", programs / "batch_waits", kind))
    if result.stdout == "unavailable\n":
        pytest.skip(f"{kind} is not allowed here")
    assert result.stdout == "whole\n"
    return result.stderr


@pytest.mark.parametrize("kind", ["aio", "uring"])
def test_a_wait_for_completions_is_finished(box, programs, kind):
    assert "left alone" not in run_batch_waits(box, programs, kind)
    assert any("main" in chain for chain in chains(box, "run.er"))


@pytest.mark.parametrize("kind", ["recvmmsg", "control", "terminal", "aio_timeout", "uring_two"])
def test_a_thread_whose_call_could_not_be_finished_is_left_alone(box, programs, kind):
    assert "could cut short, so it is left alone" in run_batch_waits(box, programs, kind)


def test_a_call_that_is_being_finished_waits_under_its_caller(box, programs):
    box.run(*recording(programs, "-F", 3000, "--", programs / "transfers", "write", 0.1))
    waits = chains(box, "run.er", "--metric", "wall", weight="self_ns")
    assert any(re.search("main;(transfer.*;)?write", chain) for chain in waits)
    assert not [chain for chain in waits if re.match(r"\[truncated\].*vdso", chain)]


def test_no_transfer_is_cut_short_by_killing_the_collector(box, programs):
    target = box.start(programs / "transfers", "urandom", 0, stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE)
    target.stdout.readline()
    for _ in range(8):
        recorder = attach(box, programs, target.pid, "-F", 25000)
        deadline = time.monotonic() + 60
        while not (tracer := state_of(target.pid)[1]):
            assert time.monotonic() < deadline and target.poll() is None
        os.killpg(recorder.pid, signal.SIGKILL)
        wait_for(lambda: has_ended(tracer), "the tracer to end")
        shutil.rmtree(box.path / "run.er")
    assert target.communicate()[0] == b"whole\n"


@pytest.mark.privileged
def test_a_set_user_id_program_keeps_its_privileges(box):
    if os.statvfs(box.path).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path(
            "/proc/self/status").read_text():
        pytest.skip("set-user-ID has no effect here")
    program = box.compile("privileged_exec.c")
    privileged = Path(shutil.copy(program, box.path / "privileged"))
    shutil.chown(privileged, "daemon")
    privileged.chmod(0o4755)
    result = box.run("hotspan", "record", "--sampler", "ptrace", "-F", 3000, program, privileged,
                     30)
    assert result.stdout == "0\n"


def test_leak_sanitizer_passes_every_program_that_a_sampled_shell_starts(box, programs):
    program = box.compile("shares.c", "-fsanitize=address")
    script = f"for run in $(seq 25); do {program} periodic 0.02 || exit; done"
    result = box.run(*recording(programs, "-F", 10000, "--", "sh", "-c", script))
    assert result.stderr.count("LeakSanitizer") == 1 and "give --yes" in result.stderr


# The leak check is off, since with a yes it may fail.
@pytest.mark.parametrize("yes", [[], ["--yes"]], ids=["unasked", "yes"])
@pytest.mark.parametrize("sanitizer", ["address", "leak"])
@pytest.mark.parametrize("source, words, function", [
    ("shares.c", ["periodic", 0.1], "major"), ("stacks/crew.c", [0.06], "in_thread")],
    ids=["one thread", "several"])
def test_a_program_with_leak_sanitizer_is_sampled_only_with_a_yes(
        box, programs, source, words, function, sanitizer, yes):
    program = box.compile(source, f"-fsanitize={sanitizer}")
    result = box.run(*recording(programs, *yes, "--", "env", "LSAN_OPTIONS=detect_leaks=0",
                                program, *words))
    assert ("LeakSanitizer" in result.stderr) == (not yes)
    assert any(function in chain for chain in chains(box, "run.er")) == bool(yes)


def test_a_command_is_not_run_without_a_yes_where_calls_cannot_be_finished(box, programs):
    box.preload(box.compile("limited_ptrace.c", "-shared", "-fPIC", "-DDENY_WRITES"))
    result = box.run(*recording(programs, "touch", "ran"), status=1)
    assert "reads and writes short" in result.stderr and not (box.path / "ran").exists()
    box.run(*recording(programs, "--yes", "touch", "ran"))
    assert (box.path / "ran").exists()


def test_stacks_are_whole_where_process_vm_readv_is_denied(box, programs):
    sandbox = box.compile("deny_perf.c", "-DALSO_DENIED=SYS_process_vm_readv")
    box.run(sandbox, "hotspan", "record", "-o", "run.er", "-F", 999, programs / "frames", 0.2,
            "plain")
    assert_chains(chains(box, "run.er"), {
        "middle": f"{MAIN};scene_plain;middle(;spin{CLOCK})?", r"^\[truncated\]": None})


# A thousand samples put a share of 20% within 4 points, and one of 2% within 1.5, at three sigma.
# Under competition there are fewer, and the scheduler's own tick has some say in their times.
@pytest.mark.measures_time
@pytest.mark.parametrize("scene, tolerance", [("system", 4), ("periodic", 10)])
def test_shares_are_right_beside_a_competitor(box, programs, scene, tolerance):
    confine = ["taskset", "-c", min(os.sched_getaffinity(0))]
    box.start(*confine, "sh", "-c", "while :; do :; done")
    truth = box.run(*recording(programs, "-F", 1000, "--", *confine, programs / "shares", scene, 1))
    total_ns = {row["name"]: row["total_ns"] for row in box.report("run.er")["rows"]}
    share = 100 * total_ns.get("minor", 0) / total_ns["main"]
    assert share == pytest.approx(float(truth.stdout), abs=tolerance)
    if scene == "system":
        under = box.report("run.er", "--view", "callers", "--function", "[kernel]")
        assert total_ns["[kernel]"] > 0.9 * total_ns["major"] and "read" in str(under)


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", 143)])
def test_the_commands_status_is_passed_on(box, programs, script, status):
    box.run(*recording(programs, "--", "sh", "-c", script), status=status)


@pytest.mark.parametrize("fate", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_an_attached_target_runs_on_whatever_ends_the_collector(box, programs, fate):
    target = box.start(programs / "frames", 600, "plain")
    recorder = attach(box, programs, target.pid, "-F", 2000)
    wait_for_samples(box, 20)
    recorder.send_signal(fate)
    assert recorder.wait(60) == (0 if fate == signal.SIGINT else -fate)
    wait_for(lambda: state_of(target.pid) == ("R", 0), "the target to be let go")
    assert_chains(chains(box, "run.er"), {"middle": f"{MAIN};scene_plain;middle;spin{CLOCK}"})


def test_a_daemon_that_leaves_its_parent_at_once_is_followed(box, programs):
    script = "echo; read go; ( (while [ ! -e done ]; do :; done) & echo $! ); read end"
    target = box.start("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    target.stdout.readline()
    attach(box, programs, target.pid, "-F", 50)
    target.stdin.write(b"\n")
    daemon = int(target.stdout.readline())
    wait_for(lambda: daemon in [row["tid"] for row in box.report(
        "run.er", "--view", "threads")["rows"]], "the daemon")
    box.write("done", "")


def test_grandchildren_are_counted_once(box, programs):
    inner = f"{programs / 'frames'} 0.03 plain; true"
    script = f"for run in $(seq 15); do sh -c '{inner}'; done; times"
    times = box.run(*recording(programs, "--", "sh", "-c", script)).stdout
    used_ns = 1e9 * sum(map(float, re.findall(r"0m([\d.]+)s", times)))
    # The shell rounds each of its four figures down to 10 ms.
    assert box.report("run.er")["info"]["cpu_ns"] == pytest.approx(used_ns, abs=60e6)


def test_a_child_that_ends_just_before_the_command_is_counted_once(box, programs):
    """At a low rate, the command is nearly always reaped before its child's end is noticed."""
    script = f"{programs / 'frames'} 0.2 plain; times"
    times = box.run(*recording(programs, "-F", 20, "--", "sh", "-c", script)).stdout
    used_ns = 1e9 * sum(map(float, re.findall(r"0m([\d.]+)s", times)))
    assert box.report("run.er")["info"]["cpu_ns"] == pytest.approx(used_ns, abs=60e6)


def test_a_target_that_is_stopped_stays_stopped_until_it_is_continued(box, programs):
    target = box.start(programs / "frames", 600, "plain")
    recorder = attach(box, programs, target.pid, "-F", 2000)
    wait_for_samples(box, 10)
    target.send_signal(signal.SIGSTOP)
    wait_for(lambda: state_of(target.pid) == ("T", 0), "the stop")
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(60) == 0
    assert state_of(target.pid) == ("T", 0)
    target.send_signal(signal.SIGCONT)
    wait_for(lambda: state_of(target.pid) == ("R", 0), "the target to run")


def test_a_sleeping_target_is_never_woken(box, programs):
    target = box.start("sleep", 600)
    wait_for(lambda: "nanosleep" in Path(f"/proc/{target.pid}/wchan").read_text(), "its sleep")
    before = Path(f"/proc/{target.pid}/schedstat").read_text()
    assert attach(box, programs, target.pid, "-d", "0.1").wait(60) == 0
    assert Path(f"/proc/{target.pid}/schedstat").read_text() == before


@pytest.mark.privileged
def test_another_users_process_is_refused_with_the_remedy(box, programs):
    target = box.start("sleep", 600, root=True)
    result = box.run(*recording(programs, "--sampler", "ptrace", "-p", target.pid), status=1)
    assert "it belongs to user root; run as that user, or with sudo" in result.stderr
    assert not (box.path / "run.er").exists()
