"""The budget and waits views."""

import json

import pytest

from support.library import hotspan_flags
from support.synthetic import synthesize

MS = 1_000_000
SERVER = """
    stream traits=states
    thread 100 server
    label early 0 100ms
    repeat 10
        begin request
        run 4ms main;parse
        run 2ms [kernel]
        preempt 1ms
        block 8ms main;save_page;libc.so.6!fsync;libc.so.6!__syscall_cancel
        end request
        run 2ms [unsampled]
        block 3ms
    done"""


def pool(stack, count=20, length="200ms"):
    return "".join(f"\nthread {101 + i} worker\nblock {length} {stack}" for i in range(count))


POOL = pool("worker;libc.so.6!pthread_cond_wait")


def budget_ms(report):
    return {row["state"]: row["ns"] / MS for row in report["rows"]}


@pytest.mark.parametrize("expression, user, kernel, unsampled, preempted, blocked", [
    ("", 40, 20, 20, 10, 110),
    ("request", 40, 20, 0, 10, 80),
    ("!request", 0, 0, 20, 0, 30),
    ("time in 0.003..0.010", 1, 2, 0, 1, 3),
    ("time in 0..0.0005", 0.5, 0, 0, 0, 0),
    ('stack ~ "parse|save_page"', 40, 0, 0, 0, 80),
    ("tid == 7", 0, 0, 0, 0, 0),
])
def test_budget_divides_the_elapsed_time(box, expression, user, kernel, unsampled, preempted,
                                         blocked):
    report = box.report(synthesize(box, SERVER), "--view", "budget", "-f", expression)
    assert budget_ms(report) == {"user": user, "kernel": kernel, "unsampled": unsampled,
                                 "preempted": preempted, "blocked": blocked}
    assert report["elapsed_ns"] == sum(row["ns"] for row in report["rows"])


def test_budget_of_each_label_and_timer(box):
    report = box.report(synthesize(box, SERVER + POOL), "--view", "budget")
    assert [(row["name"], row["kind"], row["user_ns"] / MS, row["blocked_ns"] / MS,
             row["idle_ns"] / MS, row["elapsed_ns"] / MS) for row in report["subjects"]] == [
        ("early", "label", 20, 2055, 2000, 2100), ("request", "timer", 40, 80, 0, 150)]


def test_idle_threads_count_in_the_times_and_not_in_the_shares(box):
    report = box.report(synthesize(box, SERVER + POOL), "--view", "budget")
    assert [(row["ns"] / MS, row["idle_ns"] / MS, row["share"]) for row in report["rows"]] == [
        (40, 0, 0.2), (20, 0, 0.1), (20, 0, 0.1), (10, 0, 0.05), (4110, 4000, 0.55)]
    assert (report["threads"], report["idle_threads"]) == (21, 20)


@pytest.mark.parametrize("description, idle_ms", [
    pytest.param(SERVER + pool("worker;libc.so.6!pthread_mutex_lock"), 0, id="stuck on a lock"),
    pytest.param(SERVER + pool("main;libc.so.6!pthread_join", 1), 200, id="one that only waits"),
    pytest.param("stream traits=states\nblock 2 main;libc.so.6!sleep", 0, id="a lone sleeper"),
    pytest.param("stream traits=states" + "".join(
        f"\nthread {i}\nbegin query\nrun 1ms main\nblock 99ms main;libc.so.6!recv\nend query"
        for i in range(1, 9)), 0, id="waiting inside timers"),
    pytest.param(SERVER + "".join(
        f"\nthread {i}\nrepeat 20\nrun 10us tick\nblock 10ms tick;libc.so.6!poll\ndone"
        for i in range(1, 9)), 1600, id="a pool that polls"),
])
def test_only_waiting_for_work_is_idle(box, description, idle_ms):
    assert box.report(synthesize(box, description), "--view", "waits")["idle_ns"] == idle_ms * MS


def take_turns(wait, count=8):
    """Each of the threads holds something for 15 ms, and waits while the others do."""
    return "stream traits=states" + "".join(
        f"\nthread {i + 1}\nblock {15 * i + 1}ms {wait}\nrepeat 10\nrun 15ms worker;query\n"
        f"block {15 * (count - 1)}ms {wait}\ndone" for i in range(count))


@pytest.mark.parametrize("wait", [
    "worker;take;libc.so.6!sem_wait",
    "worker;take;libc.so.6!syscall",
    "worker;take;libc.so.6!read",
    "worker;take;libc.so.6!pthread_cond_wait",
    "worker;take;libc.so.6!usleep",
    "",
])
def test_threads_that_take_turns_are_not_idle(box, wait):
    assert box.report(synthesize(box, take_turns(wait)), "--view", "waits")["idle_ns"] == 0


@pytest.mark.parametrize("wait, idle", [
    ("run;update;std::sync::Mutex::lock;std::sys::Mutex::lock_contended;libc.so.6!syscall", False),
    ("[java]!Shop.add;libjvm.so!0x10;libc.so.6!pthread_cond_wait", False),
    ("_PyEval_EvalFrameDefault;PyThread_acquire_lock_timed;libc.so.6!sem_wait", False),
    ("LockAcquireExtended;ProcSleep;WaitLatch;libc.so.6!epoll_wait", False),
    ("worker;call_backend;libc.so.6!recv", False),
    ("worker;libc.so.6!accept4", True),
    ("libjvm.so!GangWorker::loop;libc.so.6!sem_wait", True),
    ("worker;std::sync::Condvar::wait;libc.so.6!syscall", True),
    ("runtime.schedule;runtime.stopm;runtime.notesleep;runtime.futex", True),
])
def test_threads_that_wait_together_are_idle_only_on_evidence(box, wait, idle):
    report = box.report(synthesize(box, SERVER + pool(wait)), "--view", "waits")
    assert report["idle_ns"] == (4000 * MS if idle else 0)


@pytest.mark.parametrize("stacks, unders", [
    pytest.param(["main;lookup;std::mutex::lock;__gthread_mutex_lock;libc.so.6!pthread_mutex_lock",
                  "main;count;std::mutex::lock;__gthread_mutex_lock;libc.so.6!pthread_mutex_lock"],
                 ["lookup", "count"], id="the runtime's wrappers"),
    pytest.param(["main;a;LockAcquire;ProcSleep;WaitLatch;WaitEventSetWait;libc.so.6!epoll_wait",
                  "main;b;pg_sleep;WaitLatch;WaitEventSetWait;libc.so.6!epoll_wait",
                  "main;secure_read;WaitEventSetWait;libc.so.6!epoll_wait"],
                 ["ProcSleep", "pg_sleep", "secure_read"], id="the program's own wrappers"),
    pytest.param(["main;a;commit;save_page;libc.so.6!fsync",
                  "main;b;commit;save_page;libc.so.6!fsync"],
                 ["save_page"], id="callers that are far off"),
])
def test_waits_are_named_by_the_frame_that_tells_them_apart(box, stacks, unders):
    name = synthesize(box, "stream traits=states\n" + "\n".join(
        f"block {10 - i}ms {stack}" for i, stack in enumerate(stacks)))
    assert [place["under"] for place in box.report(name, "--view", "waits")["places"]] == unders


def test_waits_put_what_holds_work_up_first_and_show_the_unplaced(box):
    report = box.report(synthesize(box, SERVER + POOL), "--view", "waits")
    rows = [(row["name"], row["self_ns"] / MS, row["total_ns"] / MS) for row in report["rows"]]
    assert rows[:2] == [("__syscall_cancel", 80, 80), ("[unplaced]", 30, 30)]
    assert set(rows[2:5]) == {("main", 0, 80), ("save_page", 0, 80), ("fsync", 0, 80)}
    assert rows[5:] == [("pthread_cond_wait", 4000, 4000), ("worker", 0, 4000)]
    assert [(place["name"], place["under"], place["count"], place["idle"])
            for place in report["places"]] == [
        ("fsync", "save_page", 10, False), ("[unplaced]", None, 10, False),
        ("pthread_cond_wait", "worker", 20, True)]


def test_waits_are_clipped_to_the_filter(box):
    report = box.report(synthesize(box, SERVER), "--view", "waits", "-f", "time in 0.010..0.018")
    assert (report["blocked_ns"], report["unplaced_ns"]) == (6 * MS, 1 * MS)


def test_estimates_are_marked(box):
    synthesize(box, SERVER.replace("traits=states", "traits=estimated"))
    assert all(row["estimated"] for row in box.report("test.er", "--view", "budget")["rows"])
    for view in ("budget", "waits"):
        assert "estimates" in box.run("hotspan", "report", "--view", view).stdout


def test_without_waits_the_budget_is_of_cpu_time_and_says_so(box):
    report = box.report(synthesize(box, SERVER.replace("traits=states", "")), "--view", "budget")
    assert budget_ms(report) == {"user": 40, "kernel": 20, "unsampled": 20}
    assert any("--no-waits" in warning for warning in report["info"]["warnings"])
    assert "--no-waits" in box.run("hotspan", "report", "--view", "waits", status=1).stderr


@pytest.mark.parametrize("traits, words", [("states", "how to sample it"),
                                           ("states,kernel", "went to context switches")])
def test_sampling_the_kernel_is_advised_only_where_it_was_not_sampled(box, traits, words):
    report = box.report(synthesize(box, SERVER.replace("traits=states", f"traits={traits}")))
    note, = [text for text in report["info"]["warnings"] if text.startswith("Kernel time (25%)")]
    assert words in note


@pytest.fixture(scope="module")
def mix(module_box):
    return module_box.compile("latency/mix.c", *hotspan_flags(module_box))


@pytest.mark.perf_event
@pytest.mark.parametrize("threads, spin_ms, system_ms, sleep_ms", [
    pytest.param(1, 300, 0, 300, id="spinning and sleeping"),
    pytest.param(1, 300, 500, 200, id="system calls"),
    pytest.param(3, 200, 0, 100, id="competing for one CPU"),
])
@pytest.mark.measures_time
def test_budget_agrees_with_the_threads_clocks(module_box, mix, threads, spin_ms, system_ms,
                                               sleep_ms):
    """Within 5 points of the elapsed time, for each state."""
    truth = json.loads(module_box.run("hotspan", "record", "-o", "mix.er", "--force", "--", mix,
                                      threads, spin_ms, system_ms, sleep_ms).stdout)
    found = budget_ms(module_box.report("mix.er", "--view", "budget", "-f", "mix"))
    expected = {"unsampled": 0, **{state: ns / MS for state, ns in truth.items()}}
    allowed_ms = 0.05 * sum(expected.values())
    assert found.keys() == expected.keys()
    assert all(abs(found[state] - expected[state]) <= allowed_ms for state in expected), \
        f"{found} against {expected}"
